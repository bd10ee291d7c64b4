"""What cannot be opened or listed holds up nothing else, and is judged once it can be."""

import shutil
from pathlib import Path

import pytest

from driftguard.monitoring.run import run_monitor
from tests.denials import bound_by_permissions, glacier, use_keys_that_deny
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site, healthy_reference, names
from tests.monitoring.test_cloud import upload
from tests.recording.spools import write_part
from tests.release.commands import command

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture(autouse=True)
def _permissions():
    with bound_by_permissions():
        yield


@pytest.fixture
def site(tmp_path):
    """Judging is most of a pass, so windows stay open unless a test needs them."""
    return Site(tmp_path, window=1000)


def set_mode(paths, mode):
    for path in paths:
        Path(path).chmod(mode)


def news(outcome):
    return [(change.kind, change.segment, change.event) for change in outcome.incidents]


def scored(site):
    return sorted(name for (name,) in site.sql("SELECT name FROM images WHERE problem IS NULL"))


def write_manifest(site, paths, name="list.csv"):
    (site.folder / name).write_text("\n".join(["path", *map(str, paths)]))


def test_a_mount_that_is_away_pages_soon_and_loses_nothing(site):
    site.configure(source="list.csv")
    write_manifest(site, paths := site.add(12, "mount"))
    (site.incoming / "mount").rename(site.incoming / "away")
    assert news(site.run(NOON)) == []
    outcome = site.run(NOON + 5 * MINUTE)
    assert news(outcome) == [("unreadable", None, "opened")]
    assert "12 of the latest 12" in outcome.incidents[0].detail
    outcome = site.run(NOON + 3 * DAY)
    assert (news(outcome), outcome.n_unsettled, outcome.n_skipped) == ([], 12, 0)
    assert command("unreadable", site.path).out.count("the file does not exist") == 12

    (site.incoming / "away").rename(site.incoming / "mount")
    whole = paths[0].read_bytes()
    paths[0].write_bytes(whole[:100])  # still being copied back
    assert site.run(NOON + 4 * DAY).n_skipped == 0
    paths[0].write_bytes(whole)
    assert news(site.run(NOON + 4 * DAY + HOUR)) == [("unreadable", None, "closed")]
    assert scored(site) == names(paths)
    assert "Every file could be read" in command("unreadable", site.path).out


def test_a_row_that_leaves_its_table_unread_is_told_of(site):
    site.configure(source="list.csv")
    write_manifest(site, ["gone.png"])
    site.run(NOON)
    write_manifest(site, [])
    (warning,) = site.run(NOON + HOUR).warnings
    assert "gone.png" in warning


def test_a_denied_file_gets_a_week_that_one_wrong_clock_does_not_end(site):
    site.configure(window=5, silence="never")
    set_mode(denied := site.add(8, at=NOON), 0)
    for later in (0 * DAY, 400 * DAY, DAY, 400 * DAY, 6 * DAY, 7 * DAY):
        assert site.run(NOON + later).n_unsettled == 8
    site.add(5, at=NOON + 7 * DAY)
    outcome = site.run(NOON + 7 * DAY + HOUR)
    assert (outcome.n_skipped, outcome.n_unsettled, len(outcome.warnings)) == (8, 0, 1)
    (window,) = outcome.windows
    assert sorted(file.name for file in window.result.skipped) == names(denied)
    assert window.result.status == "ok"


def test_a_slow_camera_that_cannot_be_read_is_not_called_silent(site):
    site.add(1)
    site.run(NOON)
    set_mode(denied := site.add(2), 0)
    assert news(site.run(NOON + 12 * HOUR)) == []
    assert news(site.run(NOON + DAY)) == [("unreadable", None, "opened")]
    set_mode(denied, 0o644)
    assert news(site.run(NOON + 2 * DAY)) == [("unreadable", None, "closed")]
    assert news(site.run(NOON + 3 * DAY)) == [("silence", None, "opened")]


def test_what_waits_in_old_date_folders_is_taken_without_a_full_scan(tmp_path):
    keys = {"date_folders": "*/%Y/%m/%d", "lateness": "1h", "full_scan": "never", "window": 1000}
    site = Site(tmp_path, segments=["east", "west", "north"], silence="2d", **keys)
    denied = site.add(1, "east/2026/03/02")
    paths = denied + site.add(1, "west/2026/03/01") + site.add(1, "north/2026/03/02")
    closed = site.incoming / "west/2026"
    set_mode([*denied, closed], 0)
    (tmp_path / "references/north.ref").write_bytes(b"cut short")
    paths += site.add(1, "east/2026/03/02")
    first, second = site.run(NOON), site.run(NOON + HOUR)
    assert first.warnings[0] == f"{closed} was left out: it cannot be listed (Permission denied)."
    assert news(second) == [("unreadable", "west/", "opened")]
    assert str(closed) in command("unreadable", site.path, "--segment", "west").out
    assert news(site.run(NOON + 3 * DAY)) == [("silence", "east", "opened")]

    set_mode([*denied, closed], 0o755)
    healthy_reference().save(tmp_path / "references/north.ref")
    assert ("unreadable", "west/", "closed") in news(site.run(NOON + 5 * DAY))
    assert scored(site) == names(paths)
    site.add(1, "west/2026/03/01")
    assert site.run(NOON + 6 * DAY).n_taken == 0  # those folders are done with


