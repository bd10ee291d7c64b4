"""Folders and globs of tables, as checks and monitors read them."""

import hashlib
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pytest

from driftguard import DriftguardError, DriftguardWarning, read_table
from driftguard.images.finding import find_images
from driftguard.images.sources import table_formats
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.source import key_of
from tests.images.reading import encoded, flat, levels, write
from tests.monitored_site import NOON, Site, healthy_reference

JANUARY = [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2)]


def part(*images, **columns):
    return pd.DataFrame({"image": images} | columns).to_parquet()


def rows(source, **options):
    items = list(find_images(source, **options))
    return [(level, i.segment, i.time) for level, i in zip(levels(items), items, strict=True)]


@pytest.fixture
def lake(tmp_path):
    frame = pd.DataFrame(
        {
            "image": [flat(1), flat(2), flat(3)],
            "segment": ["a", "a", "b/c d"],
            "date": ["2024-01-01", "2024-01-02", "2024-01-01"],
            "firmware": ["2.1", None, "2.2"],
        }
    )
    frame.to_parquet(tmp_path / "lake", partition_cols=["segment", "date", "firmware"])
    write(tmp_path / "lake", {"_SUCCESS": b"", "_temporary/0/part.parquet": part(flat(9))})
    return tmp_path / "lake"


@pytest.mark.parametrize("ending", ["", "/", "/*", "/**/*.parquet", "/segment=*/*/*/*.parquet"])
def test_partitions_are_columns(lake, ending):
    source = f"{lake}{ending}"
    assert rows(source) == [(1, "a", JANUARY[0]), (2, "a", JANUARY[1]), (3, "b/c d", JANUARY[0])]
    logged = [item.logged().metadata for item in read_table(source, metadata="firmware")]
    assert logged == [{"firmware": "2.1"}, {"firmware": None}, {"firmware": "2.2"}]
    assert [i.group for i in find_images(source, group_column="segment")] == ["a", "a", "b/c d"]


def test_one_partition_keeps_its_own_name_and_a_bucket_reads_as_a_disk(lake, minio):
    assert rows(lake / "segment=a") == rows(lake)[:2]
    for file in lake.rglob("*.parquet"):
        minio.put(f"lake/{file.relative_to(lake)}", file.read_bytes())
    assert rows(f"{minio.url}/lake") == rows(lake)


@pytest.mark.parametrize(
    ("folder", "columns"),
    [
        ("year=2024/month=1/day=2/hour=7", {}),
        ("dt=20240102/hour=07", {}),
        ("timestamp=2024-01-02 07%3A00%3A00", {}),
        ("date=2024-01-02", {"time": ["07:00"]}),
        ("date=2023-12-31", {"time": ["2024-01-02 07:00"]}),
    ],
)
def test_times_may_be_spread_over_partitions(tmp_path, folder, columns):
    write(tmp_path, {f"{folder}/a.parquet": part(flat(1), **columns)})
    assert rows(tmp_path) == [(1, None, JANUARY[1].replace(hour=7))]


def test_paths_start_at_the_lake_and_partitions_may_hold_csv(tmp_path):
    write(tmp_path, {"lake/segment=a/0.csv": b"path\n../images/a.png\n", "images/a.png": flat(4)})
    assert rows(tmp_path / "lake") == [(4, "a", None)]


def test_a_folder_with_images_stays_a_folder_of_images(lake):
    write(lake, {"z/a.png": flat(7)})
    assert levels(lake) == [7]
    with pytest.raises(DriftguardError, match="Only a CSV"):
        read_table(lake, id="request")


def test_an_emptied_folder_of_images_does_not_become_its_manifest(tmp_path):
    write(tmp_path, {"metadata.jsonl": b'{"file_name": "a.png"}\n', "notes.csv": b"a,b\n"})
    assert levels(tmp_path) == []


def test_a_table_that_describes_a_shard_does_not_stand_in_for_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "00000.zip", "w") as shard:
        shard.writestr("a.png", flat(5))
    write(tmp_path, {"00000.parquet": pd.DataFrame({"url": ["/origin/a.png"]}).to_parquet()})
    assert levels(tmp_path) == [5]


