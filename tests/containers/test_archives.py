import gzip
import random
import tarfile
import time
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pyarrow
import pytest

import driftguard
from driftguard import DriftguardError, DriftguardWarning
from driftguard.images.containers import container
from driftguard.images.containers.scratch import on_disk
from driftguard.images.finding import find_images
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.source import key_of
from tests.containers.making import aged, names_in, numbered, pack, pngs
from tests.images.reading import encoded, flat, levels, write
from tests.monitored_site import NOON, Site
from tests.pictures import scenes
from tests.services import http_server

SUFFIXES = ["tar", "tar.gz", "tgz", "tar.bz2", "tar.xz", "zip"]


def test_every_read_gives_the_scores_of_the_same_folder(tmp_path):
    files = pngs(scenes(200, seed=0, size=(48, 36)))
    write(tmp_path / "folder", files)
    expected = driftguard.score(tmp_path / "folder").to_pandas().drop(columns="name")
    backwards = dict(reversed(files.items()))
    tar, zipped = pack(tmp_path / "a.tar.gz", backwards), pack(tmp_path / "a.zip", backwards)
    for source in (f"tar://::{tar}", f"zip://::{zipped}", tar):
        scores = driftguard.score(source)
        assert scores.skipped == ()
        pd.testing.assert_frame_equal(scores.to_pandas().drop(columns="name"), expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_archive_is_read_as_its_folder_would_be(tmp_path, suffix):
    clutter = {n: flat(99) for n in ("__MACOSX/a.png", "b/._2.png", ".git/a.png", "b/2.json")}
    files = {"./b/10.PNG": flat(2), "b/2.png": flat(1), "a.png": flat(0), "c.png": b""}
    path = pack(tmp_path / f"a.{suffix}", files | clutter)
    assert levels(path) == [0, 1, 2, "the file is empty"]
    assert [item.name for item in find_images(path)][:2] == [f"{path}/a.png", f"{path}/b/2.png"]


def test_zstandard_joined_archives_and_hard_links(tmp_path):
    one, two = (pack(tmp_path / f"{n}.tar", numbered(2, n)).read_bytes() for n in (0, 2))
    joined = {
        "a.tar.zst": pyarrow.compress(one + two, "zstd", asbytes=True),
        "b.tar.gz": gzip.compress(one) + gzip.compress(two),
        "c.tar": one + two,
    }
    write(tmp_path, joined)
    assert [levels(tmp_path / name) for name in joined] == [[0, 1, 2, 3]] * 3
    with tarfile.open(tmp_path / "0.tar", "a") as archive:
        link = tarfile.TarInfo("9.png")
        link.type, link.linkname = tarfile.LNKTYPE, "1.png"
        archive.addfile(link)
    assert levels(tmp_path / "0.tar") == [0, 1, 1]


def test_shards_by_folder_glob_range_and_list(tmp_path):
    paths = [pack(tmp_path / f"shard-{n:02}.tar", numbered(2, 2 * n)) for n in range(3)]
    write(tmp_path, {"sizes.json": b"{}"})
    for source in (tmp_path, tmp_path / "*.tar", tmp_path / "shard-{00..02}.tar", paths):
        assert levels(source) == [0, 1, 2, 3, 4, 5]
    with pytest.raises(DriftguardError, match=r"shard-03\.tar does not exist"):
        levels(tmp_path / "shard-{00..03}.tar")


def test_a_shard_is_downloaded_once_from_a_server_that_cannot_seek(tmp_path, minio):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.command)

    for name in ("a.tar.gz", "a.zip"):
        content = pack(tmp_path / name, numbered(3)).read_bytes()
        minio.put(f"shards/{name}", content)
        with http_server(partial(Handler, directory=tmp_path)) as url:
            assert levels(f"{url}/{name}?signature=x") == [0, 1, 2]
    assert requests.count("GET") == 2
    assert levels(f"{minio.url}/shards") == [0, 1, 2, 0, 1, 2]


