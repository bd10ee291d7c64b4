"""Each test of `store` runs on a disk and on S3."""

import os
import pickle
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from driftguard import DriftguardError, DriftguardWarning
from driftguard.images.finding import find_images
from driftguard.images.sources.files import list_image_files
from tests.denials import bound_by_permissions
from tests.images.reading import AWKWARD_NAMES, flat, levels, write


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    bucket = request.getfixturevalue("minio") if request.param == "s3" else None

    def put(files):
        if not bucket:
            write(tmp_path, files)
        else:
            for name, content in files.items():
                bucket.put(name, content)

    def fill(*names):
        put({name: flat(level) for level, name in enumerate(names)})

    return SimpleNamespace(root=bucket.url if bucket else str(tmp_path), put=put, fill=fill)


def listed(location, **options):
    return [file.relative for file in list_image_files(location, **options)]


def test_images_are_found_in_natural_order_and_clutter_is_ignored(store):
    images = ["A.JPG", "b/frame-2.pgm", "b/frame-10.Tiff", "b/more/c.heic", "d.webp"]
    clutter = ["._A.JPG", "Thumbs.db", ".DS_Store", "A.txt", "A.json", "b/A.xml", "e.jpg.part"]
    hidden = [".cache/a.png", "b/.thumbnails/a.png", "__MACOSX/a.png", "b/@eaDir/a.png"]
    store.fill(*images, *clutter, *hidden)
    for ending in ("", "/", "/**"):
        assert listed(store.root + ending) == images
        assert levels(store.root + ending) == [0, 1, 2, 3, 4]


def test_awkward_names_work_in_a_folder_alone_and_in_a_list(store):
    folder = "run [2] 50% (тест)"
    store.fill(*(f"{folder}/{name}" for name in AWKWARD_NAMES))
    paths = [f"{store.root}/{folder}/{name}" for name in AWKWARD_NAMES]
    expected = list(range(len(paths)))
    for source in (f"{store.root}/{folder}", f"{store.root}/{folder}/*.png"):
        found = [item.name for item in find_images(source)]
        assert dict(zip(found, levels(source), strict=True)) == dict(
            zip(paths, expected, strict=True)
        )
    assert levels(paths) == expected
    assert [levels(path) for path in paths] == [[level] for level in expected]


def test_awkward_names_work_in_a_manifest(store):
    names = [name for name in AWKWARD_NAMES if name == name.strip() and "\\" not in name]
    store.fill(*(f"a [b]/{name}" for name in names))
    rows = ('"' + name.replace('"', '""') + '"' for name in ["path", *names])
    store.put({"a [b]/list [1].csv": "\n".join(rows).encode()})
    assert levels(f"{store.root}/a [b]/list [1].csv") == list(range(len(names)))


def test_globs(store):
    store.fill("a.jpg", "B.JPG", "c.png", "cam1/d.jpg", "cam1/x/e.jpg", "cam3/f.jpg")
    expected = {
        "*.jpg": ["a.jpg", "B.JPG"],
        "**/*.jpg": ["a.jpg", "B.JPG", "cam1/d.jpg", "cam1/x/e.jpg", "cam3/f.jpg"],
        "cam?/*.jpg": ["cam1/d.jpg", "cam3/f.jpg"],
        "cam[12]": ["cam1/d.jpg", "cam1/x/e.jpg"],
        "*.gif": [],
    }
    assert {glob: listed(f"{store.root}/{glob}") for glob in expected} == expected


def test_a_mistyped_path_or_prefix_is_an_error(store):
    store.fill("incoming/a.png", "run [2]/a.png")
    for typo in ("incom", "typo/*.png", "run [3]", "run [2]/typo", "typo.csv"):
        with pytest.raises(DriftguardError, match=r"does not exist|Nothing is stored") as refusal:
            levels(f"{store.root}/{typo}")
        assert f"{store.root}/{typo.removesuffix('/*.png')}" in str(refusal.value)


def test_an_empty_place_has_no_images(store):
    assert levels(store.root) == []


