import pytest
from playwright.sync_api import expect, sync_playwright

from tests.reporting.stock_ui import stock_ui

PATIENCE_MS = 180_000  # Evidently's pages are slow to draw on a busy machine
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def promtool(required_program):
    return required_program("promtool")


@pytest.fixture(scope="module")  # no longer: while it runs, Playwright holds the event loop
def browser(required_program):
    executable = required_program("chromium")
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
    page.set_default_timeout(PATIENCE_MS)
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


@pytest.fixture
def show(page, tmp_path):
    def show(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return show


@pytest.fixture(scope="session")
def evidently_ui(tmp_path_factory):
    with stock_ui(tmp_path_factory.mktemp("workspace")) as ui:
        yield ui
