"""Reports, the dashboard, metrics and retention."""

import re
import shutil
from pathlib import Path

import pandas as pd

from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site
from tests.services import HOST, free_port


def snapshots(site):
    return sorted(site.state.glob("evidently/*/snapshots/*.json"))


def test_publishing_again_changes_nothing(site):
    site.add(10, blur=True)
    (window,) = site.run().windows
    report, before = Path(window.report), snapshots(site)
    assert len(before) == 1
    assert window.result.causes[0].kind in report.read_text()
    assert 'driftguard_open_incidents{monitor="line"} 1' in site.config.metrics.read_text()

    report.unlink()
    site.sql("UPDATE windows SET published = false RETURNING number")
    assert not site.run().warnings
    assert snapshots(site) == before
    assert report.exists()


def test_deleted_reports_are_made_again_as_long_as_their_scores_are_there(site):
    site.add(20)
    site.run()
    first, second = site.history()
    shutil.rmtree(site.state / "reports")
    Path(first["scores"]).unlink()
    assert not site.run().warnings
    assert [str(path) for path in site.state.glob("reports/*/*")] == [second["report"]]
    assert len(snapshots(site)) == 2


def test_a_report_shows_a_camera_broken_whose_window_ended_later(tmp_path):
    site = Site(tmp_path, {"console_url": "https://ops.example"}, ("east", "west", "yard"))
    site.add(10, "east", at=NOON)
    site.add(10, "west", blur=True, at=NOON + MINUTE)

    east, _ = site.run(NOON + HOUR).windows

    rows = re.findall(r'"name">(\w+)</td>\s*<td><span [^>]*>(.*?)<', Path(east.report).read_text())
    assert rows == [("west", "Fault"), ("yard", "No verdict yet"), ("east", "Healthy")]
    calm, broken = (path.read_text() for path in snapshots(site))
    assert "(https://ops.example/segment/line?segment=east)" in calm
    assert "(https://ops.example/incidents/1)" in broken and "/incidents/" not in calm


def test_a_dashboard_that_is_down_delays_no_alert_and_is_caught_up(tmp_path, webhook):
    site = Site(tmp_path, {"workspace": f"http://{HOST}:{free_port()}"}, alerts=[webhook.url])
    site.add(10, blur=True)
    (warning,) = site.run().warnings
    assert "dashboard" in warning
    assert len(webhook.posts) == 1

    site.path.write_text(site.path.read_text().replace("workspace", "# workspace"))
    assert not site.run().warnings
    assert len(snapshots(site)) == 1


def test_damaged_scores_do_not_hold_up_later_windows(site):
    site.add(10)
    site.run()
    Path(site.history()[0]["scores"]).write_bytes(b"damaged")
    site.sql("UPDATE windows SET published = false RETURNING number")
    site.add(10)
    assert not site.run().warnings
    assert len(snapshots(site)) == 2


def test_retention_deletes_old_windows_and_no_image_is_taken_again(site):
    site.configure(retention="7d", silence="never")
    site.add(10, at=NOON)
    site.run(NOON + DAY)
    for day in (3, 5, 7):
        site.run(NOON + day * DAY)
    site.add(10, at=NOON + 8 * DAY)
    site.run(NOON + 9 * DAY)
    assert [window["window"] for window in site.history()] == [2]
    assert [path.stem for path in site.state.glob("*/line/*")] == ["000002", "000002"]
    assert len(snapshots(site)) == 1
    assert site.sql("SELECT count(*) FROM images") == [(10,)]
    assert site.run(NOON + 10 * DAY).n_taken == 0


def test_private_pixels_stay_out_of_reports_and_scores(site):
    site.add(10, blur=True)
    assert "image/jpeg" in Path(site.run().windows[0].report).read_text()
    site.configure(keep_pixels=False)
    site.add(10, blur=True)
    assert "image/jpeg" not in Path(site.run().windows[0].report).read_text()
    assert pd.read_parquet(site.history()[1]["scores"])["preview"].isna().all()
