"""Debian's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from bench.vscode import CHROMIUM_FLAGS
from tests.editors.tools import program


@contextmanager
def chromium():
    """Open one for each test, since Playwright's event loop must be gone before an async test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=CHROMIUM_FLAGS
        )
        yield browser
        browser.close()
