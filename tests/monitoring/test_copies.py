"""A file that is copied again is not new, and a frozen camera is still frozen."""

import os
import random
import time

import pytest

from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.run import run_monitor
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site
from tests.monitoring.test_taking import encoded
from tests.release.stored_site import unpack

pytestmark = pytest.mark.usefixtures("quick_publishing")


def touch(paths, at):
    for path in paths:
        os.utime(path, (at.timestamp(),) * 2)


def test_copies_count_and_page_no_more_even_after_retention(tmp_path, postgres_url):
    site = Site(tmp_path, {"ledger": postgres_url}, settle="0s", retention="1d", silence="never")
    paths = site.add(10, blur=True, at=NOON)
    (broken := site.incoming / "broken.png").write_bytes(b"no image")
    touch([broken], NOON)
    assert len(site.run(NOON + HOUR).incidents) == 1
    for day in (2, 3, 4):
        touch([*paths, broken], NOON + day * DAY)
        outcome = site.run(NOON + day * DAY)
        assert (outcome.n_taken, outcome.n_skipped, outcome.n_copies) == (0, 0, 11)
    assert site.history() == []
    assert site.sql("SELECT count(*) FROM waiting_scores") == [(0,)]
    assert site.run(NOON + 5 * DAY).n_copies == 0


@pytest.mark.parametrize("seed", range(2))
def test_each_content_of_a_name_counts_once_however_it_is_copied(tmp_path, seed):
    site, rng = Site(tmp_path, window=1000), random.Random(seed)
    contents = [encoded(image, "BMP") for image in site.pictures(3)]  # all of one size
    taken = set()
    for step in range(6):
        written = {(name, rng.choice(contents)) for name in rng.sample("abcdefgh", 7)}
        for name, content in written:
            (site.incoming / f"{name}.bmp").write_bytes(content)
            touch([site.incoming / f"{name}.bmp"], NOON + step * HOUR)
        n_taken, new = site.run(NOON + step * HOUR).n_taken, len(written - taken)
        assert n_taken == new or (n_taken > new and len(written & taken) <= 2)
        taken |= written


def test_one_name_that_is_rewritten_unchanged_is_a_frozen_camera(site):
    (latest,), counts = site.add(1), []
    site.configure(window=5)
    for step in range(6):
        touch([latest], NOON + step * MINUTE)
        counts.append((outcome := site.run(NOON + step * MINUTE)).n_taken)
    assert counts == [1, 0, 1, 1, 1, 1]
    assert [cause.kind for cause in outcome.windows[0].result.causes] == ["frozen"]


def test_new_names_with_the_same_bytes_are_a_frozen_camera(site):
    frame = encoded(site.pictures(1)[0])
    for index in range(10):
        (site.incoming / f"{index}.jpg").write_bytes(frame)
    assert [cause.kind for cause in site.run().windows[0].result.causes] == ["frozen"]


def test_files_that_a_sample_left_out_are_copies_with_their_neighbours(site):
    site.configure(window="1h", sample=5)
    paths = [site.incoming / f"{index}.bmp" for index in range(20)]

    def taken_after_writing(images, at):
        for path, image in zip(paths, images, strict=True):
            image.save(path)
        touch(paths, at)
        return site.run(at + 30 * MINUTE).n_taken

    first, second = site.pictures(20), site.pictures(20)
    assert taken_after_writing(first, NOON) == 20
    assert taken_after_writing(first, NOON + MINUTE) == 0
    assert taken_after_writing(second, NOON + 2 * MINUTE) == 20


def test_what_the_first_release_took_is_known_even_in_another_place(tmp_path, monkeypatch, webhook):
    monkeypatch.setenv("LINE_WEBHOOK", webhook.url)
    config = load_config(unpack(tmp_path))
    touch((tmp_path / "incoming").iterdir(), NOON + 60 * DAY)
    outcome = run_monitor(config, "line")
    assert (outcome.error, outcome.n_taken, outcome.n_copies) == (None, 0, 68)


def test_objects_that_are_uploaded_again(site, minio):
    site.configure(source=f"{minio.url}/in", pattern="{segment}/*", window=1000)
    images = [encoded(image) for image in site.pictures(4)]
    counts = []
    for _ in range(4):
        for index, image in enumerate(images[1:]):
            minio.put(f"in/archive/{index}.jpg", image)
        minio.put("in/frozen/latest.jpg", images[0])
        counts.append(site.run().n_taken)
        time.sleep(0.01)
    assert (counts, site.run().n_taken) == ([4, 0, 1, 1], 0)
    assert site.sql("SELECT count(*) FROM images WHERE segment = 'frozen'") == [(3,)]
