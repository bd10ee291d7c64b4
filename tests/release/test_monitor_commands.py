"""`init`, `run`, `backfill`, `history`, and what a pass leaves behind."""

import os
import time
import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.release import fields
from tests.release.commands import command
from tests.release.pictures import MONDAY
from tests.release.plant import HOUR, file_names, message_types


def test_init_writes_a_configuration_and_overwrites_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("init")
    assert tomllib.loads(Path("driftguard.toml").read_text())["monitors"]
    assert command("history", "driftguard.toml", "--json").json() == []
    command("init", "other.toml")
    Path("other.toml").write_text("mine")
    command("init", "other.toml", exits=1)
    assert Path("other.toml").read_text() == "mine"


def test_demo_leaves_a_folder_of_its_name_that_is_not_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("driftguard-demo").mkdir()
    Path("driftguard-demo/mine.jpg").touch()
    command("demo", exits=1)
    assert Path("driftguard-demo/mine.jpg").exists()


def test_a_fault_alerts_once_and_is_recorded_until_it_is_over(make_plant, reference, webhook):
    plant = make_plant(alerts=[webhook.url], settle="0s")
    plant.add()
    paths = plant.add(blur=True)
    plant.run()

    calm, fault = plant.history()
    assert set(fault) >= fields.RESULT
    assert (calm["status"], calm["alerting"]) == ("ok", False)
    expected = {"monitor": "line", "segment": None, "window": 2, "status": "drift", "n_files": 10}
    expected |= {"reference_version": 1, "alerting": True, "backfill": False, "min_effect": 0.05}
    assert fields.holds(fault, expected | {"reference": {"id": reference.info.id}})
    assert fault["alpha"] == pytest.approx(0.1 / 1000)
    assert fault["evidence"] > calm["evidence"]
    start, end = (datetime.fromisoformat(fault[edge]) for edge in ("start", "end"))
    assert (start, end) == (MONDAY + HOUR, MONDAY + HOUR + timedelta(seconds=9))
    assert Path(fault["report"]) == plant.state / "reports/line/000002.html"
    assert Path(fault["scores"]) == plant.state / "scores/line/000002.parquet"
    assert file_names(fault) == [path.name for path in paths]
    assert (plant.state / "ledger.db").exists()
    (alert,) = webhook.posts
    assert (alert["type"], "line" in alert["title"]) == ("failure", True)
    assert "blur" in alert["message"]
    assert Path(fault["report"]).as_uri() in alert["message"]

    plant.add(20)
    plant.run()
    assert plant.column("alerting") == [False, True, True, False]
    assert message_types(webhook) == ["failure", "success"]


def test_the_metrics_describe_the_monitor_and_each_segments_latest_window(make_plant, webhook):
    plant = make_plant(segments=("east", "west"), window="1h", alerts=[webhook.url], settle="0s")
    plant.add(2, "west")
    plant.add(20, "east", blur=True)
    broken = plant.add(1, "east", at=MONDAY + HOUR)[0]
    broken.write_bytes(b"not an image")
    os.utime(broken, ((MONDAY + HOUR).timestamp(),) * 2)
    webhook.failing = True
    plant.run()

    metrics, (window,) = plant.metrics(), plant.history("--segment", "east")
    assert metrics["driftguard_last_success_timestamp_seconds", "line"] == pytest.approx(
        time.time(), abs=600
    )
    assert metrics["driftguard_open_incidents", "line"] == 1
    assert metrics["driftguard_undelivered_alerts", "line"] == 1
    always = {"end_timestamp_seconds": (MONDAY + 2 * HOUR).timestamp(), "images": 20}
    of_a_verdict = {name: window[name] for name in ("effect", "p_value", "kl")}
    of_a_verdict["kl_threshold"] = window["tests"][0]["threshold"]
    for name, value in (always | {"skipped_files": 1} | of_a_verdict).items():
        assert metrics[f"driftguard_window_{name}", "line", "east"] == pytest.approx(value, abs=0)
    assert not any((f"driftguard_window_{n}", "line", "west") in metrics for n in of_a_verdict)
    for segment, values in (("east", [0, 1, 0]), ("west", [0, 0, 1])):
        statuses = ("ok", "drift", "insufficient_data")
        assert [metrics["driftguard_window_status", "line", segment, s] for s in statuses] == values
    causes = {key[2:]: value for key, value in metrics.items() if key[0].endswith("window_cause")}
    assert causes == {("east", "blur"): 1}
    assert (window["n_files"], window["skipped"][0]["name"]) == (21, str(broken))


def test_monitors_and_segments_are_chosen_by_flags(make_plant):
    plant = make_plant(monitors=("line", "other"), segments=("east", "west"))
    plant.add(folder="east")
    plant.add(folder="west")
    plant.run("--monitor", "other")
    assert plant.column("monitor") == ["other", "other"]
    assert plant.history("--monitor", "line") == []
    assert plant.column("window", "--segment", "west") == [2]
    assert plant.column("segment", "--last", "1") == ["west"]
    assert "east" in plant.command("history").out
    assert "absent" in plant.run("--monitor", "absent", exits=1).err


def test_run_exits_1_for_a_failed_monitor_after_running_the_others(make_plant):
    plant = make_plant(monitors=("broken", "line"))
    plant.config.write_text(plant.config.read_text().replace("line.ref", "absent.ref", 1))
    plant.add()
    plant.run(exits=1)
    assert plant.column("monitor") == ["line"]
    assert plant.metrics()["driftguard_last_success_timestamp_seconds", "broken"] == 0


def test_a_backfill_judges_its_range_and_pages_nobody(make_plant, webhook):
    plant = make_plant(monitors=("line", "other"), start="2026-03-03", alerts=[webhook.url])
    batches = [plant.add(), plant.add(blur=True), plant.add()]
    plant.run()
    assert plant.history() == []

    only_line = ["--monitor", "line"]
    plant.command("backfill", "--from", "2026-03-02T01:00", "--to", "2026-03-02T02:00", *only_line)
    assert [(each["status"], each["backfill"]) for each in plant.history()] == [("drift", True)]
    plant.command("backfill", "--from", "2026-03-02", *only_line)
    assert list(map(file_names, plant.history())) == [[p.name for p in each] for each in batches]
    assert webhook.posts == []
