"""The keys that say which images are taken, how they are judged and where all is kept."""

import os
import time
from pathlib import Path

import pandas as pd
import pytest

from driftguard import Reference
from tests.release.commands import FIXTURES
from tests.release.pictures import MONDAY, camera, save_bitmaps
from tests.release.plant import HOUR, file_names, read_metrics


@pytest.mark.parametrize(
    "wrong",
    [
        {"windoe": 50},
        {"window": 4},
        {"sample": 4},
        {"false_alert_every": 9},
        {"false_alert_every": 100_001},
        {"timezone": "Nowhere/Town"},
        {"interval": "often"},
        {"cron": "often"},
        {"device": "abacus"},
    ],
    ids=str,
)
def test_a_wrong_key_or_value_stops_the_command_and_is_named(make_plant, wrong):
    (key,) = wrong
    assert key in make_plant(**wrong).run(exits=1).err


@pytest.mark.parametrize("duration", ["30s", "5m", "1h30m", "7d", "2w", "2 days"])
def test_durations_are_read_from_a_file_made_on_windows(make_plant, duration):
    plant = make_plant(window=duration, interval=duration)
    plant.config.write_text(plant.config.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert plant.history() == []


def test_a_window_of_a_duration_is_aligned_and_may_be_sampled(make_plant):
    plant = make_plant(window="1h", sample=6)
    plant.add(at=MONDAY + HOUR / 2)
    plant.run()
    (window,) = plant.history()
    assert (pd.Timestamp(window["start"]), pd.Timestamp(window["end"])) == (MONDAY, MONDAY + HOUR)
    assert (window["n_images"], window["n_files"]) == (6, 10)


def test_start_is_read_in_the_timezone(make_plant):
    plant = make_plant(timezone="Europe/Berlin")
    plant.config.write_text(plant.config.read_text() + "start = 2026-03-02T02:00:00\n")
    _, after = plant.add(), plant.add()
    plant.run()
    assert list(map(file_names, plant.history())) == [[path.name for path in after]]


def test_a_pattern_gives_segments_and_groups(make_plant):
    plant = make_plant(source="incoming/**/*.bmp", pattern="{segment}/{group}-*.bmp")
    for _ in range(5):
        plant.add(2, "east")
    plant.run()
    (window,) = plant.history()
    assert window["segment"] == "east"
    assert pd.read_parquet(window["scores"])["group"].tolist() == list("0011223344")


def test_a_table_gives_paths_times_and_segments(make_plant):
    plant = make_plant(source="images.csv")
    rows = {"path": plant.add(), "time": "2026-04-01T08:00:00", "segment": "east"}
    pd.DataFrame(rows).to_csv(plant.folder / "images.csv", index=False)
    plant.run()
    (window,) = plant.history()
    assert (window["segment"], window["end"]) == ("east", "2026-04-01T08:00:00+00:00")


def test_an_unreadable_file_is_skipped_once_it_has_settled(make_plant):
    plant = make_plant()
    (broken,) = plant.add(1)
    broken.write_bytes(b"half an image")
    os.utime(broken, (MONDAY.timestamp(),) * 2)
    plant.add()
    plant.run()
    plant.configure(settle="0s")
    plant.add()
    plant.run()
    assert [len(skipped) for skipped in plant.column("skipped")] == [0, 1]


@pytest.mark.parametrize("key", [{"lateness": "5200w"}, {"full_scan": "1s"}], ids=str)
def test_an_old_date_folder_waits_for_a_full_scan_or_more_lateness(make_plant, key):
    plant = make_plant(date_folders="%Y/%m/%d", full_scan="never")
    plant.run()
    plant.add(folder="2026/02/01")
    time.sleep("full_scan" in key)
    plant.run()
    assert plant.history() == []
    plant.configure(**key)
    plant.run()
    assert [end[:10] for end in plant.column("end")] == ["2026-02-01"]


def test_the_budget_is_shared_and_a_shift_under_the_floor_never_counts(make_plant):
    plant = make_plant(segments=("east", "west"), false_alert_every=50, min_effect=50, device="cpu")
    plant.add(folder="east", blur=True)
    plant.run()
    (window,) = plant.history()
    assert window["alpha"] == pytest.approx(0.1 / (50 * 2))
    assert (window["status"], window["min_effect"], window["alerting"]) == ("ok", 50, False)


@pytest.mark.parametrize(
    ("keys", "calibration", "status"),
    [
        ({}, "time_order", "ok"),
        ({"consecutive": True}, "time_order", "ok"),
        ({"consecutive": False, "false_alert_every": 10}, "permutation", "drift"),
    ],
)
@pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")
def test_consecutive_allows_for_a_cameras_night(make_plant, keys, calibration, status):
    plant = make_plant(window=15, **keys)
    Reference.load(FIXTURES / "camera-1.ref").save(plant.folder / "line.ref")
    save_bitmaps(camera(range(183, 198)), plant.incoming, "night")
    plant.run()
    (window,) = plant.history()
    assert (window["calibration"], window["status"]) == (calibration, status)


@pytest.mark.parametrize(("keys", "kept"), [({}, True), ({"keep_pixels": False}, False)])
def test_keep_pixels_decides_for_reports_and_stored_scores(make_plant, keys, kept):
    plant = make_plant(**keys)
    plant.add()
    plant.run()
    (window,) = plant.history()
    assert pd.read_parquet(window["scores"])["preview"].notna().any() == kept
    assert ("data:image/jpeg" in Path(window["report"]).read_text()) == kept


def test_retention_deletes_windows_and_their_images_are_not_taken_again(make_plant):
    plant = make_plant(retention="never")
    plant.add()
    plant.run()
    (window,) = plant.history()
    time.sleep(1)
    plant.configure(retention="1s")
    plant.run()
    plant.run()
    assert plant.history() == []
    assert not any(Path(window[file]).exists() for file in ("report", "scores"))
    assert not list(plant.state.glob("evidently/*/snapshots/*.json"))


def test_the_keys_above_all_tables_place_what_is_kept(make_plant, webhook, monkeypatch):
    monkeypatch.setenv("LINE_HOST", "reports.example")
    monkeypatch.setenv("LINE_FOLDER", "incoming")
    places = {"state": "kept", "ledger": "books.db", "workspace": "board", "metrics": "line.prom"}
    plant = make_plant(
        top=places | {"report_url": "https://${LINE_HOST}/drift"},
        source="${LINE_FOLDER}",
        alerts=[webhook.url],
    )
    plant.add(blur=True)
    plant.run()

    folder = plant.folder
    assert plant.column("report") == [str(folder / "kept/reports/line/000001.html")]
    assert (folder / "books.db").read_bytes().startswith(b"SQLite")
    assert len(list(folder.glob("board/*/snapshots/*.json"))) == 1
    assert read_metrics(folder / "line.prom")["driftguard_window_images", "line", ""] == 10
    assert "https://reports.example/drift/line/000001.html" in webhook.posts[0]["message"]
    assert not plant.state.exists()


def test_a_monitor_needs_no_lasting_disk(make_plant, minio, postgres_url):
    plant = make_plant(
        top={"state": f"{minio.url}/state", "ledger": postgres_url},
        source=f"{minio.url}/images",
        reference=f"{minio.url}/line.ref",
    )
    minio.put("line.ref", (plant.folder / "line.ref").read_bytes())
    for path in plant.add():
        minio.put(f"images/{path.name}", path.read_bytes())
    plant.run()
    (report,) = plant.column("report")
    assert report == f"{minio.url}/state/reports/line/000001.html"
    assert minio.filesystem.exists(report)
    assert plant.metrics()["driftguard_window_images", "line", ""] == 10
    assert not (plant.state / "ledger.db").exists()