def test_a_chained_url_names_a_folder_a_glob_or_one_file(tmp_path):
    path = pack(tmp_path / "a.tar", numbered(2, 0, "a/") | numbered(2, 2, "a/b/") | numbered(1, 9))
    assert levels(f"tar://a::{path}") == [0, 1, 2, 3]
    assert levels(f"tar://a/*.png::{path}") == [0, 1]
    assert levels(f"tar://a/b/3.png::{path}") == [3]
    with pytest.raises(DriftguardError, match="no folder c"):
        levels(f"tar://c::{path}")


@pytest.mark.parametrize(("kind", "stamp"), [("zip", "0.0"), ("tar", "1700000000.0")])
def test_a_chained_url_keeps_the_keys_that_ledgers_hold(tmp_path, kind, stamp):
    path = pack(tmp_path / f"a.{kind}", {"in/b/1.png": flat(1)}, mtime=1_700_000_000)
    (listed,) = source_at(f"{kind}://in::{path}").listing()
    assert listed.key == key_of("b/1.png", f"{stamp}-{len(flat(1))}")
    assert (listed.name, listed.relative) == (f"{kind}://in::{path}/b/1.png", "b/1.png")


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    ("image", "beside"),
    [
        ("jpg", ["cls", "json", "seg.png", "depth.png"]),
        ("png", ["mask.png", "npy"]),
        ("input.png", ["output.png"]),
        ("jpg", ["png"]),
        ("image.png", ["anything.png"]),
    ],
)
def test_only_the_image_of_a_webdataset_sample_is_scored(tmp_path, image, beside):
    files = {f"{n}.{field}": flat(200) for n in range(3) for field in beside}
    files |= {f"{n}.{image}": flat(n) for n in range(3)}
    assert levels(pack(tmp_path / "a.tar", files)) == [0, 1, 2]


def test_dots_in_names_and_two_views_lose_no_image(tmp_path):
    names = ["0.left.jpg", "0.right.jpg", "1773.25.png", "1773.50.png", "f.001.png", "f.002.png"]
    assert names_in(pack(tmp_path / "a.tar", dict.fromkeys(names, flat(1)))) == names


@pytest.mark.parametrize("harm", ["cut", "cut_at_a_header", "header", "gzip"])
def test_a_damaged_tar_gives_what_it_has_and_says_so(tmp_path, harm):
    whole = pack(tmp_path / "a.tar", numbered(8)).read_bytes()
    at = 3 * 1024
    harmed = {
        "cut": whole[: at + 530],
        "cut_at_a_header": whole[:at],
        "header": whole[:at] + b"x" * 20 + whole[at + 20 :],
        "gzip": gzip.compress(whole, 0)[: at + 100],
    }
    write(tmp_path, {"a.tar": harmed[harm]})
    with pytest.warns(DriftguardWarning, match=r"Part of .*a\.tar is missing"):
        *found, reason = levels(tmp_path / "a.tar")
    assert found == [0, 1, 2]
    assert "damaged or cut short" in reason


def test_an_archive_without_images_says_what_it_holds(tmp_path):
    path = pack(tmp_path / "a.zip", {"a.raw": b"1", "b.raw": b"2"})
    assert levels(path) == ["it holds no images, only 2 .raw files"]


def test_what_is_past_a_limit_is_refused_quickly(tmp_path, monkeypatch):
    def header(size, kind=tarfile.REGTYPE):
        info = tarfile.TarInfo("a.png")
        info.size, info.type = size, kind
        return gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(2**20))

    bombs = {
        "64 GiB": header(2**40),
        "200 times its size": header(2**33),
        "header past the limit": header(2**32, tarfile.XHDTYPE),
    }
    start = time.process_time()
    for limit, content in bombs.items():
        write(tmp_path, {"a.tar.gz": content})
        with pytest.raises(DriftguardError, match=limit):
            levels(tmp_path / "a.tar.gz")
    monkeypatch.setattr(container, "MAX_MEMBERS", 5)
    for suffix in ("tar", "zip"):
        with pytest.raises(DriftguardError, match="limit of 5 members"):
            levels(pack(tmp_path / f"a.{suffix}", numbered(6)))
    assert time.process_time() - start < 2