def test_folders_can_be_pruned(store):
    store.fill("2024/a.png", "2025/01/b.png", "c.png")
    assert listed(store.root, enter=lambda folder: folder != "2024") == ["2025/01/b.png", "c.png"]


def test_a_listing_is_fresh_and_tells_an_overwritten_file(store):
    store.fill("a.png")
    (before,) = list_image_files(store.root)
    store.put({"a.png": flat(200) + b"longer", "b.png": flat(1)})
    after, _ = list_image_files(store.root)
    assert after.version != before.version
    assert after.size == len(flat(200)) + 6
    assert abs(after.modified - datetime.now(UTC)) < timedelta(minutes=10)


def test_a_missing_or_empty_file_is_skipped_and_the_rest_are_read(store):
    store.put({"a.png": flat(7), "empty.png": b""})
    paths = [f"{store.root}/{name}" for name in ("gone.png", "empty.png", "a.png")]
    assert levels(paths) == ["the file does not exist", "the file is empty", 7]


def test_items_can_be_sent_to_another_process(store):
    store.fill("a.png", "b.png")
    assert levels(pickle.loads(pickle.dumps(list(find_images(store.root))))) == [0, 1]


def test_links_are_followed_without_looping(tmp_path):
    write(tmp_path, {"source/a.png": flat(1), "elsewhere/b.png": flat(2)})
    source = tmp_path / "source"
    (source / "b").symlink_to(tmp_path / "elsewhere")
    (source / "c").symlink_to(source)
    (source / "d.png").symlink_to(tmp_path / "gone.png")
    (source / "e.png").symlink_to(source / "e.png")
    os.mkfifo(source / "f.png")
    assert levels(source) == [
        1,
        2,
        "the file does not exist",
        "the path is too long, or is a link to itself",
        "not a regular file",
    ]


def test_a_link_to_what_is_listed_anyway_is_left_out(tmp_path):
    write(tmp_path, {"source/day/a.png": flat(1), "source/.b.png": flat(2), "mount/c.png": flat(3)})
    links = {
        "source/latest": "day",
        "source/latest.png": "latest/a.png",
        "source/b.png": ".b.png",
        "source/camera": "../mount",
        "mount/latest.png": "c.png",
        "source/farmed.png": "../farm.png",
        "source/newest.png": "farmed.png",
    }
    write(tmp_path, {"farm.png": flat(4)})
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    source = tmp_path / "source"
    assert listed(source) == ["b.png", "camera/c.png", "day/a.png", "farmed.png"]
    assert listed(source / "**/latest/*.png") == ["latest/a.png"]
    assert listed(source / "lat*.png") == ["latest.png"]
    assert listed(source / "latest") == ["a.png"]


@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_a_subfolder_that_cannot_be_listed_is_skipped_with_a_warning(tmp_path, mode):
    write(tmp_path, {"a/b.png": flat(1), "c.png": flat(2)})
    (tmp_path / "a").chmod(mode)
    with bound_by_permissions():
        with pytest.warns(DriftguardWarning, match=f"{tmp_path}/a was left out"):
            assert levels(tmp_path) == [2, "it cannot be listed (Permission denied)"]
        for refused in (lambda: listed(tmp_path), lambda: levels(tmp_path / "a")):
            with pytest.raises(DriftguardError, match="Permission denied"):
                refused()


def test_a_name_that_is_not_utf8_is_read_and_can_be_stored(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9.png"): flat(5)})
    assert levels(tmp_path) == [5]
    assert [item.name for item in find_images(tmp_path)] == [f"{tmp_path}/caf\\xe9.png"]


def test_relative_home_and_file_url_spellings_give_one_name(tmp_path, monkeypatch):
    write(tmp_path, {"images/a.png": flat(5)})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for source in ("images", "./images/", "~/images", f"file://{tmp_path}/images", "."):
        assert [item.name for item in find_images(source)] == [f"{tmp_path}/images/a.png"]


def test_a_blank_location_does_not_mean_the_working_directory():
    with pytest.raises(DriftguardError, match="blank"):
        levels("")
