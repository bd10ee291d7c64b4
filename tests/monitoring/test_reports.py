"""A window's report and pictures, beside the alert that leads to them."""

import html
import os
import re
from pathlib import Path

import pytest
from PIL import Image

from driftguard.features import close_ups
from driftguard.features.scores import Scores
from driftguard.reference.reference import Reference
from tests.monitored_site import HOUR, MINUTE, NOON, Site
from tests.pictures import holds_pixels, scenes


@pytest.fixture
def site(tmp_path, webhook):
    return Site(tmp_path, alerts=[webhook.url], silence="never")


@pytest.fixture
def no_dashboard(monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)


def report(site, window):
    return Path(site.history()[window - 1]["report"]).read_text()


def part(page, name):
    markup = re.search(rf'<(header|section) id="{name}".*?</\1>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def remade(site, window, now=None):
    Path(site.history()[window - 1]["report"]).unlink()
    site.sql(f"UPDATE windows SET published = false WHERE number = {window} RETURNING number")
    assert not site.run(now).warnings
    return report(site, window)


@pytest.mark.usefixtures("no_dashboard")
def test_the_fault_is_shown_although_its_files_are_gone_and_again_later(site):
    site.configure(window=16)
    paths = site.add(10, blur=True)
    site.run()
    for path in paths:
        path.unlink()
    site.add(6)
    (window,) = site.run().windows

    pair = window.result.examples.pair
    assert Path(pair.after.name) in paths and pair.crops == "textured"
    stored = {path.name: Image.open(path).size for path in site.state.glob("pictures/line/*")}
    assert stored == {
        f"000001-{name}": (96, 72)
        for name in ("before.jpg", "after.jpg", "before-crop.png", "after-crop.png")
    }
    assert len(Scores.load(site.history()[0]["scores"]).table.close_ups()) == 1
    pictures = re.findall('src="([^"]*)"', report(site, 1))
    assert re.findall('src="([^"]*)"', remade(site, 1)) == pictures


def test_a_private_monitor_stores_no_pixel_of_its_images(site, monkeypatch):
    monkeypatch.setattr(close_ups, "SAMPLED_ONE_IN", 1)
    site.configure(keep_pixels=False)
    site.add(18, blur=True)
    outcome = site.run()
    assert outcome.n_waiting == 8 and not outcome.warnings
    (window,) = outcome.windows
    assert not any(each.jpeg for each in window.grounds.examples.typical)
    remade(site, 1)

    ((waiting,),) = site.sql("SELECT parquet FROM waiting_scores")
    files = [path for path in site.state.rglob("*.*") if path.suffix != ".ref"]
    assert {".html", ".parquet", ".json"} <= {path.suffix for path in files}
    assert not holds_pixels(waiting)
    assert [path for path in files if path.is_file() and holds_pixels(path.read_bytes())] == []


@pytest.mark.usefixtures("no_dashboard")
def test_a_calm_window_says_why_its_incident_is_open_in_the_monitors_time(site, webhook):
    site.configure(timezone="Asia/Tokyo")
    for hour, blur in enumerate([True, False, False]):
        site.add(10, blur=blur, at=NOON + hour * HOUR)
    site.run(NOON + 3 * HOUR)
    assert [window["alerting"] for window in site.history()] == [True, True, False]

    verdict = part(report(site, 2), "verdict")
    assert verdict.startswith("Incident open")
    assert "“The images are blurred” was last seen in window 1." in verdict
    assert "ends after 2 calm windows in a row; this is number 1." in verdict
    assert (
        "2026-03-02 21:00 JST" in verdict and "2026-03-02 21:00 JST" in webhook.posts[0]["message"]
    )
    assert "limit" not in verdict and "The limit for p" in part(report(site, 2), "figures")
    assert part(remade(site, 2, NOON + 4 * HOUR), "verdict") == verdict
    assert "ncident" not in part(report(site, 3), "verdict")


@pytest.mark.usefixtures("no_dashboard")
@pytest.mark.filterwarnings("ignore:With only")
def test_an_alert_from_windows_together_leads_to_a_report_in_the_same_words(site, webhook):
    site.configure(false_alert_every=1000, window=5)
    Reference.build(scenes(24, 1)).save(site.folder / "line.ref")  # too small for one to be gross
    site.add(20, blur=True)
    site.run()

    alert = webhook.posts[0]["message"]
    number = int(re.search(r"Report of window (\d+)", alert)[1])
    for page in (report(site, number), remade(site, number)):
        verdict = part(page, "verdict")
        assert verdict.startswith("Drift") and "The images are blurred" in verdict
        assert re.search(r"Likely cause: blur\. (.*)", alert)[1] in verdict
        assert re.search("No window is enough.*", alert)[0] in verdict
        assert re.search(r"p [=<] [\d.]+", alert)[0] in part(page, "figures")
        assert "the blurriest" in part(page, "pair")


@pytest.mark.usefixtures("no_dashboard")
def test_a_corrupt_file_that_is_listed_late_names_its_own_window(site):
    cut = site.add(11, at=NOON)[4]
    times = cut.stat().st_atime, cut.stat().st_mtime
    cut.write_bytes(b"")
    os.utime(cut, times)
    site.run(NOON + MINUTE)
    site.add(10, at=NOON + HOUR)
    site.run(NOON + 2 * HOUR)

    skipped = part(report(site, 2), "skipped")
    assert "from before this window: 2026-03-02 12:00 UTC, during window 1." in skipped
    assert cut.name in skipped
