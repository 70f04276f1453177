import pytest
from playwright.sync_api import expect

from tests import cast
from tests.browser import sign_in
from tests.pages.saved import save


@pytest.fixture
def visit(live_server, page, reviewer):
    sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD)
    return lambda address: page.goto(live_server.url + address)


def test_parts_open_in_place_and_the_arrow_keys_step_through(visit, page, agent, run):
    rows = [{"id": f"T-{n}", "device": {"maker": {"name": f"Maker {n}"}}} for n in range(60)]
    step = save(agent, run, {"payments": rows}, label="Payments pulled")
    visit(f"/checkpoints/{step}/")

    page.locator("details.folded > summary").first.press("Enter")
    expect(page.get_by_text("Maker 0", exact=True)).to_be_visible()
    page.get_by_role("link", name="Show 10 more rows").press("Enter")
    expect(page.get_by_text("T-59", exact=True)).to_be_visible()
    expect(page.get_by_text("T-0", exact=True)).to_be_visible()

    page.keyboard.press("ArrowLeft")
    page.wait_for_url(f"**/checkpoints/{run.head_id}/")
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_have_text("Payments pulled")


def test_a_reviewer_compares_rolls_back_and_watches_the_job(visit, page, agent, run, reviewer):
    for number in range(2, 10):
        head = save(agent, run, {"step": number}, label=f"Check {number} made")
    reviewer.approve(agent.claim(run, "refund", summary="Refund her").review).expect(201)
    agent.report(agent.claim(run, "refund", summary="Refund her")).expect(200)
    visit(f"/checkpoints/{head}/compare/")

    page.locator(".picker > summary").first.click()
    page.get_by_label("Find a checkpoint").first.fill("check 2")
    page.get_by_role("link", name="Check 2 made").click()
    expect(page.get_by_text("2 became 9")).to_be_visible()

    page.locator(".picker > summary").first.click()
    page.get_by_role("link", name="Open checkpoint 2").click()
    page.get_by_role("link", name="Roll back to here").click()
    expect(page.get_by_text("Tick the last box above")).to_be_visible()
    page.get_by_label("“Refund her” stays done").check()
    page.get_by_role("textbox", name="Reason").fill("She called")
    expect(page.get_by_text("1 of 1 confirmed")).to_be_visible()
    page.get_by_role("button", name="Roll back to checkpoint 2").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()

    cast.do_jobs()

    expect(page.get_by_role("link", name="Open the resume review")).to_be_visible()
