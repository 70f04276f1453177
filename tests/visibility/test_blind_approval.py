"""Nobody approves an ordinary parameter that they cannot see."""

import re

import pytest

from checkpoints.runs.services.secrets import MOST_SECRETS
from tests import cast
from tests.pages.desk import address, press, read, words
from tests.visibility.steps import CARD, HIDDEN, page

PAYEE = "acct-77120-mule"
REFUSED = (409, "hidden_parameter")


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "lead-1", "reviewer", "reveal")


@pytest.fixture
def review(agent, run):
    return agent.claim(run, "pay", to=PAYEE, password=PAYEE, amount=90).expect(202).review


def reveal(person, review, reason="To see the payee"):
    return person.get(f"reviews/{review.review_id}/params", reason=reason)


def test_a_hidden_payee_is_not_approved_and_the_answer_says_who_can_help(
    agent, run, review, reviewer, revealer
):
    refused = reviewer.approve(review)

    assert (refused.refusal, refused.parameters) == (REFUSED, ["/to"])
    assert "lead-1 can reveal it" in refused.detail
    assert reveal(reviewer, review).http == 403
    assert press(reviewer, review, "approve").status_code == 409
    assert "lead-1 can reveal it" in read(reviewer, review)
    assert 'value="approve"' not in page(reviewer, address(review))
    assert reviewer.review(review).decisions == []
    assert reviewer.reject(review).status == "rejected"


def test_with_nobody_to_reveal_it_the_page_points_to_an_admin(review, reviewer):
    assert "An admin can give a reviewer the right to reveal" in read(reviewer, review)


def test_only_those_who_can_open_a_restricted_run_are_named(
    tenant, run, review, reviewer, revealer
):
    cast.Person(tenant, "lead-2", "reviewer", "reveal")
    reviewer.post(f"runs/{run.run_id}/grants", people=["lead-2"]).expect(200, 201)

    assert re.findall(r"lead-\d", reviewer.approve(review).detail) == ["lead-2"]


def test_the_right_alone_is_not_enough_and_the_reveal_is_logged(run, review, reviewer, revealer):
    assert revealer.approve(review).refusal == REFUSED

    assert reveal(revealer, review).to == PAYEE

    assert reviewer.approve(review).refusal == REFUSED
    assert revealer.approve(review).status == "approved"
    assert "To see the payee" in page(reviewer, "/log/", run=run.run_id)


def test_on_the_page_a_reveal_brings_the_button_back(run, review, revealer):
    link = re.search(r'href="(/runs/[^"]+/reveal/[^"]+)"', page(revealer, address(review)))[1]

    shown = revealer.client.post(link, {"reason": "To see the payee"}, follow=True)

    assert PAYEE in words(shown)
    assert 'value="approve"' in shown.text
    assert press(revealer, review, "approve").status_code == 302


def test_revealing_something_else_in_the_run_does_not_count(agent, run, review, revealer):
    revealer.get(f"checkpoints/{run.head_id}/state").expect(200)
    reveal(revealer, agent.claim(run, "notify").review).expect(200)

    assert revealer.approve(review).refusal == REFUSED


def test_an_edit_is_no_way_round_unless_it_replaces_what_is_hidden(agent, run, review, reviewer):
    assert reviewer.edit(review, to=HIDDEN, password=HIDDEN, amount=9).refusal == REFUSED
    assert reviewer.edit(review, to=HIDDEN, amount=9).refusal == REFUSED
    assert reviewer.review(review).digest == review.digest

    reviewer.edit(review, to="Ana Ruiz", password=HIDDEN, amount=90).expect(201)

    go = agent.claim(run, "pay", to=PAYEE, password=PAYEE, amount=90).expect(201)
    assert go.params == {"to": "Ana Ruiz", "password": PAYEE, "amount": 90}


def test_the_edit_page_refuses_too(review, reviewer):
    edit = f"{address(review)}edit/"
    amount = re.search(r'name="(p\w+)" value="90"', page(reviewer, edit))[1]
    form = {"digest": review.digest, "reason": "Less", amount: "9"}

    checking = reviewer.client.post(edit, form)
    proof = re.search(r'name="checked" value="(\w+)"', checking.text)[1]

    assert "A parameter is hidden" in words(checking)
    assert "Approve with this change" not in words(checking)
    assert reviewer.client.post(edit, form | {"checked": proof}).status_code == 409


def test_each_approver_reveals_the_parameters_as_they_now_are(
    tenant, set_policy, agent, run, revealer
):
    set_policy(cast.rule("pay", 2))
    second = cast.Person(tenant, "lead-2", "reviewer", "reveal")
    review = agent.claim(run, "pay", to=PAYEE, password=PAYEE, amount=90).review
    reveal(second, review), reveal(revealer, review)
    edited = revealer.edit(review, to=PAYEE, password=PAYEE, amount=9).expect(201)

    assert second.approve(edited).refusal == REFUSED
    reveal(second, review)
    assert second.approve(edited).status == "approved"


@pytest.mark.parametrize("when", ["before", "after", "past the limit"])
def test_a_state_can_hide_the_payee_too(when, agent, run, reviewer):
    payee = "mulemulemulemulemule" if when == "past the limit" else PAYEE
    if when == "past the limit":
        agent.save(run, [{"password": f"pw-{number}-Xk29"} for number in range(MOST_SECRETS + 1)])
    if when != "after":
        agent.save(run, {"password": payee}).expect(201)
    review = agent.claim(run, "pay", to=payee).expect(202).review
    if when == "after":
        agent.save(run, {"password": payee}).expect(201)

    assert payee not in read(reviewer, review)
    assert reviewer.approve(review).refusal == REFUSED


def test_nor_is_an_action_approved_whose_name_is_hidden(agent, run, reviewer):
    review = agent.claim(run, "wire_eur2usd_v7", password="wire_eur2usd_v7").review

    assert "wire_eur" not in read(reviewer, review)
    assert reviewer.approve(review).refusal == REFUSED


@pytest.mark.parametrize(
    "params", [{"password": PAYEE}, {"card": CARD}, {"text": f"Log in as {PAYEE}", "pin": PAYEE}]
)
def test_what_is_named_as_a_secret_or_can_still_be_read_needs_no_reveal(
    params, agent, run, reviewer
):
    assert reviewer.approve(agent.claim(run, "pay", **params).review).status == "approved"
