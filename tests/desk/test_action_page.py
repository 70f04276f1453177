import html
import re

import pytest

from tests.cast import rule
from tests.pages.desk import CARD, let_pass, queue_rows, words
from tests.pages.forms import FormPage


@pytest.fixture
def released(agent, run, reviewer):
    reviewer.approve(agent.claim(run, "refund", amount=189.9).review, reason="Receipt seen")
    return agent.claim(run, "refund", amount=189.9).expect(201)


def page_of(claim):
    return f"/actions/{claim.action_id}/"


def test_asked_approved_picked_up_and_done_are_separate_facts(agent, run, released, auditor):
    assert "Done Not yet" in words(auditor.client.get(page_of(released)))
    agent.report(released, result={"paid_to": CARD, "reference": "RF-1"})

    page = words(auditor.client.get(page_of(released)))

    assert re.search(
        "Asked .* by fraud-triage Approved .* by reviewer-1 Picked up .* Done .* RF-1", page
    )
    assert "Receipt seen" in page
    assert CARD not in page
    assert auditor.events(run)[-1] == "action.read"


@pytest.mark.parametrize(("do", "next_claim"), [("happened", "done"), ("did_not", "waiting")])
def test_a_person_records_an_unknown_outcome(
    agent, run, released, reviewer, auditor, do, next_claim
):
    agent.resume(run)
    (page,) = queue_rows(reviewer).values()
    form = {"do": do, "reason": "Looked in the ledger"}
    assert auditor.client.post(page, form).status_code == 403
    assert "Say where you looked" in words(reviewer.client.post(page, {"do": do}))

    shown = words(reviewer.client.post(page, form, follow=True))

    assert "Reported by reviewer-1" in shown
    assert "Looked in the ledger" in shown
    assert not queue_rows(reviewer)
    assert agent.claim(run, "refund", amount=189.9).status == next_claim


def test_an_action_in_progress_takes_no_outcome_until_it_is_stuck(released, reviewer, time_machine):
    form = {"do": "did_not", "reason": "Not in the ledger"}
    refused = words(reviewer.client.post(page_of(released), form))
    assert "The agent is working on this action" in refused
    assert "Not in the ledger" in refused

    let_pass(time_machine, minutes=16)

    assert "Did it happen?" in words(reviewer.client.get(page_of(released)))
    assert reviewer.client.post(page_of(released), form).status_code == 302


def choose(person, page, do, **typed):
    (reports,) = re.findall(r'name="reports" value="(\w+)"', person.client.get(page).text)
    return {"do": do, "reports": reports, "reason": "Rang the bank", **typed}


@pytest.mark.parametrize(("do", "next_claim"), [("first", "done"), ("second", "waiting")])
def test_two_results_stand_side_by_side_and_either_can_be_chosen(
    agent, run, released, reviewer, do, next_claim
):
    agent.report(released, result={"reference": "RF-1"})
    agent.report(released, ok=False, error="The bank timed out")
    (page,) = queue_rows(reviewer).values()
    both = "First: It happened .*RF-1 Second: It did not happen .*The bank timed out"
    assert re.search(both, words(reviewer.client.get(page)))

    shown = words(reviewer.client.post(page, choose(reviewer, page, do), follow=True))

    assert all(each in shown for each in ("RF-1", "The bank timed out", "Rang the bank"))
    assert not queue_rows(reviewer)
    assert agent.claim(run, "refund", amount=189.9).status == next_claim


def test_a_choice_between_results_that_have_changed_is_refused(agent, released, reviewer):
    agent.report(released, result="RF-1")
    agent.report(released, result="RF-2")
    form = choose(reviewer, page_of(released), "second")
    agent.report(released, ok=False)

    refused = words(reviewer.client.post(page_of(released), form))

    assert "The reports changed after you opened this page" in refused
    assert "Rang the bank" in refused


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ('\ufeff {"refund_id":\r\n "R-17"}\n\n', {"refund_id": "R-17"}),
        ("R-17", "R-17"),
        ("NaN", "NaN"),
    ],
)
@pytest.mark.parametrize("at_once", [True, False])
def test_a_person_gives_the_result_then_or_later(
    agent, run, released, reviewer, typed, result, at_once
):
    agent.resume(run)
    form = {"do": "happened", "reason": "Seen"}
    if not at_once:
        shown = words(reviewer.client.post(page_of(released), form, follow=True))
        assert "Give the result" in shown
        form["do"] = "give_result"

    reviewer.client.post(page_of(released), form | {"result": typed})

    assert agent.claim(run, "refund", amount=189.9).result == result


