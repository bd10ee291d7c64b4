"""Today's code takes over a monitor that the first release left in the middle of an incident."""

import json
from pathlib import Path

from tests.pictures import scenes
from tests.release import fields
from tests.release.commands import FIXTURES, command
from tests.release.pictures import MONDAY, out_of_focus, save_bitmaps
from tests.release.plant import HOUR, file_names, message_types, read_metrics


def history(config):
    return command("history", config, "--json").json()


def incidents_and_queued_alerts(config):
    metrics = read_metrics(config.parent / "monitors-state" / "driftguard.prom")
    return [metrics[f"driftguard_{n}", "line"] for n in ("open_incidents", "undelivered_alerts")]


def test_its_history_and_its_version_are_whole(stored_config):
    printed = (FIXTURES / "monitor-1-history.json").read_text()
    stored = json.loads(printed.replace("/srv/line", stored_config.parent.as_posix()))
    windows = history(stored_config)
    assert fields.holds(windows, stored)
    assert all(Path(window["report"]).exists() for window in windows)
    assert [len(file_names(window)) for window in windows] == [20] * 3
    assert stored[0]["reference"]["id"] in command("versions", "show", stored_config).out
    assert "drift" in command("alerts", "list", stored_config).out


def test_it_goes_on_where_it_stopped(stored_config, webhook):
    incoming, before = stored_config.parent / "incoming", history(stored_config)

    for _ in range(2):
        command("run", stored_config)
    assert history(stored_config) == before
    (queued,) = webhook.posts
    assert (queued["type"], "000003.html" in queued["message"]) == ("failure", True)
    assert incidents_and_queued_alerts(stored_config) == [1, 0]

    waiting = sorted(incoming.glob("waiting-*"))
    for path in waiting:
        path.unlink()
    new = save_bitmaps(out_of_focus(12, seed=64), incoming, "new", MONDAY + 3 * HOUR)
    command("run", stored_config)
    *_, fourth = history(stored_config)
    assert file_names(fourth) == [path.name for path in waiting + new]
    assert fields.holds(fourth, {"window": 4, "status": "drift", "alerting": True})
    assert webhook.posts == [queued]

    save_bitmaps(scenes(40, seed=65), incoming, "repaired", MONDAY + 4 * HOUR)
    command("run", stored_config)
    windows = history(stored_config)
    assert [window["alerting"] for window in windows] == [False, False, True, True, True, False]
    assert {window["reference_version"] for window in windows} == {1}
    assert message_types(webhook) == ["failure", "success"]
    assert incidents_and_queued_alerts(stored_config) == [0, 0]


def test_its_stored_scores_can_be_accepted(stored_config):
    command("versions", "accept", stored_config, 1, 2)
    save_bitmaps(scenes(12, seed=66), stored_config.parent / "incoming", "new", MONDAY + 3 * HOUR)
    command("run", stored_config)
    expected = {"n_images": 20, "reference_version": 2, "reference": {"n_images": 40}}
    assert fields.holds(history(stored_config)[-1], expected)
