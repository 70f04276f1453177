"""Remake the pictures in docs/images from a fresh demo: `make screenshots`."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.browser import installed_chromium, sign_in
from tests.processes import Server, wait_until
from waypost.demo import PASSWORD
from waypost.demo.chats import WRONG_CHAT

IMAGES = Path(__file__).parent / "images"
WIDTH = 1440


def shoot(page: Page, name: str, height: int) -> None:
    page.wait_for_load_state()
    page.mouse.move(0, 0)
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.screenshot(path=IMAGES / f"{name}.png")


def follow(page: Page, words: str) -> None:
    with page.expect_navigation() as navigation:
        page.get_by_role("link", name=words).first.click()
    assert navigation.value.ok, f"“{words}” led to an error page"


def first(page: Page, url: str) -> dict[str, str]:
    """The first result of a list in the API."""
    result: dict[str, str] = page.request.get(url).json()["results"][0]
    return result


def is_sealed_and_verified(page: Page) -> bool:
    page.wait_for_timeout(1000)
    page.reload()
    return all(words in page.inner_text("main") for words in ("entries sealed", "is whole"))


def tour(page: Page, url: str) -> None:
    sign_in(page, url, "reviewer-1", PASSWORD)
    page.goto(f"{url}/log/?tenant=retail")
    wait_until(lambda: is_sealed_and_verified(page), "the first seal and verification", 180)

    follow(page, "Queue")
    shoot(page, "queue", 720)
    chat = first(page, f"{url}/api/v1/runs?run={WRONG_CHAT}")
    page.goto(first(page, f"{url}/api/v1/reviews?run_id={chat['run_id']}")["url"])
    shoot(page, "review", 900)
    page.goto(first(page, f"{url}/api/v1/runs?run=chat-6977")["url"])
    shoot(page, "chat", 900)
    page.goto(f"{url}/runs/?q=FR-61507")
    follow(page, "alert-61507")
    shoot(page, "run", 1560)
    follow(page, "Compare 4 and 7")
    shoot(page, "compare", 900)
    page.goto(f"{url}/oversight/replays/?tenant=retail")
    follow(page, "fraud-triage")
    shoot(page, "replay", 900)


def main() -> None:
    chromium = installed_chromium() or sys.exit("This needs Chromium, and none is on PATH.")
    with tempfile.TemporaryDirectory() as folder, closing(Server(Path(folder))) as server:
        server.environment["WAYPOST_DEMO_DIR"] = str(Path(folder) / "demo")
        server.start("--demo")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
            tour(browser.new_page(viewport={"width": WIDTH, "height": 900}), server.url)


if __name__ == "__main__":
    main()
