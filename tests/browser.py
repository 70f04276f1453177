"""pytest-playwright's fixtures, on the Chromium that is installed on the machine."""

import os
import shutil
import threading

import pytest
from django.db import connections
from playwright.sync_api import expect

from tests.processes import PASSWORD

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PATIENCE_MILLISECONDS = 30_000

expect.set_options(timeout=PATIENCE_MILLISECONDS)


def pytest_configure():
    # Playwright's sync API leaves an event loop marked as running in the main thread, and Django
    # would take that for async code: it would refuse every query, and lose sight of the thread's
    # open connection.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    connections._connections = threading.local()


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if chromium is None:
        pytest.skip("Browser tests need Chromium, and none is on PATH.")
    return {**browser_type_launch_args, "executable_path": chromium, "args": ["--disable-quic"]}


def sign_in(page, url, username, password=PASSWORD):
    """Sign in through the form of the server at `url`."""
    page.goto(f"{url}/accounts/login/")
    page.locator("[name=login]").fill(username)
    page.locator("[name=password]").fill(password)
    page.locator("[name=password]").press("Enter")
    page.wait_for_url(lambda address: "/accounts/login" not in address)
    return page
