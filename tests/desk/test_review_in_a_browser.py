"""What bears on an action is on the screen without scrolling or a click."""

import pytest

from tests import cast
from tests.airline import replay_airline
from tests.browser import sign_in
from tests.grounds.chats import says, user
from tests.pages.desk import address

pytestmark = pytest.mark.django_db(transaction=True)

WIDTH, HEIGHT = 1440, 900
BOOKING = ("Cabin", "Insurance", "Created at")


@pytest.fixture
def open_review(transactional_db, live_server, page, reviewer):
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD)
    return lambda review: page.goto(live_server.url + address(review))


def is_on_screen(element):
    box = element.bounding_box()
    return element.is_visible() and box["y"] + box["height"] <= HEIGHT


def test_the_facts_and_the_users_last_words_are_on_the_first_screen(open_review, page, agent):
    # The agent of record 41 never looked the user up.
    for number, facts, last_words in (
        # A booking has 17 rows of parameters.
        (0, ("Membership", "Email"), "please proceed with that booking"),
        (25, (*BOOKING, "Membership"), "eligible for a full refund, right?"),
        (37, (*BOOKING, "Membership"), "I don't have my reservation ID"),
        (41, BOOKING, "really appreciate your help with this!"),
    ):
        run = replay_airline(agent, number, stop_at=0, every_message=False)
        open_review(run.claims[0].review)

        for name in facts:
            fact = page.locator(f".record dt:text-is('{name}') + dd").first
            assert is_on_screen(fact), (number, name)
        assert is_on_screen(page.get_by_text(last_words)), number


def test_nothing_long_hides_the_reply_and_approve_comes_last_on_a_phone(
    open_review, page, agent, run
):
    long = "\n\n".join(["WIDE WORDS " * 12, "漢字" * 60, "Short."] * 30)
    agent.save(run, {"messages": user(long) + says(long) + user("No, stop.")})
    params = {f"account_{number}_id": f"AC-{number}000" for number in range(60)}
    open_review(agent.claim(run, "pay", **params).review)
    reply = page.get_by_text("No, stop.")

    assert is_on_screen(reply)
    page.set_viewport_size({"width": 390, "height": 800})
    approve = page.get_by_role("button", name="Approve and go")
    assert approve.bounding_box()["y"] > reply.bounding_box()["y"]


def test_a_double_click_that_ends_on_the_next_review_does_not_approve_it(open_review, page, agent):
    first, second = (agent.claim(agent.start(name), "pay").review for name in ("a-1", "a-2"))
    open_review(first)
    approve = page.get_by_role("button", name="Approve and go")
    with page.expect_navigation():
        approve.click()
    assert second.review_id in page.url
    page.evaluate("addEventListener('submit', (e) => { e.preventDefault(); window.sent = true })")

    approve.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("window.sent")

    approve.click()
    assert page.evaluate("window.sent")
