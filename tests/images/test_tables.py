from datetime import UTC, datetime

import pandas as pd
import pytest

from driftguard import DriftguardError, read_table
from driftguard.images.finding import find_images
from tests.images.reading import flat, levels, write

CLEAN = """\
path,time,segment,group
images/a 1.png,2024-03-05 08:15:00,north,7
images/café.png,2024-03-14 17:45:00,south,12
"""
TIMES = datetime(2024, 3, 5, 8, 15, tzinfo=UTC), datetime(2024, 3, 14, 17, 45, tzinfo=UTC)
EXPECTED = [(1, TIMES[0], "north", "7"), (2, TIMES[1], "south", "12")]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded": CLEAN.replace(",", " ,  "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "other headers": CLEAN.replace("path,time,segment,group", "File Name,TIMESTAMP,Segment,Group"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title rows": "Images,,,\nExported on Monday\n\n" + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "index column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("7\n", "7\npath,time,segment,group\n"),
    "note of two lines": CLEAN.replace("group", "group,note").replace(",7", ',7,"one,\ntwo"'),
    "Windows separators": CLEAN.replace("images/", ".\\images\\"),
    "integers as floats": CLEAN.replace(",7", ",7.0").replace(",12", ",12.0"),
    "date apart from time": CLEAN.replace("time", "date,time")
    .replace(" 08", ",08")
    .replace(" 17", ",17"),
}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"images/a 1.png": flat(1), "images/café.png": flat(2)})
    return tmp_path


@pytest.fixture
def manifest(folder):
    def save(text, encoding="utf-8"):
        write(folder, {"list.csv": text.encode(encoding)})
        return folder / "list.csv"

    return save


def rows(source, **options):
    items = list(find_images(source, **options))
    return [
        (level, item.time, item.segment, item.group)
        for level, item in zip(levels(items), items, strict=True)
    ]


