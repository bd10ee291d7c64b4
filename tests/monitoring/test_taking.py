"""Each image is counted in exactly one window."""

import io
import os
import random
import shutil

import pandas as pd
import pytest

from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import run_monitor
from driftguard.monitoring.sources.shards import score_in_process
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site, names, scoring_with

pytestmark = pytest.mark.usefixtures("quick_publishing")


def encoded(image, kind="JPEG"):
    image.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def sizes(site):
    return [window["n_images"] for window in site.history()]


def test_a_partial_window_waits_and_needs_its_files_no_longer(site):
    first = site.add(14)
    assert site.run().n_waiting == 4
    assert site.run().n_taken == 0
    for path in first:
        path.unlink()
    second = site.add(6)
    assert site.run().n_waiting == 0
    assert sizes(site) == [10, 10]
    assert site.judged_names() == names(first + second)
    assert site.sql("SELECT count(*) FROM waiting_scores") == [(0,)]


def test_a_duration_window_closes_when_its_time_is_over_and_late_images_join_the_next(site):
    site.configure(window="1h")
    paths = site.add(6, at=NOON)
    assert not site.run(NOON + 59 * MINUTE).windows
    (window,) = site.run(NOON + HOUR).windows
    assert (window.start, window.end) == (NOON, NOON + HOUR)
    paths += site.add(2, at=NOON - 400 * DAY) + site.add(5, at=NOON + HOUR)
    site.run(NOON + 2 * HOUR)
    assert sizes(site) == [6, 7]
    assert site.judged_names() == names(paths)


def test_too_few_images_in_a_period_are_insufficient_data(site):
    site.configure(window="1h")
    site.add(2, at=NOON, blur=True)
    outcome = site.run(NOON + HOUR)
    assert [window.result.status for window in outcome.windows] == ["insufficient_data"]
    assert not outcome.incidents
    assert not outcome.warnings


