"""Images on FTP, SFTP and web servers."""

import base64
import os
import pickle
import socket
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote

import fsspec
import numpy as np
import pandas as pd
import pytest

from driftguard import DriftguardError
from driftguard.images.finding import find_images
from driftguard.images.sources.files import list_image_files
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.source import CHANGED
from driftguard.storage.errors import NoSuchFile, StorageUnavailable
from driftguard.storage.files import read_bytes, write_atomically
from driftguard.storage.names import public_name
from tests.images.reading import AWKWARD_NAMES, flat, levels, write
from tests.monitored_site import NOON, Site
from tests.services import HOST, free_port, http_server
from tests.storage.servers import PASSWORD, ftp_server, sftp_server, web_server

SERVERS = {
    "ftp": ftp_server,
    "ftp without MLSD": partial(ftp_server, mlsd=False),
    "sftp": sftp_server,
    "http": web_server,
}
with_a_login = pytest.mark.parametrize("url", ["ftp", "sftp"], indirect=True)


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # for known_hosts
    (tmp_path / "incoming").mkdir()
    return tmp_path / "incoming"


@pytest.fixture(params=SERVERS)
def url(request, served):
    with SERVERS[request.param](served) as url:
        yield url


def refusal(location, kind=StorageUnavailable):
    with pytest.raises(kind) as raised:
        levels(location)
    shown = "".join(traceback.format_exception(raised.value, limit=0))
    assert "hun" not in shown
    assert "er2" not in shown
    return str(raised.value)


def test_a_folder_is_read_by_many_threads_at_once(served, url):
    files = {f"in/{n % 3}/{n}.png": flat(n) for n in range(60)}
    write(served, files | {"in/#recycle/a.png": flat(99), "in/.b.png": flat(99)})
    for source in (f"{url}/in", f"{url}/in/", f"{url}/in/*/*.png"):
        items = list(find_images(source))
        with ThreadPoolExecutor(32) as pool:
            assert sorted(pool.map(lambda item: item.read(), items)) == sorted(files.values())
    assert items[0].name == f"{public_name(url)}/in/0/0.png"
    assert "er2" not in repr(items)
    assert levels(pickle.loads(pickle.dumps(items[:1]))) == [0]


def test_files_have_their_own_times_and_any_names(served, url):
    names = [name for name in AWKWARD_NAMES if name == name.strip()]
    write(served, {f"run [2]/{name}": flat(level) for level, name in enumerate(names)})
    for file in served.rglob("*.png"):
        os.utime(file, (NOON.timestamp(),) * 2)
    assert sorted(levels(url)) == [*range(len(names))]
    for source in (url, f"{url}/run [2]/x1.png"):
        assert {file.modified for file in list_image_files(source)} == {NOON}


def test_tables_are_read_where_they_lie(served, url):
    padding = np.random.default_rng(0).bytes(6 * 2**20)  # more than one block
    frame = pd.DataFrame({"image": [flat(1), flat(2)], "other": [padding, b""]})
    write(served, {"lake/segment=a/0.parquet": frame.to_parquet(), "a.png": flat(3)})
    write(served, {"list.csv": b"path\na.png\ngone.png\n"})
    assert [(i.segment, i.read()) for i in find_images(f"{url}/lake")] == [
        ("a", flat(1)),
        ("a", flat(2)),
    ]
    assert levels(f"{url}/list.csv") == [3, "the file does not exist"]


def test_a_mistyped_folder_is_no_outage_and_an_empty_one_no_error(url):
    assert "Nothing is stored" in refusal(f"{url}/typo/", NoSuchFile)
    assert levels(f"{url}/") == []


def test_a_monitor_takes_each_file_once_at_its_own_time(served, url, monkeypatch):
    monkeypatch.setenv("SOURCE", f"{url}/")
    site = Site(served.parent, source="${SOURCE}", window=50)
    site.add(3, at=NOON)
    assert [site.run().n_taken for _ in range(2)] == [3, 0]
    assert {str(time)[:16] for (time,) in site.sql("SELECT time FROM images")} == {
        f"{NOON:%Y-%m-%d %H:%M}"
    }
    assert not any(b"er2#" in f.read_bytes() for f in site.state.rglob("*") if f.is_file())


@pytest.mark.parametrize("url", ["ftp", "http"], indirect=True)
def test_files_keep_the_versions_that_release_1_gave_them(served, url):
    write(served, {"a.png": flat(1)})
    by_size = f"0.0-{len(flat(1))}"
    versions = [next(list_image_files(f"{url}/{name}")).version for name in ("a.png", "*.png")]
    assert versions == [by_size, "0.0-0" if url.startswith("http") else by_size]


@with_a_login
def test_an_upload_that_ends_after_its_listing_counts_once(served, url):
    write(served, {"a.png": flat(1)[:20]})
    source = source_at(url)
    (listed,) = source.listing()
    write(served, {"a.png": flat(1)})
    assert levels([opened.item for opened in source.open([listed])]) == [CHANGED]
    assert source.reopen(listed).listed.key == next(source.listing()).key


