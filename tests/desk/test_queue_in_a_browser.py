import pytest
from playwright.sync_api import expect

from tests import cast
from tests.browser import sign_in

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def desk(transactional_db, live_server, page, reviewer):
    return lambda: sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD)


def refresh(page):
    with page.expect_response(lambda answer: answer.request.headers.get("x-poll") == "1"):
        page.evaluate("htmx.trigger('#queue-poll', 'refresh')")


def test_reviews_are_cleared_by_keyboard(desk, agent, run):
    first, second = (agent.claim(run, name).review for name in ("block_card", "send_sms"))
    page = desk()
    page.wait_for_load_state()

    for key in ("j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Block card")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Approve and go")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Send SMS")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("r")
    page.keyboard.type("a quiet reject")
    page.get_by_role("button", name="Reject").press("Enter")

    expect(page.get_by_text("The queue is clear")).to_be_visible()
    assert agent.review(first).status == "approved"
    assert agent.review(second).decisions[0].reason == "a quiet reject"


def test_a_refresh_moves_nothing(desk, agent, run, colleague):
    page = desk()
    page.wait_for_load_state()
    settled = agent.claim(run, "block_card").review
    refresh(page)
    expect(page.get_by_role("link", name="Block card")).to_be_visible()
    agent.claim(run, "send_sms")
    page.reload()
    watched = page.get_by_role("link", name="Send SMS")
    watched.focus()
    before = watched.bounding_box()

    colleague.approve(settled)
    agent.claim(run, "refund")
    refresh(page)

    expect(page.get_by_text("No longer here")).to_be_visible()
    expect(page.get_by_role("link", name="Show 1 new item")).to_be_visible()
    expect(watched).to_be_focused()
    assert watched.bounding_box() == before
    page.keyboard.press("n")
    expect(page.get_by_role("link", name="Refund")).to_be_visible()


@pytest.mark.parametrize("with_script", [True, False])
def test_a_double_click_on_approve_is_one_decision(
    transactional_db, live_server, new_context, reviewer, agent, with_script
):
    first, second = (agent.claim(agent.start(name), name).review for name in ("pay", "refund"))
    page = new_context(java_script_enabled=with_script).new_page()
    sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD)
    # Animations stand still, so the second click comes at once however slow the machine is.
    animations = page.context.new_cdp_session(page)
    page.goto(f"{live_server.url}/reviews/{first.review_id}/")
    approve = page.get_by_role("button", name="Approve and go")
    animations.send("Animation.enable")
    animations.send("Animation.setPlaybackRate", {"playbackRate": 0})

    approve.press("Enter")
    expect(page.get_by_role("heading", name="Refund")).to_be_visible()
    box = approve.bounding_box()
    page.mouse.click(box["x"] + 20, box["y"] + 10, click_count=2)
    page.goto(live_server.url)

    assert [agent.review(each).status for each in (first, second)] == ["approved", "pending"]
