"""An officer's five tasks, by what a page says and by the keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

from tests.cast import rule

pytestmark = pytest.mark.django_db(transaction=True)

_FOCUSED_WORDS = """() => {
  const focused = document.activeElement;
  const is_marked = focused.matches(":focus-visible") && focused.checkVisibility();
  return is_marked ? (focused.labels?.[0] ?? focused).innerText : "";
}"""


def tab_to(page, words):
    for _ in range(120):
        page.keyboard.press("Tab")
        if page.evaluate(_FOCUSED_WORDS).strip().startswith(words):
            return
    pytest.fail(f"The Tab key does not reach “{words}” on {page.url}")


def follow(page, words):
    tab_to(page, words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def search(page, text):
    page.keyboard.type(f"/{text}")
    with page.expect_navigation():
        page.keyboard.press("Enter")


def says(page, *phrases):
    for phrase in phrases:
        expect(page.get_by_text(phrase).filter(visible=True).first).to_be_visible()


@pytest.fixture
def old_case(agent, other_agent, colleague, set_policy):
    set_policy(rule("block_card", 1, ("/spend", ">", 1000), name="Spend above 1000 EUR"))
    filed = {"customer": "C-20418", "case": "FR-88213"}
    run = agent.start("alert-88213", tags=filed, label="Alert received")
    for decision, label in (("monitor", "Rules applied"), ("block", "New device found")):
        agent.save(run, {"decision": decision}, label=label, tags={"decision": decision})
    block = {"summary": "Block the card ending 4417", "spend": 2840}
    colleague.approve(agent.claim(run, "block_card", **block).review).expect(201)
    agent.report(agent.claim(run, "block_card", **block)).expect(200)
    agent.finish(run)
    other_agent.start("dispute-40118", tags=filed, label="Dispute opened")
    agent.start("alert-90001", tags={"customer": "C-7", "case": "FR-90001"})


def test_three_reviews_are_cleared(open_as, agent, reviewer):
    summaries = ("Block the card", "Refund the fee", "Close the account")
    reviews = [agent.claim(agent.start(each), "act", summary=each).review for each in summaries]
    page = open_as(reviewer)

    follow(page, "Start with the most urgent")
    for summary in summaries[:2]:
        expect(page.get_by_role("heading", name=summary)).to_be_visible()
        follow(page, "Approve and go to the next")
    expect(page.get_by_role("heading", name=summaries[2])).to_be_visible()
    tab_to(page, "Reason")
    page.keyboard.type("The customer did not ask for it")
    follow(page, "Reject")

    says(page, "The queue is clear")
    assert [agent.review(each).status for each in reviews] == ["approved", "approved", "rejected"]


def test_a_customers_case_is_found(open_as, old_case, auditor):
    page = open_as(auditor)

    search(page, "c-20418")
    follow(page, "alert-88213")
    follow(page, "FR-88213")

    says(page, "Case FR-88213", "Alert received", "Dispute opened")
    expect(page.get_by_text("alert-90001")).to_have_count(0)


def test_the_rule_that_escalated_and_who_approved_are_named(open_as, old_case, auditor):
    page = open_as(auditor)

    search(page, "FR-88213")
    follow(page, "alert-88213")

    says(page, "The policy rule “Spend above 1000 EUR” asked for a person.")
    says(page, "reviewer-2 approved “Block the card ending 4417”")


def test_the_step_where_the_decision_changed_is_found(open_as, old_case, auditor):
    page = open_as(auditor)

    search(page, "FR-88213")
    follow(page, "alert-88213")
    says(page, "monitor became block at checkpoint 3.")
    follow(page, "Compare 2 and 3")

    says(page, "New device found", re.compile(r"Decision:?\s*monitor\s*became\s*block"))


def test_the_case_is_printed(open_as, page, old_case, auditor):
    page.add_init_script("addEventListener('beforeprint', () => { window.wasPrinted = true; })")
    open_as(auditor)
    search(page, "FR-88213")
    follow(page, "alert-88213")
    follow(page, "FR-88213")

    follow(page, "Print")

    page.wait_for_function("() => window.wasPrinted")
    page.emulate_media(media="print")
    says(page, "Case FR-88213", "Block the card ending 4417", "Dispute opened")
    says(page, "Printed by auditor-1")
    for control in ("button", "searchbox", "navigation"):
        expect(page.get_by_role(control)).to_have_count(0)
