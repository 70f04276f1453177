"""The scripts that keep typed text across pages and refreshes, and warn before the idle timeout."""

import pytest
from playwright.sync_api import expect

from tests import cast
from tests.browser import faults_of_access, sign_in, watch_for_trouble
from tests.pages.desk import address
from waypost.settings import IDLE_MINUTES

pytestmark = pytest.mark.django_db(transaction=True)

REASON = "Spoke to Ms Lindqvist"


def test_text_outlives_links_other_forms_and_a_pages_own_refresh(
    live_server, page, tenant, agent, run, colleague
):
    revealer, site = cast.Person(tenant, "revealer-1", "reviewer", "reveal"), live_server.url
    for step in (2, 3):
        agent.save(run, {"step": step}).expect(201)
    trouble, reason = watch_for_trouble(page, site), page.locator("textarea[name=reason]")
    sign_in(page, site, "revealer-1", cast.PASSWORD)

    page.goto(f"{site}/runs/{run.run_id}/rollback/?to={revealer.checkpoint(run, 2).checkpoint_id}")
    expect(page.get_by_text("Times are in UTC.")).to_be_visible()
    reason.fill(REASON)
    page.locator(".choices a").last.click()
    expect(page.get_by_role("heading", name="Roll back to checkpoint 1")).to_be_visible()
    expect(reason).to_have_value(REASON)
    reason.fill(f"{REASON} twice")
    page.get_by_role("link", name="Reveal with a reason").click()
    expect(page.get_by_role("heading", name="Reveal masked values")).to_be_visible()
    reason.fill("To check the card")
    page.get_by_role("button", name="Reveal").click()
    expect(reason).to_have_value(f"{REASON} twice")
    assert list(faults_of_access(page)) == []
    page.get_by_role("button", name="Discard").click()
    expect(reason).to_have_value("")

    page.goto(f"{site}/erasures/new/")
    expect(page.get_by_text("Times are in")).to_be_hidden()
    page.locator("[name=scope]").select_option("user_id")
    page.locator("input#id_reference").fill("u-71")
    page.get_by_role("button", name="Preview").click()
    reason.fill(REASON)
    page.locator("input#id_reference").fill("u-17")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("1 run would be erased")).to_be_visible()
    expect(reason).to_have_value(REASON)
    page.get_by_role("button", name="Ask for the erasure").click()

    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
    job = colleague.get(f"jobs/{page.url.split('/')[-2]}").expect(200)
    colleague.approve_job(job).expect(200)
    page.reload()
    reason.fill("Wrong customer")
    colleague.client.post(f"/jobs/{job.job_id}/", {"answer": "cancel"})
    expect(page.get_by_text("This page could not be updated.")).to_be_visible()
    expect(reason).to_have_value("Wrong customer")
    page.get_by_role("link", name="Reload it").click()
    expect(page.get_by_text("Wrong customer")).to_be_visible()

    assert "Not sent" not in page.request.get(f"{site}/erasures/new/").text()
    in_storage = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert "Lindqvist" not in in_storage
    assert trouble == []


def test_the_idle_timeout_warns_first_and_the_text_outlives_it(
    live_server, page, reviewer, agent, run, settings, later
):
    settings.IDLE_MINUTES, site = IDLE_MINUTES, live_server.url
    review = agent.claim(run, "refund", amount=100).review
    trouble, warning = watch_for_trouble(page, site), page.get_by_role("alertdialog")
    reason = page.locator("textarea[name=reason]")
    page.clock.install()
    sign_in(page, site, "reviewer-1", cast.PASSWORD).goto(site + address(review))
    reason.fill(REASON)

    def wait(minutes):
        """Returns the seconds that are left, as the page was told when it asked."""
        later(minutes=minutes)
        with page.expect_response("**/accounts/session/") as asked:
            page.clock.fast_forward(int(minutes * 60_000))
        return asked.value.json()["seconds_left"]

    def work_in_another_tab():
        assert page.request.get(f"{site}/accounts/profile/").ok

    later(minutes=10)
    work_in_another_tab()
    page.clock.fast_forward(10 * 60_000)
    assert wait(3.5) > 600
    expect(warning).to_be_hidden()

    wait(9.6)
    expect(warning).to_contain_text("You will be signed out within 2 minutes")
    expect(warning.get_by_role("button", name="Stay signed in")).to_be_focused()
    assert list(faults_of_access(page)) == []
    page.keyboard.press("Enter")
    expect(warning).to_be_hidden()
    expect(reason).to_be_focused()

    wait(13.1)
    expect(warning).to_be_visible()
    work_in_another_tab()
    wait(0.1)
    expect(warning).to_be_hidden()

    wait(14)
    expect(warning).to_contain_text("within a minute")
    wait(1)
    expect(warning).to_contain_text("You were signed out")
    warning.get_by_role("link", name="Sign in again").click()
    page.locator("[name=login]").fill("reviewer-1")
    page.locator("[name=password]").fill(cast.PASSWORD)
    page.keyboard.press("Enter")

    expect(reason).to_have_value(REASON)
    assert agent.review(review).status == "pending"
    assert trouble == []