def with_times(first, second):
    return CLEAN.replace("2024-03-05 08:15:00", first).replace("2024-03-14 17:45:00", second)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_csv_gives_the_same_however_it_was_saved(manifest, form):
    assert rows(manifest(SAVED_AS[form])) == EXPECTED


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-05T08:15:00Z", "2024-03-14T18:45:00+01:00"),
        ("2024/03/05 08:15", "2024/3/14 17:45"),
        ("05.03.2024 08:15", "14.03.2024 17:45"),
        ("05/03/2024 08:15", "14/03/2024 17:45"),
        ("3/5/24 8:15 AM", "3/14/24 5:45 PM"),
        ("5-Mar-2024 08:15", '"March 14, 2024 17:45"'),
        ("2024-03-05 09:15 GMT+1", "2024-03-14 17:45 UTC"),
        ("2024:03:05 08:15:00", "2024:03:14 17:45:00"),
        ("1709626500", "1710438300000"),
        ("20240305081500", "20240314_174500"),
    ],
    ids=lambda times: times[0],
)
def test_times_may_be_spelled_in_many_ways(manifest, times):
    assert rows(manifest(with_times(*times))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_times("01/02/2024", "03/04/2024"), "line 2.*'01/02/2024'.*day or the month first"),
        (with_times("01/02/2024", "13/04/2024") + "a,04/13/2024", "day or the month first"),
        (with_times("08:15", ""), "line 2.*lacks a year"),
        (with_times("", "soon"), "line 3.*not a date"),
        (with_times("45356.34", ""), "not a Unix time"),
        (with_times("2024-03-05 08:15 CST", ""), "zone CST"),
        (CLEAN.replace("path", "photo"), "'path' or 'image'. Its columns: photo, time"),
        (CLEAN.replace("group", "PATH"), "2 columns are called"),
        (CLEAN.replace("a 1", "a,1"), "line 2 has more cells"),
        (CLEAN.replace("images/a", '"images/a'), "line 2 opens a quote"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_an_ambiguous_or_broken_csv_names_the_cause(manifest, text, message):
    with pytest.raises(DriftguardError, match=message):
        rows(manifest(text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_remedy(manifest, encoding):
    with pytest.raises(DriftguardError, match="CSV UTF-8"):
        rows(manifest(CLEAN, encoding))


@pytest.mark.parametrize("text", ["", "\n", "path,time\n"])
def test_a_csv_without_rows_has_no_images(manifest, text):
    assert rows(manifest(text)) == []


def test_a_row_without_a_usable_path_is_skipped_alone(manifest):
    paths = ["", "gone.png", "C:\\data\\a.png", "x" * 5000, "a\0.png", "images", "images/a 1.png"]
    assert levels(manifest("path,label\n" + "".join(f"{path},cat\n" for path in paths))) == [
        "the row names no image",
        "the file does not exist",
        "the path names a Windows drive: make it relative",
        "the path is too long, or is a link to itself",
        "the path holds a NUL character",
        "not a regular file",
        1,
    ]


def test_paths_may_be_relative_absolute_or_urls(folder, minio):
    url = minio.put("images/c.png", flat(3))
    write(folder, {"lists/a.csv": f"path\n../images/a 1.png\n{folder}/images/café.png\n".encode()})
    write(folder, {"lists/b.csv": f"url\n{url}".encode()})
    assert levels(f"{folder}/lists/*.csv") == [1, 2, 3]
    assert levels(minio.put("lists/a.csv", b"path\n..\\images\\c.png")) == [3]


def test_any_column_can_give_the_groups(manifest):
    assert [row[3] for row in rows(manifest(CLEAN), group_column="Segment")] == ["north", "south"]
    with pytest.raises(DriftguardError, match="no column 'clip'"):
        rows(manifest(CLEAN), group_column="clip")


@pytest.mark.parametrize(
    "images",
    [
        {"path": ["images/a 1.png", "images\\café.png"]},
        {"bytes": [flat(1), flat(2)]},
        {"image": [{"bytes": flat(1), "path": "x"}, {"bytes": None, "path": "images/café.png"}]},
        {"image": [1001, 1002], "file_path": ["images/a 1.png", "images/café.png"]},
    ],
    ids=["paths", "bytes", "Hugging Face", "an id beside a path"],
)
def test_parquet_and_frames_hold_paths_or_bytes(folder, minio, monkeypatch, images):
    times = pd.to_datetime(TIMES).tz_convert("Asia/Tokyo")
    columns = images | {"Time": times, "segment": pd.Categorical(["north", "south"])}
    frame = pd.DataFrame(columns | {"group": [7.0, 12.0]}, index=[5, 5])
    frame.to_parquet(folder / "a.parquet")
    for file in folder.rglob("*.*"):
        minio.put(str(file.relative_to(folder)), file.read_bytes())
    assert rows(folder / "a.parquet") == rows(f"{minio.url}/a.parquet") == EXPECTED
    monkeypatch.chdir(folder)
    assert rows(frame) == EXPECTED


def test_missing_values_are_missing_and_not_text(tmp_path):
    frame = pd.DataFrame(
        {"bytes": [flat(1), None], "time": [pd.NaT, TIMES[1]], "group": [float("nan"), 3]}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    expected = [(1, None, None, None), ("the row names no image", TIMES[1], None, "3")]
    assert rows(frame) == rows(tmp_path / "a.parquet") == expected


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    parts = {f"{level}.parquet": pd.DataFrame({"image": [flat(level)]}) for level in (2, 10)}
    write(tmp_path / "a.parquet", {name: part.to_parquet() for name, part in parts.items()})
    write(tmp_path / "a.parquet", {"_SUCCESS": b""})
    assert levels(tmp_path / "a.parquet") == [2, 10]
    assert len(find_images(tmp_path / "a.parquet")) == 2


def test_a_damaged_parquet_file_is_named(tmp_path):
    whole = pd.DataFrame({"image": [flat(1)]}).to_parquet()
    for content in (b"", CLEAN.encode(), whole[:-20], whole[:4] + bytes(40) + whole[44:]):
        write(tmp_path, {"a.parquet": content})
        with pytest.raises(DriftguardError, match=r"a\.parquet is damaged"):
            levels(tmp_path / "a.parquet")


def test_the_user_may_name_the_images_column(manifest):
    table = manifest("path,photo\n/predict,images/café.png\n")
    assert levels(read_table(table, image="Photo")) == [2]
    with pytest.raises(DriftguardError, match="no column 'frame'"):
        levels(read_table(table, image="frame"))
