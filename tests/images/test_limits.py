"""Input far past each limit, in a process that has too little memory and time to take it in."""

import os
import subprocess
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.images.reading import encoded, pixels, raw_png, why_skipped, write
from tests.services import http_server

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (512 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from driftguard import DriftguardError
from tests.images.reading import levels
try:
    print(*levels(sys.argv[1:]) if len(sys.argv) > 2 else levels(sys.argv[1]), sep="\\n")
except DriftguardError as error:
    print(error)
"""
TOO_LARGE = "the file is larger than the limit of 256 MiB"


@pytest.fixture
def under_caps(pytestconfig):
    def run(*source):
        return subprocess.check_output(
            [sys.executable, "-c", CAPPED, *source],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            text=True,
        ).splitlines()

    return run


def sparse_file(path, start):
    path.write_bytes(start)
    os.truncate(path, 8 * 2**30)
    return path


def test_too_many_pixels(tmp_path, under_caps):
    # The first is below the size at which Pillow itself refuses.
    write(tmp_path, {f"{side}.png": raw_png(side, side, 8, 6, b"") for side in (13_000, 60_000)})
    tifffile.imwrite(tmp_path / "float.tif", np.zeros((8, 8)))
    with tifffile.TiffFile(tmp_path / "float.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(30_000)
    reasons = under_caps(tmp_path)
    assert ["80,000,000 pixels that max_pixels" in reason for reason in reasons] == [True] * 3


@pytest.mark.parametrize("content", [Image.new("L", (20, 10)), np.zeros((10, 20), np.uint8)])
def test_the_pixel_limit_is_settable_and_exact(content):
    for form in (content, encoded(Image.fromarray(np.asarray(content)))):
        assert pixels(form, max_pixels=200).shape == (10, 20)
        assert "20x10" in why_skipped(form, max_pixels=199)


def test_too_large_a_file(tmp_path, under_caps):
    sparse_file(tmp_path / "a.png", raw_png(1, 1, 8, 0, b"\0\0"))
    assert under_caps(tmp_path) == [TOO_LARGE]


def test_too_large_a_download(under_caps):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            if self.path == "/sized.png":
                self.send_header("Content-Length", str(2**30))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            with suppress(ConnectionError):
                for _ in range(1024):
                    self.wfile.write(bytes(2**20))

    with http_server(Handler) as url:
        assert under_caps(f"{url}/sized.png", f"{url}/stream.png") == [TOO_LARGE] * 2


def test_too_long_a_line_in_a_csv(tmp_path, under_caps):
    (message,) = under_caps(sparse_file(tmp_path / "a.csv", b"path\n"))
    assert "a line of over 1,048,576 characters" in message


def test_too_long_a_cell_in_a_csv(tmp_path, under_caps):
    (tmp_path / "a.csv").write_text('path\n"' + "a.png\n" * 100_000)
    (message,) = under_caps(tmp_path / "a.csv")
    assert "line 2" in message
    assert "131072" in message
