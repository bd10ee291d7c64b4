"""Images and whole files at URLs: what fails says why, and shows no secret."""

import os
import subprocess
import sys
import traceback
import zipfile
from http.server import BaseHTTPRequestHandler

import fsspec
import pytest

from driftguard import DriftguardError
from driftguard.images.finding import find_images
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.files import read_bytes, write_atomically
from driftguard.storage.names import public_name
from tests.images.reading import AWKWARD_NAMES, flat, levels
from tests.services import http_server

SECRET = "hunter2"
USES = {
    "list": lambda url: levels(url),
    "image": lambda url: levels([f"{url}/a.png"]),
    "table": lambda url: levels(f"{url}/a.csv"),
    "read": lambda url: read_bytes(f"{url}/a.png"),
    "write": lambda url: write_atomically(f"{url}/a.png", b"new"),
}


def refusal(action, location, kind=DriftguardError):
    with pytest.raises(kind) as raised:
        action(location)
    assert SECRET not in "".join(traceback.format_exception(raised.value, limit=0))
    return str(raised.value)


@pytest.fixture(scope="module")
def web():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            """/STATUS/anything"""
            self.send_response(int(self.path.split("/")[1]))
            if "unsized" not in self.path:
                self.send_header("Content-Length", str(len(flat(9))))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(flat(9))

        do_HEAD = do_GET

    with http_server(Handler) as url:
        yield url


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("sftp://me:hunter2@host/a.png", "sftp://host/a.png"),
        ("ftp://me:hun/ter@2@host:21/a.png", "ftp://host:21/a.png"),
        ("https://hunter2@host/a.png", "https://host/a.png"),
        ("https://host/a.png?X-Amz-Signature=hunter2", "https://host/a.png"),
        ("zip://a.png::ftp://me:hunter2@host/a.zip", "zip://a.png::ftp://host/a.zip"),
        ("http://host:9000/a@2x.png", "http://host:9000/a@2x.png"),
        ("s3://bucket/12:30/a@2x?.png", "s3://bucket/12:30/a@2x?.png"),
    ],
)
def test_a_public_name_loses_secrets_and_nothing_else(location, shown):
    assert public_name(location) == shown


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_stop_the_work_and_skip_nothing(minio, monkeypatch, variable):
    minio.put("in/a.png", flat(1))
    monkeypatch.setenv(variable, SECRET)
    for use in USES.values():
        message = refusal(use, f"{minio.url}/in", StorageUnavailable)
        assert f"{minio.url}/in" in message
        assert "Check the credentials" in message


def test_absent_credentials_are_named(minio, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for use in USES.values():
        assert "credentials" in refusal(use, f"{minio.url}/in", StorageUnavailable)


@pytest.mark.parametrize("use", USES)
def test_an_unusable_url_is_refused_with_the_cause(use):
    assert "AWS_ACCESS_KEY_ID" in refusal(USES[use], f"s3://key:{SECRET}@bucket")
    assert "nonsense" in refusal(USES[use], f"nonsense://me:{SECRET}@place")


def test_without_s3fs_the_extra_is_named(minio):
    program = f"""
import sys
sys.modules["s3fs"] = None
from driftguard import DriftguardError
from driftguard.storage import files
from driftguard.images.finding import find_images
for use in (find_images, files.read_bytes, lambda url: files.write_atomically(url, b"")):
    try:
        use("{minio.url}/a")
    except DriftguardError as error:
        print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.count("'s3' extra") == 3


def test_a_listed_file_costs_one_request(minio):
    minio.put("a.png", flat(9))
    (item,) = find_images(minio.url)
    calls = []
    events = item.read.place.filesystem.s3.meta.events
    events.register("before-call.s3", lambda model, **_: calls.append(model.name))
    assert (item.read(), calls) == (flat(9), ["GetObject"])


def test_a_missing_bucket_is_named(minio):
    assert "s3://no-such-bucket" in refusal(levels, "s3://no-such-bucket/images")
    assert "bucket does not exist" in refusal(USES["write"], "s3://no-such-bucket")


def test_over_http_a_bad_file_is_skipped(web):
    paths = ["200/a.png", "200/unsized.png", "404/a.png", "403/a.png"]
    urls = [f"{web}/{path}?signature={SECRET}" for path in paths]
    assert levels(urls) == [9, 9, "the file does not exist", "the server refused the file"]
    assert [item.name for item in find_images(urls)] == [f"{web}/{path}" for path in paths]
    assert SECRET not in repr(list(find_images(urls)))


@pytest.mark.parametrize("status", ["401", "503"])
def test_over_http_a_failing_server_stops_the_work(web, status):
    url = f"{web}/{status}/a.png?signature={SECRET}".replace("//", f"//me:{SECRET}@")
    for action in (read_bytes, lambda url: levels([url])):
        assert f"a.png: {status}" in refusal(action, url, StorageUnavailable)


def test_other_filesystems_work_through_fsspec(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("images/a.png", flat(1))
        archive.writestr("images/more/b.png", flat(2))
    assert levels(f"zip://images::{tmp_path}/a.zip") == [1, 2]

    fsspec.filesystem("memory").pipe({f"{tmp_path}/a.png": flat(3), f"{tmp_path}//b.png": flat(4)})
    assert sorted(levels(f"memory://{tmp_path}")) == [3, 4]


def test_whole_files_are_written_and_read_under_any_name(tmp_path, minio):
    for root in (tmp_path, minio.url):
        for name in AWKWARD_NAMES:
            write_atomically(f"{root}/new folder/{name}", name.encode())
        for name in AWKWARD_NAMES:
            assert read_bytes(f"{root}/new folder/{name}") == name.encode()
        assert "does not exist" in refusal(read_bytes, f"{root}/gone", FileNotFoundError)
    assert "is a folder" in refusal(read_bytes, tmp_path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.ref"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    message = refusal(lambda path: write_atomically(path, b"new"), path)
    assert message == f"Cannot write {path}: No space left on device"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