@with_a_login
def test_files_are_written_whole_into_new_folders(served, url):
    for content in (b"old", b"new"):
        write_atomically(f"{url}/a/b/line.ref", content)
    assert read_bytes(f"{url}/a/b/line.ref") == b"new"
    assert [file.name for file in (served / "a/b").iterdir()] == ["line.ref"]


@with_a_login
def test_a_password_may_be_encoded_and_a_wrong_one_is_named(served, url):
    write(served, {"a.png": flat(1)})
    assert levels(url.replace(PASSWORD, quote(PASSWORD, safe=""))) == [1]
    wrong = url.replace("#x", "#wrong")
    for source in (wrong, [f"{wrong}/a.png"]):
        assert "login was refused" in refusal(source)


@pytest.mark.parametrize("scheme", ["ftp", "sftp", "http"])
def test_a_server_that_is_down_or_mute_is_no_mistyped_path(served, scheme, monkeypatch):
    def sources(port):
        url = f"{scheme}://me:{PASSWORD}@{HOST}:{port}"
        return f"{url}/in/", f"{url}/in/*.png", f"{url}/a.csv", [f"{url}/a.png"]

    for source in sources(free_port()):
        assert "Connection refused" in refusal(source)
    monkeypatch.setitem(fsspec.config.conf, scheme, {"timeout": 0.1})
    with socket.create_server((HOST, 0)) as mute:
        assert "did not answer in time" in refusal(sources(mute.getsockname()[1])[0])


def test_an_ftp_server_may_allow_one_connection_and_drop_it(served):
    write(served, {f"{n}.png": flat(n) for n in range(20)})
    with ftp_server(served, connections=1, idle_seconds=0.3) as url, ThreadPoolExecutor(8) as pool:
        items = list(find_images(url))
        time.sleep(0.5)
        assert [*pool.map(lambda item: item.read(), items)] == [*map(flat, range(20))]


@pytest.mark.parametrize("url", ["sftp"], indirect=True)
def test_a_host_key_that_has_changed_is_refused(served, url, monkeypatch):
    import asyncssh

    monkeypatch.setitem(fsspec.config.conf, "sftp", {"host_key_policy": "reject"})
    assert "not found in known_hosts" in refusal(url)
    monkeypatch.delitem(fsspec.config.conf, "sftp")
    key = asyncssh.generate_private_key("ssh-ed25519").export_public_key()
    write(served.parent, {".ssh/known_hosts": f"[{HOST}]:{url.rpartition(':')[2]} ".encode() + key})
    assert "host key" in refusal(url)


@pytest.mark.parametrize("url", ["sftp"], indirect=True)
def test_links_on_sftp_bring_nothing_twice(served, url):
    write(served, {"in/day/a.png": flat(1), "b.png": flat(2)})
    for link, target in {"latest": "day", "up": "..", "b.png": "../b.png", "c.png": "no"}.items():
        (served / "in" / link).symlink_to(target)
    assert levels(f"{url}/in") == [2, 1]


@pytest.mark.parametrize("status", [401, 403, 429, 500, 503])
def test_a_failing_web_server_is_no_mistyped_path(status):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

        do_HEAD = do_GET

    with http_server(Handler) as url:
        for path in ("in/", "in/*.png", "a.csv", "a.parquet"):
            message = refusal(f"{url}/{path}")
            assert f": {status} " in message
            assert ("credentials" in message) == (status in (401, 403))


def test_a_web_server_gets_the_password_as_it_was_meant():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):  # and no HEAD
            given = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
            self.send_response(200 if given == f"me:{PASSWORD}" else 401)
            self.end_headers()
            self.wfile.write(flat(5))

    with http_server(Handler) as url:
        for password in (PASSWORD, quote(PASSWORD, safe="")):
            assert levels([f"{url.replace('//', f'//me:{password}@')}/a@2x.png"]) == [5]


def test_a_file_that_its_server_does_not_date_arrives_now(served):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if self.path == "/" else "image/png")
            self.end_headers()
            self.wfile.write(b'<a href="a.png">' if self.path == "/" else path.read_bytes())

    with http_server(Handler) as url:
        site = Site(served.parent, source=f"{url}/", window=50)
        (path,) = site.add(1)
        assert [site.run().n_taken for _ in range(3)] == [1, 0, 0]
    assert str(site.sql("SELECT time FROM images")[0][0]).startswith(f"{datetime.now(UTC):%Y}")


@pytest.mark.parametrize(
    ("scheme", "package", "extra"),
    [("sftp", "paramiko", "sftp"), ("gs", "gcsfs", "gcs"), ("az", "adlfs", "azure")],
)
def test_a_missing_client_names_its_extra(monkeypatch, scheme, package, extra):
    if scheme in fsspec.registry:
        pytest.skip("its client is loaded already")
    monkeypatch.setitem(sys.modules, package, None)
    assert f"'{extra}' extra" in refusal(f"{scheme}://{HOST}/in", DriftguardError)
