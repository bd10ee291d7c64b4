import base64
import hashlib
import itertools
import logging
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote

import av
import pytest

from driftguard import DriftguardError, read_video
from driftguard.images.cameras import addresses, rtsp
from driftguard.images.cameras.addresses import Address
from driftguard.monitoring.run import run_monitor
from tests.containers.making import counting, number_in
from tests.images.reading import encoded, levels
from tests.monitored_site import HOUR, NOON, Site
from tests.pictures import scenes
from tests.services import HOST, free_port, http_server, required_program, running

SECRET = "hunter2"
PASSWORD = f"{SECRET}@#(1"
PICTURES = [encoded(image, "JPEG") for image in scenes(12, seed=0)]


@pytest.fixture(autouse=True)
def _password_and_short_lead(monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    monkeypatch.setattr(rtsp, "MAX_LEAD_SECONDS", 0.2)


def assert_secret_kept(site, *texts):
    assert SECRET not in repr(texts)
    files = [path for path in site.state.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


class WebCamera(BaseHTTPRequestHandler):
    shots = itertools.cycle(PICTURES)

    def do_GET(self):
        kind = self.path[1:].partition("?")[0].partition("/")[0]
        if kind in ("basic", "digest") and not getattr(self, f"_passes_{kind}")():
            challenge = f'{kind.title()} realm="camera", nonce="1"'
            return self._send(401, b"", {"WWW-Authenticate": challenge})
        if kind == "busy":
            return self._send(503, b"")
        if kind == "page":
            return self._send(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
        if kind not in ("mjpeg", "trickle"):
            return self._send(200, b"torn" if kind == "torn" else next(self.shots))
        self._send(200, b"", {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        with suppress(OSError):
            while True:
                part = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + PICTURES[0] + b"\r\n"
                self.wfile.write(part if kind == "mjpeg" else b".")
                time.sleep(0.02)
        return None

    def _passes_basic(self):
        login = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        return self.headers["Authorization"] == f"Basic {login}"

    def _passes_digest(self):
        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        given = re.search(r'response="(\w+)"', self.headers["Authorization"] or "")
        expected = md5(f"{md5(f'admin:camera:{PASSWORD}')}:1:{md5(f'GET:{self.path}')}")
        return given and given[1] == expected

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def web():
    with http_server(WebCamera) as url:
        yield url.removeprefix("http://")


@pytest.mark.parametrize("path", ["basic/snap.jpg", f"digest/snapshot.cgi?pwd={SECRET}"])
def test_a_snapshot_is_taken_in_every_pass(tmp_path, web, path, caplog):
    caplog.set_level(logging.DEBUG, "httpx")
    source = f"http://admin:${{CAMERA_PASSWORD}}@{web}/{path}"
    site = Site(tmp_path, source=source, window=5, frames_per_pass=2, frame_rate=50)
    outcomes = [site.run() for _ in range(3)]
    assert [outcome.n_taken for outcome in outcomes] == [2, 2, 2]
    assert len(set(site.judged_names())) == 5
    assert site.run(backfill=(NOON, datetime.now(UTC) + HOUR)).n_taken == 0
    assert_secret_kept(site, outcomes, caplog.text)


def test_a_motion_jpeg_stream_gives_a_picture(web):
    pictures = read_video(f"http://{web}/mjpeg", 50, frames=2)
    assert [item.read() for item in pictures] == [PICTURES[0]] * 2


def test_a_wrong_password_fails_the_pass_and_a_torn_picture_is_skipped(tmp_path, web):
    site = Site(tmp_path, source=f"http://admin:{SECRET}@{web}/digest")
    assert "refuses the user name or the password" in run_monitor(site.config, "line").error
    site.configure(source=f"http://{web}/torn")
    assert site.run().n_skipped == 1
    assert_secret_kept(site)


def test_a_sign_in_page_is_no_picture_and_shows_no_password_of_the_path(tmp_path, web):
    site = Site(tmp_path, source=f"http://{web}/page/user=admin&password={SECRET}")
    outcome = site.run()
    assert (outcome.n_unsettled, "a web page" in outcome.warnings[0]) == (0, True)
    assert_secret_kept(site, outcome)


@contextmanager
def mute_server():
    with socket.create_server((HOST, 0)) as listener:
        yield f"{HOST}:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    "source",
    [
        "http://admin:{secret}@{closed}/snap.jpg",
        "http://{web}/busy?password={secret}",
        "http://{web}/page",
        "http://{web}/trickle",
        "http://{mute}/snap.jpg",
        "rtsp://admin:{secret}@{closed}/stream",
        "rtsp://{mute}/user=admin&password={secret}&channel=1.sdp",
    ],
)
def test_a_dead_camera_is_silence_and_holds_no_pass_up(tmp_path, web, webhook, source, monkeypatch):
    monkeypatch.setattr(addresses, "SECONDS_TO_ANSWER", 0.2)
    monkeypatch.setattr(addresses, "SECONDS_PER_PICTURE", 0.5)
    with mute_server() as mute:
        source = source.format(web=web, mute=mute, closed=f"{HOST}:{free_port()}", secret=SECRET)
        site = Site(tmp_path, source=source, silence="1h", alerts=[webhook.url])
        outcomes = [site.run(datetime.now(UTC) + hours * HOUR) for hours in (0, 2)]
    assert "gives no picture" in outcomes[0].warnings[0]
    assert site.sql("select kind from incidents") == [("silence",)]
    assert_secret_kept(site, outcomes, webhook.posts)


@pytest.mark.parametrize(
    ("url", "name", "login"),
    [
        ("rtsp://a:p/w#r?d@cam:554/1?token=x", "rtsp://cam:554/1", ("a", "p/w#r?d")),
        ("rtsp://a:p%40ss@w@cam/1", "rtsp://cam/1", ("a", "p@ss@w")),
        ("rtsp://a:1234@[::1]:554/1", "rtsp://[::1]:554/1", ("a", "1234")),
        ("http://cam:80/a@2x.jpg", "http://cam:80/a@2x.jpg", None),
    ],
)
def test_an_address_is_parted_from_its_secrets(url, name, login):
    assert (Address.of(url).name, Address.of(url).login) == (name, login)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    """HOST:PORT of an RTSP server, whose path /live shows numbered frames."""
    folder, host = tmp_path_factory.mktemp("rtsp"), f"{HOST}:{free_port()}"
    (folder / "mediamtx.yml").write_text(
        f"rtspAddress: {host}\nrtspTransports: [tcp]\nrtspAuthMethods: [digest]\n"
        "rtmp: no\nhls: no\nwebrtc: no\nsrt: no\npaths: {all_others: }\nauthInternalUsers:\n"
        f"- {{user: admin, pass: '{PASSWORD}', permissions: [action: read, action: publish]}}\n"
    )
    done, began = threading.Event(), threading.Event()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, int(host.split(":")[1]))) == 0

    def publish():
        url = f"rtsp://admin:{quote(PASSWORD)}@{host}/live"
        with av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as server:
            options = {"tune": "zerolatency", "g": "10"}
            video = server.add_stream("libx264", 50, options, width=64, height=48)
            for frame in itertools.cycle(counting(256)):
                server.mux(video.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
                began.set()
                if done.wait(0.02):
                    return

    with running([required_program("mediamtx")], listens, cwd=folder):
        (publisher := threading.Thread(target=publish)).start()
        assert began.wait(30)
        yield host
        done.set()
        publisher.join()


def test_an_rtsp_stream_is_sampled_in_every_pass(tmp_path, stream, caplog, capfd):
    caplog.set_level(logging.INFO)
    source = f"rtsp://admin:${{CAMERA_PASSWORD}}@{stream}/live"
    site = Site(tmp_path, source=source, window=5, frames_per_pass=3, frame_rate=10)
    outcomes = [site.run() for _ in range(2)]
    assert [outcome.n_taken for outcome in outcomes] == [3, 3]
    assert all(name.startswith(f"rtsp://{stream}/live#") for name in site.judged_names())
    assert_secret_kept(site, outcomes, caplog.text, capfd.readouterr())


def test_an_rtsp_stream_serves_as_a_batch(stream):
    frames = read_video(f"rtsp://admin:{PASSWORD}@{stream}/live", 10, frames=5)
    numbers = [number_in(item.read()) for item in frames]
    assert len(numbers) == 5
    assert all(2 <= (b - a) % 256 <= 11 for a, b in itertools.pairwise(numbers))
    with pytest.raises(DriftguardError, match="refuses the user name or the password"):
        levels(f"rtsp://admin:wrong@{stream}/live")
    with pytest.raises(DriftguardError, match="gives no picture"):
        levels(f"rtsp://admin:{PASSWORD}@{stream}/other")
