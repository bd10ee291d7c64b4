"""Who hears of it when the ledger takes nothing. Each pass starts with nothing in memory."""

from pathlib import Path

import pytest

from driftguard.monitoring.alerting.outage import Outage
from driftguard.monitoring.run import Steps, run_monitor
from tests.monitored_site import DAY, MINUTE, NOON, Site
from tests.monitoring import doomed
from tests.monitoring.newsroom import Newsroom
from tests.monitoring.vendors import PAGERDUTY
from tests.services import HOST, free_port

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture(autouse=True)
def shared_memory(tmp_path, monkeypatch):
    (folder := tmp_path / "shm").mkdir()
    monkeypatch.setattr("driftguard.monitoring.alerting.outage_notes.SHARED_MEMORY", str(folder))
    return folder


def events(webhook):
    return [post["event"] for post in webhook.posts if post["kind"] == "ledger"]


def fail(room, after=5 * MINUTE):
    room.now += after
    return Outage(room.config, room.monitor, room.now).goes_on("It is full.")


def succeed(room):
    return Outage(room.config, room.monitor, room.now).is_over()


def test_a_database_that_is_down_is_told_once_and_wakes_people_from_the_third_pass(
    tmp_path, postgres_url, webhook, vendors, monkeypatch
):
    site = Site(tmp_path, {"ledger": "${LEDGER}"}, alerts=[webhook.url, PAGERDUTY])
    monkeypatch.setenv("LEDGER", f"postgresql://me:hush@{HOST}:{free_port()}/drift")
    for index, woken in enumerate([0, 0, 1, 1, 1]):
        assert run_monitor(site.config, "line", now=NOON + index * MINUTE).error
        assert (events(webhook), len(vendors.requests)) == (["opened"], woken)
    run_monitor(site.config, "line", now=NOON + DAY)
    monkeypatch.setenv("LEDGER", postgres_url)
    site.run(NOON + DAY + MINUTE)
    site.run(NOON + DAY + 2 * MINUTE)
    assert events(webhook) == ["opened", "reminder", "closed"]
    assert [post["type"] for post in webhook.posts] == ["failure", "failure", "success"]
    assert "cannot open the ledger" in webhook.posts[0]["message"]
    assert "hush" not in str(webhook.posts)
    assert (vendors.open, len(vendors.resolved), list(site.state.glob(".outage*"))) == ({}, 1, [])


def test_a_disk_that_takes_no_byte_is_told_once(site, webhook):
    site.configure(alerts=[webhook.url])
    site.run()
    site.add(5)
    for _ in range(3):
        assert doomed.exit_code(doomed.start(doomed.run_on_a_full_disk, site.path, 0)) == 1
    assert events(webhook) == ["opened"]
    site.run()
    assert events(webhook) == ["opened", "closed"]


def test_other_failures_a_trial_and_a_backfill_are_not_told_so(site, webhook):
    site.configure(alerts=[webhook.url])
    assert run_monitor(site.config, "line", Steps(announce=lambda _: 1 / 0)).error
    Path(site.config.ledger).write_text("no ledger " * 100)
    assert run_monitor(site.config, "line", backfill=(NOON, NOON + DAY)).error
    site.configure(trial=True)
    assert run_monitor(site.config, "line").error
    assert webhook.posts == []


def test_a_channel_that_refuses_is_tried_again_by_itself(tmp_path, webhook, vendors):
    room = Newsroom(tmp_path, webhook.url, "jsons://hooks.example.com/in")
    for step in (fail, succeed):
        webhook.failing = True
        assert len(step(room).failures) == 1
        webhook.failing = False
        assert [step(room).sent for _ in range(2)] == [1, 0]
    assert (events(webhook), len(vendors.requests)) == (["opened", "closed"], 2)
    assert [post["id"] for post in webhook.refused] == [post["id"] for post in webhook.posts]


@pytest.mark.parametrize("state", ["out of reach", "bucket"])
def test_it_is_remembered_wherever_the_state_is(tmp_path, webhook, request, shared_memory, state):
    location = request.getfixturevalue("minio").url if state == "bucket" else "monitors.toml/state"
    room = Newsroom(tmp_path, webhook.url, top=f"state = '{location}'")
    assert [fail(room).sent for _ in range(5)] == [1, 0, 0, 0, 0]
    assert len(list(shared_memory.iterdir())) == (0 if state == "bucket" else 4)
    assert [succeed(room).sent for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("schedule", [{}, {"cron": "'5-55/5 * * * *'"}])
def test_where_nothing_can_be_remembered_it_is_told_once_an_hour(
    tmp_path, webhook, shared_memory, schedule
):
    shared_memory.rmdir()
    shared_memory.touch()
    room = Newsroom(tmp_path, webhook.url, top="state = 'monitors.toml/state'", **schedule)
    room.now += MINUTE / 4
    assert sum(fail(room).sent for _ in range(24)) == 2