def test_a_lasting_gap_hides_no_silence_and_forgets_no_file(site):
    set_mode(site.add(1, "private"), 0)
    site.run(NOON)
    set_mode([site.incoming / "private"], 0)
    site.run(NOON + HOUR)
    site.add(1)
    assert news(site.run(NOON + 2 * HOUR)) == [("unreadable", "private/", "opened")]
    assert news(site.run(NOON + 2 * DAY)) == [("silence", None, "opened")]
    assert site.sql("SELECT count(*) FROM unsettled WHERE trouble = 'out_of_reach'") == [(1,)]


def test_a_sample_is_drawn_from_what_can_be_read(site):
    site.configure(window="1h", sample=5)
    set_mode(paths := site.add(30, at=NOON), 0)
    outcome = site.run(NOON + HOUR)
    assert (outcome.n_unsettled, outcome.n_taken) == (30, 0)
    set_mode(paths[:8], 0o644)
    (window,) = site.run(NOON + 2 * HOUR).windows
    assert (window.start, window.result.n_images) == (NOON, 5)
    set_mode(paths, 0o644)
    site.run(NOON + 3 * HOUR)
    assert sum(window["n_files"] for window in site.history()) == 30


def test_a_backfill_leaves_what_it_cannot_open_to_the_next_one(site):
    site.configure(start=NOON.isoformat())
    set_mode(denied := site.add(2, at=NOON - DAY), 0)
    span = NOON - 2 * DAY, NOON
    assert "backfill again" in site.run(NOON, backfill=span).warnings[0]
    assert site.run(NOON + HOUR).warnings == []
    assert command("unreadable", site.path).out.count("denied") == 2
    set_mode(denied, 0o644)
    assert site.run(NOON + DAY, backfill=span).n_taken == 2


def test_one_table_of_several_stops_no_other(site):
    site.configure(source="day-*.csv")
    paths = site.add(3)
    for day, path in enumerate(paths):
        write_manifest(site, [path], f"day-{day}.csv")
    set_mode([site.folder / "day-0.csv"], 0)
    (site.folder / "day-1.csv").write_bytes(b"\xff\xfe")
    outcome = site.run(NOON)
    assert (outcome.n_taken, len(outcome.warnings)) == (1, 2)
    site.configure(source="day-0.csv")
    assert "Permission denied" in run_monitor(site.config, "line", now=NOON).error


def test_parts_of_a_spool_wait_past_the_horizon(site, clean):
    site.configure(source="logged", lateness="1h", full_scan="never")
    denied, _ = write_part(site.folder / "logged", clean[:3], at=NOON)
    hidden, _ = write_part(site.folder / "logged", clean[3:7], at=NOON - 3 * HOUR)
    set_mode(closed := [denied, Path(hidden).parent], 0)
    assert len(site.run(NOON + HOUR).warnings) == 2
    assert news(site.run(NOON + 3 * DAY)) == [("unreadable", "2026-03-02/", "opened")]
    set_mode(closed, 0o755)
    assert site.run(NOON + 4 * DAY).n_taken == 7


def test_a_link_to_a_mount_that_is_away_is_a_gap(site):
    site.configure(date_folders="*/%Y-%m-%d", lateness="1h", full_scan="never")
    (site.incoming / "east").symlink_to(site.folder / "mount")
    for later in (0, 3):
        assert "link is broken" in site.run(NOON + later * DAY).warnings[0]
    site.add(2, "../mount/2026-03-02")
    assert site.run(NOON + 4 * DAY).n_taken == 2
    shutil.rmtree(site.incoming)
    assert "does not exist" in run_monitor(site.config, "line").error


def test_denied_objects_prefixes_and_parts_on_s3(site, minio, monkeypatch, clean):
    site.configure(source=f"{minio.url}/in", date_folders="*/%Y-%m-%d", full_scan="never")
    keys = ["in/east/2026-03-02/a.png", "in/east/2026-03-02/b.png", "in/west/2026-03-02/c.png"]
    urls = upload(minio, site, keys)
    use_keys_that_deny(minio, monkeypatch, objects=[keys[0], "spool/2*"], prefixes=["in/west"])
    for later in (0, 4):
        outcome = site.run(NOON + later * DAY)
        assert (outcome.n_unsettled, scored(site)) == (1, urls[1:2])
        assert outcome.warnings[0].startswith(f"{minio.url}/in/west was left out")

    other = Site(site.folder / "other", source=f"{minio.url}/spool")
    write_part(f"{minio.url}/spool", clean[:3], at=NOON)
    assert "denied" in other.run(NOON).warnings[0]

    use_keys_that_deny(minio, monkeypatch)
    assert (site.run(NOON + 5 * DAY).warnings, scored(site)) == ([], urls)
    assert other.run(NOON + 5 * DAY).n_taken == 3


def test_an_archived_object_is_judged_once_it_is_restored(site, minio, monkeypatch):
    site.configure(source=f"{minio.url}/in", capture_time=True, settle="0s")
    urls = upload(minio, site, ["in/a.png", "in/b.png"])
    with glacier(minio, monkeypatch) as archived:
        archived.add("in/a.png")
        assert (site.run().n_unsettled, scored(site)) == (1, urls[1:])
        (skipped,) = healthy_reference().score(f"{minio.url}/in").skipped
        assert (skipped.name, "archived" in skipped.reason) == (urls[0], True)
        archived.clear()
        assert (site.run().n_unsettled, scored(site)) == (0, urls)