def test_a_zip_member_that_is_too_large_or_unbounded_is_skipped_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("0.png", flat(0), zipfile.ZIP_BZIP2)
        archive.writestr("1.png", flat(1))
        archive.writestr("2.png", flat(2))
        archive.getinfo("2.png").file_size = 2**29
    unbounded, sound, large = levels(tmp_path / "a.zip")
    assert ("deflate" in unbounded, sound, "256 MiB" in large) == (True, 1, True)


@pytest.mark.filterwarnings("ignore::driftguard.DriftguardWarning")
@pytest.mark.parametrize("suffix", ["tar", "tar.gz", "zip"])
def test_fuzzed_archives_lose_nothing_unsaid(tmp_path, suffix):
    path, rng = tmp_path / f"a.{suffix}", random.Random(0)
    whole = pack(path, numbered(6, prefix="long" * 30)).read_bytes()
    for _ in range(150):
        content = bytearray(whole[: rng.choice([None, None, rng.randrange(len(whole))])])
        for _ in range(rng.randrange(4) if content else 0):
            content[rng.randrange(len(content))] = rng.randrange(256)
        path.write_bytes(content)
        try:
            found = levels(path)
        except DriftguardError:
            continue
        # A changed name has no checksum to give it away, and may no longer be an image's.
        assert len(found) >= 3 or any(isinstance(each, str) for each in found)


def test_a_monitor_takes_each_member_once_and_reads_no_finished_shard(tmp_path, monkeypatch):
    site, opened = Site(tmp_path, pattern="{group}/*"), []
    shard = pack(site.incoming / "0.tar", pngs(site.pictures(7), "a"))
    pack(site.incoming / "1.tar.gz", pngs(site.pictures(5), "a"))
    assert site.run().n_taken == 12
    monkeypatch.setattr(
        "driftguard.images.sources.containers.on_disk",
        lambda file: opened.append(file.relative) or on_disk(file),
    )
    assert (site.run().n_taken, opened) == (0, [])
    pack(shard, pngs(site.pictures(3), "b"), mode="a")
    assert (site.run().n_taken, {*opened}) == (3, {"0.tar"})
    aged(shard)
    assert site.run().n_taken == 0
    pack(shard, pngs(site.pictures(5), "a"))  # other images under the same names
    assert site.run().n_taken == 5
    assert len(site.judged_names()) == 20


def test_a_monitor_waits_for_a_shard_and_outlives_a_bad_one(tmp_path, monkeypatch):
    site = Site(tmp_path)
    whole = pack(tmp_path / "a.tar", pngs(site.pictures(4))).read_bytes()
    write(site.incoming, {"a.tar": whole[: len(whole) // 2], "b.zip": b"PK\x03\x04"})
    assert ((outcome := site.run()).n_taken, outcome.n_skipped) == (0, 0)
    write(site.incoming, {"a.tar": whole})
    aged(site.incoming / "b.zip")
    monkeypatch.setattr(container, "MAX_MEMBERS", 5)
    pack(site.incoming / "c.tar", numbered(6))
    assert [((o := site.run()).n_taken, o.n_skipped) for _ in range(2)] == [(4, 2), (0, 0)]


def test_a_monitor_has_the_members_times(tmp_path):
    site = Site(tmp_path, capture_time=True)
    first, second, third = site.pictures(3)
    (exif := first.getexif())[306] = "2026:03:01 08:00:00"
    files = {"a.jpg": encoded(first, "JPEG", exif=exif), "b_20260301_090000.png": encoded(second)}
    pack(site.incoming / "a.tar", files | {"c.png": encoded(third)}, mtime=NOON.timestamp())
    site.run()
    times = [time[:13] for (time,) in site.sql("select time from images order by name")]
    assert times == ["2026-03-01 08", "2026-03-01 09", "2026-03-02 12"]
