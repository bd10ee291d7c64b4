"""Passes that are killed or slow, and segments that fail alone."""

import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from driftguard.errors import DriftguardError
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.run import Steps, run_monitor
from driftguard.monitoring.sources.shards import score_shard
from driftguard.monitoring.windows.judging import WindowJudge
from tests.monitored_site import NOON, Site, names, scoring_with

pytestmark = pytest.mark.usefixtures("quick_publishing")


class Killed(BaseException):
    """As a signal's handler raises. test_recovery.py kills with SIGKILL."""


def kill(*_):
    raise Killed


def titles(webhook):
    return [post["title"] for post in webhook.posts]


@pytest.mark.parametrize("step", ["pull", "publish"])
def test_passes_that_are_killed_again_and_again_open_the_failure_incident(site, webhook, step):
    site.configure(alerts=[webhook.url])
    for _ in range(6):
        with pytest.raises(Killed):
            run_monitor(site.config, "line", Steps(**{step: kill}))
    assert titles(webhook) == ["Alert: line: the monitor is failing"]
    assert "killed" in webhook.posts[0]["message"]

    site.run()
    site.run()
    assert len(webhook.posts) == 2 and "works again" in titles(webhook)[1]


def test_only_a_pass_that_follows_a_kill_decodes_in_isolation(site):
    asked = []

    def refuse(shards):
        asked.extend(shard.isolated for shard in shards)
        raise Killed if len(asked) == 1 else RuntimeError

    site.add(3)
    with pytest.raises(Killed):
        run_monitor(site.config, "line", scoring_with(refuse))
    for _ in range(2):
        assert run_monitor(site.config, "line", scoring_with(refuse)).error
    assert asked == [False, True, False]


def test_a_segment_that_cannot_be_judged_is_told_of_and_stops_no_other(tmp_path, monkeypatch):
    site, close_windows = Site(tmp_path, segments=["east", "west"]), WindowJudge.close_windows
    paths = site.add(10, "east") + site.add(10, "west")
    with monkeypatch.context() as patch:
        patch.setattr(
            WindowJudge,
            "close_windows",
            lambda judge, active, **how: (
                1 / 0 if active.segment == "east" else close_windows(judge, active, **how)
            ),
        )
        outcome = site.run()
    assert [(c.kind, c.segment, c.event) for c in outcome.incidents] == [
        ("failure", "east", "opened")
    ]
    with Ledger(site.config.ledger) as ledger, ledger.reading() as session:
        states = monitor_status(session, site.config.monitor("line"), NOON).segments
        assert [(each.segment, each.state) for each in states] == [
            ("east", "failing"),
            ("west", "healthy"),
        ]

    assert [change.event for change in site.run().incidents] == ["closed"]
    assert site.judged_names() == names(paths)


def test_a_segment_that_cannot_be_scored_stops_no_other_unless_most_fail(tmp_path):
    site = Site(tmp_path, segments=["east", "north", "west"])
    paths = site.add(10, "east") + site.add(10, "north") + site.add(10, "west")

    def failing(*segments):
        def score(shard):
            if Path(shard.items[0].name).parent.name in segments:
                raise DriftguardError("its model does not load")
            return score_shard(shard)

        return scoring_with(lambda shards: map(score, shards))

    assert "does not load" in run_monitor(site.config, "line", failing("east", "north")).error
    outcome = site.run(steps=failing("east"))
    assert [window.segment for window in outcome.windows] == ["north", "west"]
    assert [(c.kind, c.segment) for c in outcome.incidents] == [("failure", "east")]
    assert [change.event for change in site.run().incidents] == ["closed"]
    assert site.judged_names() == names(paths)


def test_the_first_page_and_its_report_do_not_wait_for_the_last_verdict(
    tmp_path, webhook, monkeypatch
):
    monkeypatch.setattr("driftguard.monitoring.early_pages.GATHER_SECONDS", 0)
    site = Site(tmp_path, segments=["east", "west"], alerts=[webhook.url])
    close_windows, reports_then = WindowJudge.close_windows, []

    def once_east_is_told(judge, active, **how):
        if active.segment == "west":
            for _ in range(1200):
                if webhook.posts or threading.Event().wait(0.05):
                    break
            reports_then.extend(site.state.glob("reports/*/*"))
        return close_windows(judge, active, **how)

    monkeypatch.setattr(WindowJudge, "close_windows", once_east_is_told)
    site.add(10, "east", blur=True)
    site.add(10, "west", blur=True)
    outcome = site.run()

    assert titles(webhook) == [f"Alert: line / {name}: image drift" for name in ("east", "west")]
    assert reports_then == [Path(urlsplit(outcome.windows[0].report_link).path)]
    assert (outcome.n_messages, outcome.warnings) == (2, [])
