from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import fsspec
import pytest
from PIL import ExifTags, Image

from driftguard.errors import DriftguardError
from driftguard.images.capture_times import CaptureTimes
from driftguard.images.exif_times import HEAD_BYTES
from driftguard.images.finding import find_images

BERLIN = ZoneInfo("Europe/Berlin")
TAG = ExifTags.Base


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def photograph(path, **tags):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {TAG[name]: value for name, value in tags.items()}
    Image.new("RGB", (16, 16)).save(path, exif=exif.tobytes())
    return path


def times_of(source, setting=True, zone=UTC):
    return [item.time for item in CaptureTimes(setting, zone).added_to(find_images(source))]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("20260314_174500.jpg", "2026-03-14 17:45:00"),
        ("cam2/IMG_20260314_174500_2.jpg", "2026-03-14 17:45:00"),
        ("PXL_20260314_174500123.jpg", "2026-03-14 17:45:00.123"),
        ("bay-20160605060000.jpg", "2016-06-05 06:00:00"),
        ("snapshot-2017-08-15_15-40-01.jpg", "2017-08-15 15:40:01"),
        ("2017-08-15 15.40.01.25.png", "2017-08-15 15:40:01.25"),
        ("2017-08-15_15h40m01s.png", "2017-08-15 15:40:01"),
        ("2017-08-15_1540.png", "2017-08-15 15:40:00"),
        ("Image 2017-08-15 at 10.40.01 PM.jpg", "2017-08-15 22:40:01"),
        ("20260706T234837Z.jpg", "2026-07-06 23:48:37"),
        ("2026-07-06T23:48:37-05:00.jpg", "2026-07-07 04:48:37"),
        ("20260706_234837+0200.jpg", "2026-07-06 21:48:37"),
        ("20260706_234837-0001.jpg", "2026-07-06 23:48:37"),
        ("2026-03-21/garden_073028.jpg", "2026-03-21 07:30:28"),
        ("backup-2020-01-01/2026/03/21/east/07-30-28.jpg", "2026-03-21 07:30:28"),
        ("year=2026/month=03/day=21/073028.jpg", "2026-03-21 07:30:28"),
        ("1773510300.jpg", "2026-03-14 17:45:00"),
        ("rgb/1773510300.592026.png", "2026-03-14 17:45:00.592026"),
        ("cam_1773510300250_left.jpg", "2026-03-14 17:45:00.25"),
        ("1773510300250000000.png", "2026-03-14 17:45:00.25"),
    ],
)
def test_a_time_is_read_from_a_name(path, expected):
    assert CaptureTimes(True).in_names([path]) == [utc(expected)]


@pytest.mark.parametrize(
    "paths",
    [
        ["frame_000123.jpg", "IMG_2041.JPG", "2026-03-14.jpg", "9f1773510300ab.jpg"],
        ["20260314_174500/frame_1.jpg"],
        ["2026-03-14/000159.jpg", "2026-03-14/000160.jpg"],
        ["20260314_0059.jpg", "20260314_0060.jpg"],
        ["1773510300_a.jpg", "8773510300_b.jpg"],
        ["20260230_120000.jpg"],
    ],
)
def test_counters_and_ids_are_not_times(paths):
    assert CaptureTimes(True).in_names(paths) == [None] * len(paths)


def test_a_folder_of_counters_does_not_spoil_the_next():
    paths = ["2026-03-14/000160.jpg", "2026-03-15/000159.jpg", "2026-03-15/latest.jpg"]
    assert CaptureTimes(True).in_names(paths) == [None, utc("2026-03-15 00:01:59"), None]


