"""What the console says of each segment, from ledgers of every kind."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.links import segment_shortcut
from driftguard.monitoring.run import run_monitor
from tests.console.served import ODD, plant, served, states, submit
from tests.monitored_site import DAY, HOUR, MINUTE, Site
from tests.release.stored_site import unpack


def at(site, now):
    with Ledger(site.config.ledger) as ledger, ledger.reading() as session:
        found = monitor_status(session, site.config.monitor("line"), now).segments
    return [(each.segment, each.state) for each in found]


def test_the_broken_camera_comes_first_with_its_cause(client):
    broken, healthy = client.get("/api/fleet").json()["segments"]
    assert (broken["segment"], broken["state"], broken["causes"]) == (ODD, "fault", ["blur"])
    assert (healthy["segment"], healthy["state"], healthy["since"]) == ("east", "healthy", None)
    text = client.get("/").text
    assert "1 of 2 segments needs attention" in text and "The images are blurred" in text
    assert "JST" in text and "UTC" not in text


def test_a_link_without_an_ampersand_leads_to_a_segments_page(client):
    shortcut = segment_shortcut("line", ODD)
    page = client.get(f"/{shortcut}", follow_redirects=True)
    assert "&" not in shortcut
    assert (page.status_code, dict(page.url.params)) == (200, {"monitor": "line", "segment": ODD})


def test_nothing_is_called_healthy_once_passes_stop(site):
    now = datetime.now(UTC)
    assert at(site, now + HOUR) == [(ODD, "fault"), ("east", "stale")]
    site.configure(interval="1h")
    assert at(site, now + HOUR) == [(ODD, "fault"), ("east", "healthy")]


def test_a_schedule_with_long_pauses_is_not_stale_in_them(site):
    site.configure(cron="0 3 1 * *")
    assert dict(at(site, datetime.now(UTC) + 20 * DAY))["east"] == "healthy"
    assert dict(at(site, datetime.now(UTC) + 70 * DAY))["east"] == "stale"


def test_silent_failing_and_retired_segments(site, client):
    site.configure(silence="1s", start="2100-01-01")
    site.run(datetime.now(UTC) + MINUTE)
    assert states(client) == {ODD: "fault", "east": "silent"}
    (site.folder / "references" / f"{ODD}.ref").unlink()
    for minutes in (-60, 1):
        site.run(datetime.now(UTC) + minutes * MINUTE)
    assert states(client) == {"east": "silent"}
    assert (
        "No longer watched"
        in client.get("/segment", params={"monitor": "line", "segment": ODD}).text
    )
    site.configure(source="gone")
    for _ in range(3):
        assert run_monitor(site.config, "line").error
    assert states(client) == {"east": "failing"}
    for incident in client.get("/api/incidents").json():
        assert incident["title"] in client.get(f"/incidents/{incident['incident']}").text


def test_a_monitor_that_has_never_run_and_one_that_is_added_later(tmp_path):
    site = Site(tmp_path)
    with served(site) as client:
        assert states(client) == {None: "stale"}
        assert "None has been judged" in client.get("/segment?monitor=line").text
        site.run()
        assert states(client) == {None: "waiting"}
        site.path.write_text(site.path.read_text() + "[monitors.new]\nsource = ")
        assert client.get("/").status_code == 200
        site.path.write_text(site.path.read_text() + '"a"\nreference = "b"\nwindow = 5')
        assert len(client.get("/api/fleet").json()["monitors"]) == 2


def test_a_segments_windows_come_in_pages(client, monkeypatch):
    monkeypatch.setattr("driftguard.console.facts.WINDOWS_PER_PAGE", 1)
    where = {"monitor": "line", "segment": ODD}
    latest = client.get("/api/segment", params=where).json()
    older = client.get("/api/segment", params=where | {"before": latest["window"]}).json()
    seen = [(each["windows"][0]["status"], each["has_older"]) for each in (latest, older)]
    assert seen == [("drift", True), ("ok", False)]


def test_pages_answer_while_a_pass_holds_the_ledger(site, client):
    client.get("/health")
    writer = sqlite3.connect(site.config.ledger, isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    with closing(writer):
        paths = ("/", "/incidents/1", "/reports/line/000001.html", "/metrics", "/health")
        assert [client.get(path, timeout=30).status_code for path in paths] == [200] * 5


def test_the_metrics_are_those_of_the_file(site, client):
    assert client.get("/metrics").text == site.config.metrics.read_text()


@pytest.mark.parametrize(
    "path",
    [
        "/reports/line/000099.html",
        "/reports/other/000001.html",
        "/reports/line/..%2F..%2Fledger.db",
        "/reports/line/99999999999999999999.html",
        "/pictures/line/1/..%2F..%2Fledger.db",
        "/incidents/99",
        "/segment?monitor=line&segment=west",
        "/segment?monitor=line&segment=%00",
        "/docs",
    ],
)
def test_only_what_the_ledger_names_is_served(site, client, path):
    (site.state / "reports" / "line" / "000099.html").write_text("stray")
    assert client.get(path).status_code == 404


def test_damaged_scores_have_no_picture(site, client):
    file = site.state / "scores" / "line" / "000001.parquet"
    file.write_bytes(file.read_bytes()[:-500] + b"\xff" * 492 + file.read_bytes()[-8:])
    assert "No picture" in client.get("/pictures/line/1/latest").text


def test_private_pixels_are_not_served_although_they_were_stored(site, client):
    after = "/pictures/line/3/after"
    assert client.get(after).headers["content-type"] == "image/jpeg"
    site.configure(keep_pixels=False)
    for name in ("after", "before", "latest", "after-crop"):
        assert "No picture" in client.get(f"/pictures/line/3/{name}").text
    for path in ("/", "/incidents/1", "/reports/line/000003.html"):
        assert "pictures/" not in (text := client.get(path).text) and "base64" not in text


def test_the_first_releases_open_incident_has_its_cause_windows_and_reports(tmp_path):
    with served(SimpleNamespace(config=load_config(unpack(tmp_path)))) as client:
        (segment,) = client.get("/api/fleet").json()["segments"]
        assert (segment["state"], segment["cause"]) == ("fault", "The images are blurred")
        page = client.get(f"/incidents/{segment['incident']}").text
        assert "pictures/line/2/latest" in page and "pictures/line/3/after" in page
        assert client.get("/pictures/line/3/after").headers["content-type"] == "image/jpeg"
        assert f"incidents/{segment['incident']}" in client.get("/reports/line/000003.html").text


def test_postgresql_and_s3(tmp_path, postgres_url, minio, monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)
    site = plant(tmp_path, top={"ledger": postgres_url, "state": f"{minio.url}/state"})
    with served(site) as client:
        assert states(client) == {ODD: "fault", "east": "healthy"}
        assert 'rel="prev"' in client.get("/reports/line/000003.html").text
        assert client.get("/pictures/line/1/latest").headers["content-type"] == "image/jpeg"
        assert "Before: from the reference" in submit(client, "/incidents/1", "false-alarm").text
        older = client.get("/segment", params={"monitor": "line", "segment": ODD, "before": 3})
        assert "Window 3" not in older.text and "Window 1" in older.text


def test_a_ledger_that_is_out_of_reach_is_told_without_its_password(tmp_path, postgres_url):
    site = Site(tmp_path, top={"ledger": postgres_url + "_missing"})
    password = postgres_url.partition("@")[0].rpartition(":")[2]
    with served(site) as client:
        for path in ("/", "/health", "/api/fleet"):
            answer = client.get(path)
            assert answer.status_code == 503 and password not in answer.text
