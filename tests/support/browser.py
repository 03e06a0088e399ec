"""Headless Chromium from PATH, for the page's tests and its benchmark."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), "chromium")
WINDOW = {"width": 1500, "height": 900}

# So that the browser itself tries no connections.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browser_tab(**options):
    """Yield Playwright's page object for a new browser."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(CHROMIUM), args=_FLAGS)
        try:
            yield browser.new_page(viewport=WINDOW, **options)
        finally:
            browser.close()