@pytest.mark.parametrize(
    ("typed", "answer", "result"),
    [
        ("17", "The number 17", 17),
        ("0017", "The text “0017”", "0017"),
        ("1.200", "The number 1200", 1200),
    ],
)
def test_a_result_that_may_be_a_number_is_asked_about(
    agent, run, released, reviewer, typed, answer, result
):
    agent.resume(run)
    page = FormPage(reviewer, page_of(released))

    page.fill({"What you checked": "Seen", "The result": typed}).press("It happened")
    assert agent.get(f"actions/{released.action_id}").status == "outcome_unknown"
    page.tick(answer).press("It happened")

    assert agent.claim(run, "refund", amount=189.9).result == result


def test_a_result_with_named_values_takes_no_json(agent, run, released, reviewer):
    agent.resume(run)
    page = FormPage(reviewer, page_of(released)).fill({"What you checked": "Seen"})

    page.press("add a field").fill({"Name of new field": "refund_id", "new field": "R-17"})
    page.press("It happened")

    assert agent.claim(run, "refund", amount=189.9).result == {"refund_id": "R-17"}


@pytest.mark.parametrize(
    ("do", "typed", "message"),
    [
        ("happened", "{“refund_id”: “R-17”}", "straight double quotes"),
        ("happened", '{"amount": NaN}', "is not valid"),
        ("happened", '```json\n{"id":7}\n```', "with nothing around it"),
        ("happened", "[" * 5000, "up to 100 lists and objects"),
        ("did_not", "R-17", "What did not happen has no result"),
    ],
)
def test_a_result_that_cannot_be_taken_is_kept_with_the_cause(
    agent, run, released, reviewer, do, typed, message
):
    agent.resume(run)

    refused = reviewer.client.post(page_of(released), {"do": do, "reason": "Seen", "result": typed})

    assert message in words(refused)
    assert " ".join(typed.split()) in words(refused)
    assert agent.get(f"actions/{released.action_id}").status == "outcome_unknown"


def test_the_page_shows_everyone_who_recorded_the_outcome(
    agent, run, released, reviewer, colleague
):
    agent.resume(run)
    reviewer.client.post(page_of(released), {"do": "happened", "reason": "Rang the bank"})
    form = {"do": "happened", "reason": "Saw the statement"}

    shown = words(colleague.client.post(page_of(released), form, follow=True))

    assert re.search("reviewer-1.*Rang the bank.*Confirmed that it happened by you.*Saw the", shown)


def test_an_approval_that_no_worker_picks_up_can_be_offered_again(
    agent, run, reviewer, time_machine
):
    reviewer.approve(agent.claim(run, "refund").review)
    agent.resume(run)
    let_pass(time_machine, minutes=16)
    (page,) = queue_rows(reviewer).values()
    assert "Mark the run ready" in words(reviewer.client.get(page))

    reviewer.client.post(page, {"do": "wake"})

    assert agent.run(run).ready


def test_long_content_comes_in_parts(agent, run, reviewer, outsider, set_policy):
    set_policy(rule("pay", 0))
    lines = {f"k{at}": [f"{CARD} words {at} " * 4] * 20 for at in range(250)}
    claim = agent.claim(run, "pay", **lines)
    agent.report(claim, result=lines)
    agent.report(claim, result=[lines])

    page = reviewer.client.get(page_of(claim))
    more = html.unescape(re.findall(r'class="more" href="([^"]+parameters[^"]+)"', page.text)[-1])
    rest = reviewer.client.get(more)

    assert len(page.content) < 300_000
    assert "Part of the parameters" in words(rest)
    assert CARD not in rest.text
    assert outsider.client.get(more).status_code == 404
    assert reviewer.client.get(page_of(claim) + "content/?at=/none").status_code == 404
