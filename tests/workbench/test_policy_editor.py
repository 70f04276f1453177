"""An officer writes a policy in Chromium, with JavaScript off and no JSON."""

import json

import pytest
from playwright.sync_api import expect

from checkpoints.models import PolicyDraft
from tests.policy.editing import look_up

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.browser_context_args(java_script_enabled=False),
]


def press(page, words):
    page.get_by_role("button", name=words).click()


def begin(page, name):
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Name of the rule").fill(name)
    press(page, "refund 1")


def test_a_reviewer_writes_a_total_a_record_rule_and_a_denial(open_as, admin, reviewer, agent, run):
    admin.make_team("Seniors", reviewer)
    look_up(agent, run, "get_order", {"status": "open"}, order_id="W-1")
    reviewer.reject(agent.claim(run, "refund", order_id="W-1", amount=90).review).expect(201)
    page = open_as(reviewer, "/policy/")
    page.get_by_role("link", name="Draft a change").click()

    begin(page, "Small refunds")
    press(page, "amount 1")
    page.get_by_label("Value", exact=True).fill("100")
    page.get_by_label("Goes ahead").check()
    expect(page.get_by_label("Decided by")).to_be_hidden()
    press(page, "Save to the draft")

    begin(page, "Adding up")
    press(page, "A total")
    expect(page.get_by_label("The parameter", exact=True)).to_be_hidden()
    page.get_by_label("Limit").fill("1.000,50")
    page.get_by_label("Decided by").select_option("Seniors")
    page.get_by_label("Limit").press("Enter")
    expect(page.locator(".read-back")).to_contain_text("1000.50")
    press(page, "Save to the draft")

    begin(page, "Closed orders")
    press(page, "get_order 1")
    page.get_by_label("Field of its result").fill("status")
    page.get_by_label("Test").select_option(label="is one of the texts")
    expect(page.get_by_label("Value", exact=True)).to_be_hidden()
    page.get_by_label("Values").fill("refunded, cancelled")
    page.get_by_label("Denied").check()
    page.get_by_label("Message for the agent").fill("This order is closed.")
    press(page, "Save to the draft")

    page.get_by_role("link", name="Preview 3 changes").click()
    expect(page.get_by_text("1 action that people rejected or edited would go")).to_be_visible()
    assert page.go_back().request.method == "GET"
    expect(page.get_by_role("heading", name="Closed orders")).to_be_visible()
    assert [rule["when"] for rule in json.loads(PolicyDraft.objects.get().rules)] == [
        [{"field": "/amount", "op": "<=", "value": 100}],
        [{"total": "/amount", "per": "user", "hours": 24, "op": ">", "value": 1000.5}],
        [
            {"record": "get_order", "match": {"/order_id": "/order_id"}, "field": "/status"}
            | {"op": "in", "value": ["refunded", "cancelled"]}
        ],
    ]
