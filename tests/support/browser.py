"""Headless Chromium, on pages that are files."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show_page(browser):
    """Opens a file offline, and checks that it asks for nothing else and reports no error."""
    context, happened = browser.new_context(offline=True), []

    def show(file, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url == file.as_uri() or happened.append(request.url))
        for event in ("console", "dialog", "pageerror"):
            page.on(event, lambda what: happened.append(what))
        page.goto(file.as_uri())
        return page

    yield show
    context.close()
    assert happened == []
