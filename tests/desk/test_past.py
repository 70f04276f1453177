"""A review shows what came before its action, whatever the policy said."""

import re

import pytest

from tests.cast import rule
from tests.pages.desk import CARD, address, press, read, words


@pytest.fixture(autouse=True)
def _policy(set_policy):
    set_policy(rule("refund", 0, ("/amount", "<=", 500)))


def test_a_first_request_has_no_past_to_show(agent, run, reviewer):
    review = agent.claim(run, "refund", amount=800).review

    assert "What came before" not in read(reviewer, review)
    assert reviewer.review(review).past == []


def test_what_was_paid_stands_beside_what_is_now_asked(agent, run, reviewer, colleague):
    agent.report(agent.claim(run, "refund", amount=102), result={"paid_to": CARD})
    reviewer.rewind(run, colleague)
    agent.resume(run)

    review = agent.claim(run, "refund", amount=51).review

    for page in (read(reviewer, review), words(reviewer.client.get(address(review) + "edit/"))):
        assert "Refund with amount 102 was already done. This asks for amount 51." in page
        assert "Before the run went back: Refund Done" in page
        assert CARD not in page
    assert CARD not in reviewer.get(f"reviews/{review.review_id}").response.text


@pytest.mark.parametrize("key", ["refund", "another"])
@pytest.mark.parametrize("amount", [44, 800])
def test_a_late_success_is_shown(agent, run, reviewer, amount, key):
    if (go := agent.claim(run, "refund", amount=amount)).status == "waiting":
        reviewer.approve(go.review)
        agent.claim(run, "refund", amount=amount).expect(201)
    agent.resume(run)
    reviewer.report(go, ok=False, reason="Not in the ledger")
    agent.report(go, result={"refund_id": "R-17"})

    page = read(reviewer, agent.claim(run, "refund", key=key, amount=amount).review)

    assert "This may have been done already. A success was reported too." in page
    assert re.search("did not happen by you.*Not in the ledger.*it happened by fraud.*R-17", page)
    assert "Repeat." not in page


def test_parameters_that_changed_while_it_waited_are_shown(agent, run, reviewer):
    agent.claim(run, "refund", amount=700)

    page = read(reviewer, agent.claim(run, "refund", amount=950).review)

    assert "It had asked for amount 700. This asks for amount 950." in page
    assert "Never released: the agent changed the action." in page


@pytest.mark.parametrize("key", ["refund", "another"])
def test_an_edit_that_the_agent_dropped_is_shown(agent, run, reviewer, key):
    reviewer.edit(agent.claim(run, "refund", amount=900).review, amount=600)
    agent.report(agent.claim(run, "refund", amount=900), ok=False, error="Bank closed")

    review = agent.claim(run, "refund", key=key, amount=900).review

    page = read(reviewer, review)
    assert "dropped a reviewer’s edit. The edit said amount 600. This asks for amount 900." in page
    assert re.search("900 became 600.*Corrected.*Bank closed", page)
    (earlier,) = reviewer.review(review).past
    assert (earlier.edit_dropped, earlier.claimed_params) == (True, {"amount": 900})


def test_a_long_past_is_bounded_and_keeps_the_dispute_in_sight(agent, run, reviewer):
    go = agent.claim(run, "refund", key="first", amount=44)
    agent.report(go, ok=False)
    agent.report(go, result="paid after all")
    for amount in range(600, 630):
        review = agent.claim(run, "refund", amount=amount).review

    page, told = read(reviewer, review), reviewer.review(review)

    assert "paid after all" in page
    assert (len(told.past), told.past_untold) == (8, 22)
    assert "22 more in the run" in page


def test_a_form_that_is_sent_twice_is_one_decision(agent, run, reviewer, set_policy, tenant):
    set_policy(rule("refund", 2))
    type(tenant).objects.update(four_eyes=False)
    review = agent.claim(run, "refund", amount=800).review

    answers = [press(reviewer, review, "approve", decisions_seen=0) for _ in range(2)]

    assert [each.status_code for each in answers] == [302, 302]
    assert reviewer.review(review).status == "pending"
    press(reviewer, review, "approve", decisions_seen=1)
    assert reviewer.review(review).status == "approved"


def test_all_that_the_user_wrote_while_it_waited_stands_above_the_decision(agent, run, reviewer):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "refund"}}]}
    later = [f"Stop, card {CARD}\u202e stays", "Any news?"]
    chat = [{"role": "user", "content": "Refund me"}, call]
    agent.save(run, {"messages": chat})
    agent.claim(run, "refund", key="first", amount=800)
    agent.resume(run, new_message=True)
    first, second = ({"role": "user", "content": each} for each in later)
    between = {"role": "assistant", "content": "I will look."}
    agent.save(run, {"messages": [*chat, first, between, second, call]})

    page = read(reviewer, agent.claim(run, "refund", key="second", amount=800).review)

    above = page.partition("Your decision")[0]
    assert re.search("wrote while this was waiting.*Stop, card .*1111⟨U\\+202E⟩.*Any news", above)
    assert CARD not in page
