"""pytest-playwright's fixtures, on the Chromium that is installed on the machine."""

import os
import shutil
import threading

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.db import connections
from playwright.sync_api import expect

from tests.processes import PASSWORD

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
TIMEOUT_MILLISECONDS = 30_000

_EVERY_RULE = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
# What another colour scheme or another width can change.
_RULES_OF_LOOKS = [
    "color-contrast",
    "link-in-text-block",
    "scrollable-region-focusable",
    "target-size",
]
_VIOLATIONS = """async (runOnly) => {
  const found = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
  return found.violations.map(({ id, nodes: [at] }) => `${id}: ${at.html} ${at.failureSummary}`);
}"""

expect.set_options(timeout=TIMEOUT_MILLISECONDS)


def pytest_configure():
    # Playwright's sync API leaves an event loop marked as running in the main thread, and Django
    # would take that for async code: it would refuse every query, and lose sight of the thread's
    # open connection.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    connections._connections = threading.local()


def installed_chromium():
    return next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = installed_chromium()
    if chromium is None:
        pytest.skip("Browser tests need Chromium, and none is on PATH.")
    return {
        **browser_type_launch_args,
        "executable_path": chromium,
        "args": ["--disable-gpu", "--disable-quic"],
    }


def sign_in(page, url, username, password=PASSWORD):
    """Sign in through the form of the server at `url`."""
    page.goto(f"{url}/accounts/login/")
    page.locator("[name=login]").fill(username)
    page.locator("[name=password]").fill(password)
    page.locator("[name=password]").press("Enter")
    page.wait_for_url(lambda address: "/accounts/login" not in address)
    return page


def watch_for_trouble(page, url):
    """A list that gathers script errors, CSP errors and requests to anywhere but `url`."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda said: "Content Security" in said.text and trouble.append(said.text))
    page.on("request", lambda asked: asked.url.startswith(f"{url}/") or trouble.append(asked.url))
    return trouble


def faults_of_access(page):
    """What axe finds, narrow and dark, then wide and light, and whether the page overflows."""
    page.evaluate(AXE_SCRIPT)
    for scheme, width, rules in (("dark", 390, _RULES_OF_LOOKS), ("light", 1360, _EVERY_RULE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        yield from (f"{scheme}, {fault}" for fault in page.evaluate(_VIOLATIONS, rules))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield f"wider than {width} px"
