import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from playwright.sync_api import sync_playwright

from driftguard import telemetry

telemetry.opt_out()


def _program(name):
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@pytest.fixture(scope="session")
def promtool():
    return _program("promtool")


@pytest.fixture(scope="module")  # no longer: while it runs, Playwright holds the event loop
def browser():
    executable = _program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error, a dialog or a request to another host."""
    problems = []

    def stop_outside_requests(route):
        problems.append(route.request.url)
        route.abort()

    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.route(
        lambda url: not url.startswith(("file:", "data:", "blob:", "http://127.0.0.1:")),
        stop_outside_requests,
    )
    yield page
    page.close()
    assert problems == []


@pytest.fixture(scope="session")
def evidently_ui(tmp_path_factory):
    """A stock server, which has never imported driftguard. Writing to it takes its secret."""
    folder = tmp_path_factory.mktemp("workspace")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    ui = SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{port}", secret="open-sesame")
    command = [Path(sys.executable).with_name("evidently"), "ui", "--host", "127.0.0.1"]
    server = subprocess.Popen(
        [*command, "--port", str(port), "--workspace", folder, "--secret", ui.secret],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + 120
        while not _answers(ui.url):
            assert server.poll() is None and time.monotonic() < deadline, "the UI did not start"
            time.sleep(0.2)
        yield ui
    finally:
        server.kill()
        server.wait()


def _answers(url):
    try:
        return requests.get(f"{url}/api/version", timeout=30).ok
    except requests.ConnectionError:
        return False