@pytest.mark.parametrize(("seed", "window"), [(1, 7), (2, "1h"), (3, 5), (4, "20m")])
def test_any_history_of_arrivals_and_failures_counts_each_version_once(site, seed, window):
    rng, now = random.Random(seed), NOON
    site.configure(window=window, false_alert_every=10)
    expected, unfinished = [], {}

    def failing_midway(shards):
        yield from score_in_process(shards)
        raise ConnectionError("the worker is gone")

    for step in range(10):
        now += rng.choice([MINUTE, 25 * MINUTE, 3 * HOUR])
        for path, content in unfinished.items():
            path.write_bytes(content)
        unfinished = {}
        age = rng.choice([MINUTE, 2 * HOUR, 900 * DAY, -DAY])
        expected += site.add(rng.randrange(6), folder=rng.choice("abc"), at=now - age)
        if rng.random() < 0.5:
            (latest := site.incoming / "latest.jpg").write_bytes(encoded(site.pictures(1)[0]))
            os.utime(latest, (now.timestamp(),) * 2)
            expected.append(latest)
        if rng.random() < 0.4 and step < 9:
            content = unfinished[path := site.incoming / f"slow-{step}.jpg"] = encoded(
                site.pictures(1)[0]
            )
            path.write_bytes(content[: len(content) // 2])
            expected.append(path)
        scorer = rng.choice([score_in_process, score_in_process, failing_midway])
        run_monitor(site.config, "line", now=now, steps=scoring_with(scorer))

    if isinstance(window, int):
        expected += site.add(-len(expected) % window)
    outcome = site.run(now + 10 * DAY)
    assert site.judged_names() == names(expected)
    assert outcome.n_waiting == 0
    assert not any(each["skipped"] for each in site.history())
    assert isinstance(window, str) or set(sizes(site)) == {window}


def test_a_file_finished_between_listing_and_reading_counts_once(site):
    content, path = encoded(site.pictures(1)[0]), site.incoming / "slow.jpg"
    path.write_bytes(content[:500])
    with MonitorPass(site.config, "line") as steps:
        steps.pull()
        path.write_bytes(content)
        assert steps.score() == 1
    assert site.run().n_taken == 0


def test_a_broken_file_is_skipped_only_once_it_has_stopped_changing(site):
    content, path = encoded(site.pictures(1)[0]), site.incoming / "cut.jpg"
    path.write_bytes(content[:700])
    assert site.run(NOON).n_unsettled == 1
    path.write_bytes(content[:900])
    assert site.run(NOON + 5 * MINUTE).n_unsettled == 1
    assert site.run(NOON + 5.5 * MINUTE).n_skipped == 0
    assert site.run(NOON + 6 * MINUTE).n_skipped == 1
    site.add(10)
    (window,) = site.run(NOON + 7 * MINUTE).windows
    assert [image.name for image in window.result.skipped] == [str(path)]
    assert window.result.n_images == 10
    assert site.sql("SELECT count(*) FROM unsettled") == [(0,)]


def test_old_date_folders_are_listed_only_in_a_full_scan(site):
    site.configure(date_folders="%Y/%m/%d", lateness="2d", full_scan="1d")
    site.add(1, "2026/01/05")
    assert site.run(NOON).n_taken == 1
    site.add(2, "2026/03/01")
    site.add(3, "2026/02/10")
    site.add(1, "unsorted")
    assert site.run(NOON + HOUR).n_taken == 3
    assert site.run(NOON + DAY).n_taken == 3


def test_a_monitor_that_was_stopped_catches_up_without_a_full_scan(site):
    site.configure(date_folders="%Y-%m-%d", full_scan="never")
    site.run(NOON)
    site.add(2, "2026-03-03")
    assert site.run(NOON + 30 * DAY).n_taken == 2


def test_a_sample_caps_what_is_scored_however_passes_divide_the_window(tmp_path):
    at_once, in_parts = (Site(tmp_path / name, window="1h", sample=6) for name in "ab")
    paths, scored = at_once.add(30, at=NOON), []

    def counting(shards):
        scored.extend(item for shard in shards for item in shard.items)
        return score_in_process(shards)

    at_once.run(NOON + HOUR, steps=scoring_with(counting))
    for part, minutes in ((paths[:12], 30), (paths[12:], 60)):
        for path in part:
            shutil.copy2(path, in_parts.incoming)
        in_parts.run(NOON + minutes * MINUTE)
    assert len(scored) == 6
    assert [(w["n_images"], w["n_files"]) for w in in_parts.history()] == [(6, 30)]
    chosen = [[name.rpartition("/")[2] for name in s.judged_names()] for s in (at_once, in_parts)]
    assert chosen[0] == chosen[1]


def test_a_growing_csv_manifest_gives_times_segments_and_groups(site):
    site.configure(source="list.csv", window="1h")
    paths = site.add(12)
    rows = [
        f"incoming/{path.name},2026-03-02 12:{index:02}:00,cam{index % 2},part{index}\n"
        for index, path in enumerate(paths)
    ]
    for count, now in ((5, NOON + 30 * MINUTE), (12, NOON + HOUR)):
        (site.folder / "list.csv").write_text("path,time,segment,group\n" + "".join(rows[:count]))
        site.run(now)
    windows = site.history()
    assert [(w["segment"], w["start"], w["n_images"]) for w in windows] == [
        (camera, NOON.isoformat(), 6) for camera in ("cam0", "cam1")
    ]
    assert list(pd.read_parquet(windows[0]["scores"])["group"][:2]) == ["part0", "part2"]


def test_a_rewritten_parquet_table_of_bytes_gives_only_its_new_rows(site):
    site.configure(source="frames.parquet")
    images = [encoded(image, "PNG") for image in site.pictures(8)]
    for rows, new in ((images[:5], 5), ([*images[::-1], images[0], images[0]], 5)):
        pd.DataFrame({"bytes": rows}).to_parquet(site.folder / "frames.parquet")
        assert site.run().n_taken == new
    assert sizes(site) == [10]


def test_a_backfill_covers_its_range_and_pages_nobody(site, webhook):
    site.configure(start="2026-03-02", alerts=[webhook.url])
    site.add(3, at=NOON - 9 * DAY)
    past = site.add(16, at=NOON - 2 * DAY, blur=True)
    site.add(4, at=NOON)
    assert site.run(NOON + HOUR).n_taken == 4
    span = NOON - 3 * DAY, NOON - DAY
    outcome = site.run(NOON + HOUR, backfill=span)
    assert [window.result.status for window in outcome.windows] == ["drift", "drift"]
    assert site.run(NOON + HOUR, backfill=span).n_taken == 0
    assert site.run(NOON + 2 * HOUR).n_waiting == 4
    assert site.judged_names() == names(past)
    assert not webhook.posts
    assert site.sql("SELECT count(*) FROM incidents") == [(0,)]


def test_a_mistyped_source_is_an_error(site):
    site.configure(source="incomming")
    assert "incomming does not exist" in run_monitor(site.config, "line").error
