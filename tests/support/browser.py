"""Real Chromium for tests of the pages. Import both `chromium` and `page` into a test module."""

import shutil
from urllib.parse import urlsplit

import pytest

# The full browser draws a window and its toolbar for each page, even headless, at several times the cost.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


# Not for the whole session: while Playwright runs, its event loop is this thread's running loop.
@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if program is None:
        pytest.skip(f"no browser on PATH (looked for {', '.join(_NAMES)})")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A fresh page. The test fails if it logs an error or reaches beyond this machine.

    A test that provokes an error checks it in `page.faults`, and clears that list.
    """
    context = chromium.new_context(viewport={"width": 1360, "height": 860})
    context.set_default_timeout(20_000)
    page = context.new_page()
    page.faults = faults = []

    def refuse(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    context.route(_is_remote, refuse)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    yield page
    context.close()
    assert not faults, faults


def _is_remote(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob") and parts.hostname not in ("127.0.0.1", "localhost")