def test_a_monitor_keeps_to_images_or_says_that_it_has_left_its_tables(tmp_path):
    of_images, of_tables = Site(tmp_path / "a", window=50), Site(tmp_path / "b", window=50)
    (image,) = of_images.add(1)
    assert of_images.run().n_taken == 1
    for site in (of_images, of_tables):
        write(site.incoming, {"date=2024-01-01/a.parquet": part(image.read_bytes())})
    image.unlink()
    assert (of_images.run().n_taken, of_tables.run().n_taken) == (0, 1)
    of_tables.add(1)
    assert any("its tables are ignored" in warning for warning in of_tables.run().warnings)


def test_what_is_doubtful_about_a_lake_is_said(tmp_path, lake):
    write(lake, {"_delta_log/0.checkpoint.parquet": part(flat(9))})
    with pytest.warns(DriftguardWarning, match="Delta table"):
        assert levels(lake) == [1, 2, 3]
    write(lake, {"segment=c/a.parquet": b"PAR1"})
    with pytest.raises(DriftguardError, match=r"c/a\.parquet is damaged"), pytest.warns():
        levels(lake)
    write(tmp_path, {"other/a.parquet": pd.DataFrame({"photo": ["a.png"]}).to_parquet()})
    with pytest.warns(DriftguardWarning, match="Its columns: photo"):
        assert levels(tmp_path / "other") == []


def test_rows_keep_the_keys_that_release_1_gave_them(tmp_path):
    write(tmp_path, {f"segment=a/date=2024-01-0{n}/0.parquet": part(flat(1)) for n in (1, 2)})
    write(tmp_path, {"segment=b/0.parquet": part("a.png", time=[JANUARY[0]]), "a.png": flat(2)})
    image = key_of(hashlib.sha256(flat(1)).hexdigest(), None, None).hex()
    by_path = key_of(f"{tmp_path}/segment=b/a.png", JANUARY[0].timestamp(), None)
    listing = source_at(f"{tmp_path}/**/*.parquet").listing()
    assert [row.key for row in listing] == [key_of(image, 1), key_of(image, 2), by_path]


@pytest.fixture
def opened(monkeypatch):
    """The Parquet files whose rows were read."""
    names, real = set(), table_formats.open_parquet

    def noting(place):
        names.add(place.name.rpartition("/")[2])
        return real(place)

    monkeypatch.setattr(table_formats, "open_parquet", noting)
    return names


@pytest.mark.parametrize("source", ["incoming", "incoming/**/*.parquet"])
def test_a_monitor_takes_each_row_once_and_leaves_finished_files_alone(tmp_path, source, opened):
    site, folder = Site(tmp_path, source=source, window=50), tmp_path / "incoming/segment=a"
    first, second, third = map(encoded, site.pictures(3))

    def taken(files):
        write(folder, files)
        opened.clear()
        return site.run().n_taken

    assert taken({"1.parquet": part(first, second)}) == 2
    assert (taken({}), opened) == (0, set())
    assert taken({"2.parquet": part(third)[:-9]}) == 0  # still being written
    assert (taken({"2.parquet": part(third)}), opened) == (1, {"2.parquet"})
    assert taken({"0.parquet": part(third, third)}) == 2  # a frozen camera
    for file in folder.iterdir():
        file.unlink()
    assert taken({"compacted.parquet": part(first, second, third, third, third)}) == 0
    assert site.sql("SELECT DISTINCT segment FROM images") == [("a",)]


def test_a_monitor_waits_for_a_file_that_a_lake_names(tmp_path, opened):
    site = Site(tmp_path, window=50)
    write(site.incoming, {"date=2024-01-01/0.parquet": part(str(tmp_path / "late.png"))})
    assert (site.run().n_unsettled, site.run().n_skipped) == (1, 0)
    site.pictures(1)[0].save(tmp_path / "late.png")
    assert site.run().n_taken == 1
    opened.clear()
    assert (site.run().n_taken, opened) == (0, set())


def test_a_monitors_own_scores_are_no_part_of_its_lake(tmp_path):
    write(tmp_path, {"z.parquet": part(flat(1))})
    healthy_reference().scores[:5].save(tmp_path / "state/scores/line/000001.parquet")
    assert levels(tmp_path) == [1]


def test_date_folders_keep_a_monitor_out_of_old_partitions(tmp_path, opened):
    site = Site(tmp_path, window=50, date_folders="date=%Y-%m-%d", start="2026-03-02")
    for day, image in enumerate(site.pictures(2), 1):
        write(site.incoming, {f"date=2026-03-0{day}/{day}.parquet": part(encoded(image))})
    assert ([site.run(NOON).n_taken for _ in range(2)], opened) == ([1, 0], {"2.parquet"})
