"""The console in Chromium. `page` fails on a console error, a dialog or an outside request."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.console.served import ODD


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def pictures_show(page):
    page.wait_for_load_state("networkidle")
    return page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )


@pytest.mark.parametrize("width", [1280, 360])
def test_from_the_fleet_to_the_report_and_back(page, client, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(str(client.base_url))
    assert fits(page) and pictures_show(page)
    page.get_by_role("link", name=ODD).click()
    expect(page.locator("h1")).to_have_text("The images are blurred")
    assert fits(page) and pictures_show(page)
    page.get_by_role("link", name="Open the report").click()
    expect(page.locator("h1")).to_have_text("The images are blurred")
    page.get_by_role("link", name="Earlier").click()
    expect(page.locator("h1")).to_have_text("The images look like the reference")
    assert fits(page)
    page.locator("nav.top").get_by_role("link", name=ODD).click()
    expect(page.locator("h1")).to_have_text(ODD)
    assert fits(page) and pictures_show(page)
    page.locator(".chart a.drift").click()
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("h1")).to_contain_text("needs attention")


def tab_to(page, words):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip() == words:
            return
    raise AssertionError(f"the keyboard does not reach {words!r}")


def test_by_keyboard_alone(page, client):
    page.goto(str(client.base_url))
    for words, then in (
        (ODD, "If nothing is wrong"),
        ("Acknowledge", "What people did"),
        ("Mark as a false alarm", "records the mistake"),
        ("Close as a false alarm", "Keep it from coming back"),
    ):
        tab_to(page, words)
        page.keyboard.press("Enter")
        expect(page.get_by_text(then)).to_be_visible()


@contextmanager
def proxy(client, prefix):
    """It strips the prefix and rewrites Host, as nginx does by default, and tells of neither."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            path = self.path.removeprefix(prefix) if self.path.startswith(prefix) else "/outside"
            answer = client.request(self.command, path, content=body, headers=headers)
            self.send_response(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.content)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        server.shutdown()


def test_behind_a_proxy_under_a_prefix(page, client):
    with proxy(client, "/ops/drift") as url:
        page.goto(url)
        page.get_by_role("link", name=ODD).click()
        assert pictures_show(page)
        page.get_by_role("button", name="Snooze").click()
        expect(page.get_by_role("status")).to_contain_text("Snoozed until")
        page.locator("nav.top").get_by_role("link", name=ODD).click()
        page.get_by_role("button", name="End the snooze").click()
        expect(page.get_by_role("status")).to_contain_text("Ended")
        page.get_by_role("link", name="Fleet").click()
        expect(page).to_have_url(url)
