"""A copied archive, whose files' own times say nothing, keeps its order and its dates."""

from datetime import timedelta

import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from driftguard import DriftguardError, DriftguardWarning, Reference, score
from driftguard.cli.main import app
from driftguard.images import capture_times
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site
from tests.pictures import scenes

pytestmark = pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")


def archive(folder, count, name="{time:%Y%m%d_%H%M%S}.jpg", exif=False):
    """A minute apart from noon, and written newest first. Returns the paths, oldest first."""
    folder.mkdir(exist_ok=True)
    paths = []
    for countdown, image in enumerate(scenes(count, seed=7)):
        time, tags = NOON + (count - 1 - countdown) * MINUTE, Image.Exif()
        if exif:
            tags[ExifTags.Base.DateTime] = f"{time:%Y:%m:%d %H:%M:%S}"
        paths.insert(0, str(folder / name.format(time=time, countdown=countdown)))
        image.save(paths[0], exif=tags, quality=95)
    return paths


def by_exif(folder, count):
    return archive(folder, count, "IMG_{countdown}.jpg", exif=True)


def starts(site):
    return [window["start"] for window in site.history()]


@pytest.mark.parametrize("write", [archive, by_exif])
def test_windows_follow_capture_times_in_the_monitors_zone(tmp_path, write):
    site = Site(tmp_path, capture_time=True, timezone="Europe/Berlin")
    write(site.incoming, 20)
    site.run()
    assert starts(site) == [(NOON - HOUR + n * MINUTE).isoformat() for n in (0, 10)]


def test_it_is_off_by_default_and_switching_it_on_takes_nothing_again(tmp_path):
    site = Site(tmp_path)
    archive(site.incoming, 10)
    site.run()
    assert starts(site) != [NOON.isoformat()]
    site.configure(capture_time=True)
    assert site.run().n_taken == 0


def test_exif_is_read_once_for_each_file(tmp_path, monkeypatch):
    site, opened = Site(tmp_path, capture_time=True), []
    paths = by_exif(site.incoming, 6)
    monkeypatch.setattr(capture_times, "time_in_exif", lambda item, _: opened.append(item.name))
    site.run()
    site.run()
    assert sorted(opened) == sorted(paths)


@pytest.mark.parametrize("write", [archive, by_exif])
def test_start_and_backfill_go_by_capture_times(tmp_path, write):
    site = Site(tmp_path, capture_time=True, start=(NOON + 20 * MINUTE).isoformat())
    paths = write(site.incoming, 30)
    site.run()
    assert site.judged_names() == sorted(paths[20:])
    site.run(backfill=(NOON - DAY, NOON + timedelta(minutes=10)))
    assert site.judged_names() == sorted(paths[:10] + paths[20:])


def test_a_setting_that_cannot_work_names_its_key(tmp_path):
    with pytest.raises(DriftguardError, match=r"capture_time.*needs a year"):
        Site(tmp_path, capture_time="%H%M").run()


def test_references_are_put_in_the_order_of_capture(tmp_path):
    site, good = Site(tmp_path, capture_time=True), tmp_path / "good"
    paths = by_exif(good, 40)
    assert Reference.build(good).scores.names == paths[::-1]
    assert Reference.build(good, capture_time=True).scores.names == paths
    for command in (
        ["versions", "build", site.path, good],
        ["reference", "build", good, "--capture-time", "auto", "--out", tmp_path / "line.ref"],
    ):
        (tmp_path / "line.ref").unlink()
        assert CliRunner().invoke(app, [*map(str, command)]).exit_code == 0
        reference = Reference.load(tmp_path / "line.ref")
        assert reference.ordered
        assert reference.scores.names == paths


def test_scores_are_timed_by_their_names_and_missing_times_are_reported(tmp_path):
    paths = archive(tmp_path, 40, "{countdown}_{time:%d.%m.%y_%H%M}.jpg")
    scores = score(tmp_path)
    assert Reference.build(scores, capture_time="%d.%m.%y_%H%M").scores.names == paths
    for images in (tmp_path, scores):
        with pytest.warns(DriftguardWarning, match="No capture time was found for 40"):
            Reference.build(images, capture_time=True)