def test_the_zone_applies_only_to_times_without_one():
    paths = ["20260714_120000.jpg", "20260714T120000Z.jpg", "1784030400.jpg"]
    assert [time.hour for time in CaptureTimes(True, BERLIN).in_names(paths)] == [10, 12, 12]


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("_%y%m%d%H%M%S_", "01_200828110014_277500.jpg", "2020-08-28 11:00:14"),
        ("%d.%m.%Y/*_%H%M", "site/14.03.2026/cam 2_1745.jpg", "2026-03-14 17:45"),
        ("%d%b%Y %I.%M%p", "4Mar2026 5.45pm.jpg", "2026-03-04 17:45"),
        ("%Y-%m-%d", "2020-01-01/2026-03-14.jpg", "2026-03-14"),
    ],
)
def test_a_pattern_reads_any_other_form(pattern, path, expected):
    assert CaptureTimes(pattern).in_names([path, "99.99.2026/a_9999.jpg"]) == [utc(expected), None]


@pytest.mark.parametrize("setting", ["yes", "", 3, "%H%M%S", "%Y%m%d%Q", "%Y%m%d%d", "%Y%m%d%"])
def test_a_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(DriftguardError, match="%"):
        CaptureTimes(setting)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_is_read_with_its_offset_and_sub_seconds(tmp_path, suffix):
    photograph(
        tmp_path / f"a.{suffix}",
        DateTimeOriginal="2026:03:14 17:45:00",
        SubsecTimeOriginal="25",
        OffsetTimeOriginal="-05:00",
    )
    photograph(tmp_path / f"b.{suffix}", DateTimeOriginal="2026:03:14 17:45:00")
    expected = [utc("2026-03-14 22:45:00.25"), utc("2026-03-14 16:45:00")]
    assert times_of(tmp_path, zone=BERLIN) == expected


def test_a_name_comes_before_exif_unless_the_setting_says_otherwise(tmp_path):
    photograph(tmp_path / "20260101_000000.jpg", DateTimeOriginal="2026:03:14 17:45:00")
    photograph(tmp_path / "b.jpg", DateTimeOriginal="2026:03:14 17:45:00")
    named, taken = utc("2026-01-01"), utc("2026-03-14 17:45")
    assert times_of(tmp_path) == [named, taken]
    assert times_of(tmp_path, "exif") == [taken, taken]
    assert times_of(tmp_path, "name") == [named, None]
    assert times_of(tmp_path, False) == [None, None]


def test_unset_clocks_and_damaged_files_have_no_time(tmp_path):
    photograph(tmp_path / "a.jpg", DateTimeOriginal="0000:00:00 00:00:00")
    photograph(tmp_path / "b.jpg", DateTimeOriginal="1970:01:01 00:00:07")
    (tmp_path / "c.jpg").write_bytes(b"\xff\xd8Exif\0\0II*\0\xff\xff")
    (tmp_path / "d.tif").touch()
    (tmp_path / "e.jpg").symlink_to("gone.jpg")
    assert times_of(tmp_path) == [None] * 5


def test_only_the_head_of_a_stored_jpeg_is_fetched(tmp_path, monkeypatch):
    content = photograph(tmp_path / "a.jpg", DateTimeOriginal="2026:03:14 17:45:00").read_bytes()
    store, fetched = fsspec.filesystem("memory"), []
    store.pipe(f"{tmp_path}/a.jpg", content + bytes(10 * HEAD_BYTES))
    cat_file = store.cat_file

    def counting(_, *args, **options):
        fetched.append(cat_file(*args, **options))
        return fetched[-1]

    with monkeypatch.context() as patch:
        patch.setattr(type(store), "cat_file", counting)
        assert times_of(f"memory://{tmp_path}") == [utc("2026-03-14 17:45")]
    assert [*map(len, fetched)] == [HEAD_BYTES]


def test_a_generator_of_images_is_read_no_further_than_needed(tmp_path):
    content = photograph(tmp_path / "a.jpg", DateTimeOriginal="2026:03:14 17:45:00").read_bytes()
    files = iter([content] * 1000)
    first = next(CaptureTimes(True).added_to(find_images(files)))
    assert first.time == utc("2026-03-14 17:45")
    assert len([*files]) > 900
