"""A rule that denies refuses at once, and for no longer than it matches."""

import pytest

from checkpoints.models import Action
from tests.evidence.packs import pack_of, report_in
from tests.grounds.chats import calls, user
from tests.pages.desk import CARD, words
from tests.policy.rules import asks, denies, frees, on_field, on_record
from tests.records.story import damage

LARGE, DENIED = on_field("/amount", ">", 1000), (403, "action_rejected")


@pytest.fixture
def no_large_refunds(set_policy):
    set_policy(frees(on_field("/amount", "<=", 100)), denies(LARGE))


def ledger(agent, run):
    return [each.status for each in agent.get(f"runs/{run.run_id}/actions").results]


def test_the_agent_is_told_the_reason_and_the_rule(agent, run, reviewer, no_large_refunds):
    refused = agent.claim(run, "refund", amount=1001)

    assert (refused.refusal, refused.reason) == (DENIED, "That is not allowed.")
    action = reviewer.get(f"actions/{refused.action_id}")
    assert (action.status, action.error, action.review_id) == ("denied", refused.reason, None)
    assert (refused.rule, action.rule, action.approvals_needed) == ("Forbidden", "Forbidden", 0)
    assert agent.report(refused).refusal == (409, "not_released")
    assert (reviewer.pending(run), damage()) == ([], "")


def test_it_sticks_neither_to_the_key_nor_to_the_name(agent, run, set_policy, no_large_refunds):
    agent.claim(run, "refund", key="a", amount=1001).expect(403)
    agent.claim(run, "refund", key="b", amount=2000).expect(403)

    agent.claim(run, "refund", key="a", amount=50).expect(201)
    agent.claim(run, "refund", key="c", amount=60).expect(201)
    set_policy(frees())
    agent.claim(run, "refund", key="b", amount=2000).expect(201)


def test_a_look_up_can_lift_it_and_without_one_two_people_decide(agent, run, set_policy):
    set_policy(frees(), denies(on_record("/insured", "==", "no")))
    chat = calls("get_order", {"insured": "no"}, order_id="A-1")
    agent.save(run, {"messages": chat})
    agent.claim(run, "refund", order_id="A-1").expect(403)

    agent.save(run, {"messages": chat + calls("get_order", {"insured": "yes"}, order_id="A-1")})

    agent.claim(run, "refund", order_id="A-1").expect(201)
    assert agent.claim(run, "refund", key="b", order_id="B-2").review.approvals_needed == 2


def test_what_is_on_the_record_comes_first(agent, run, reviewer, colleague, set_policy):
    claims = {key: agent.claim(run, "refund", key=key, to=key) for key in "abcd"}
    for key in "ab":
        reviewer.approve(claims[key].review).expect(201)
        agent.claim(run, "refund", key=key, to=key).expect(201)
    agent.report(claims["a"], result="R-1")
    reviewer.reject(claims["c"].review)
    set_policy(denies())

    done, released, rejected, waiting = (agent.claim(run, "refund", key=k, to=k) for k in "abcd")

    assert (done.result, released.code) == ("R-1", "action_in_progress")
    assert (rejected.reason, waiting.status) == ("Not this time", "waiting")


def test_an_action_that_the_run_went_back_past_is_still_done(
    agent, run, reviewer, colleague, set_policy
):
    set_policy(frees())
    agent.save(run, {"step": 2})
    agent.report(agent.claim(run, "refund", key="old", amount=5), result="R-1")
    reviewer.rewind(run, colleague)
    agent.resume(run)
    set_policy(denies())

    assert agent.claim(run, "refund", key="new", amount=5).result == "R-1"
    assert agent.claim(run, "refund", key="other", amount=6).refusal == DENIED


def test_a_waiting_claim_that_is_changed_to_a_denied_one_is_void(agent, run, no_large_refunds):
    agent.claim(run, "refund", amount=500).expect(202)

    agent.claim(run, "refund", amount=5000).expect(403)

    assert ledger(agent, run) == ["void", "denied"]


def test_a_retry_loop_adds_nothing_to_the_ledger(agent, run, no_large_refunds):
    ids = set()
    for n in range(3):
        ids |= {agent.claim(run, "refund", amount=each).action_id for each in (1001, 1002)}
        ids.add(agent.claim(run, "refund", key=f"new-{n}", amount=1001.0).action_id)
    agent.save(run, {"step": 2})
    ids.add(agent.claim(run, "refund", amount=1001).action_id)
    assert (len(ids), ledger(agent, run)) == (2, ["denied"] * 2)

    assert agent.claim(run, "refund", key="next turn", amount=1001).action_id not in ids


def test_it_applies_only_to_the_agents_that_it_names(agent, other_agent, run, set_policy):
    set_policy(frees(), denies(agents=[agent.row.name]))

    assert agent.claim(run, "refund").refusal == DENIED
    assert other_agent.claim(other_agent.start(), "refund").status == "go"


def test_a_warning_can_deny_or_ask_for_a_person(agent, run, reviewer, set_policy):
    set_policy(frees(), denies({"warning": "no_source"}), asks(1, {"warning": "repeat"}))
    agent.save(run, {"messages": user("Refund it to my card_7334, please")})

    assert agent.claim(run, "refund", key="a", card_id="card_9999").refusal == DENIED
    agent.report(agent.claim(run, "refund", key="b", card_id="card_7334").expect(201))
    again = agent.claim(run, "refund", key="c", card_id="card_7334").expect(202)
    [condition] = reviewer.review(again.review).reasons[0].rules[0].conditions
    assert condition.detail == "The action has the warning “Repeat”."


def test_a_repeat_in_a_restricted_run_changes_no_verdict(agent, run, set_policy):
    set_policy(frees(), asks(1, {"warning": "repeat"}))
    first = agent.claim(agent.start("other"), "refund", amount=5).expect(201)
    hidden = Action.objects.get(id=first.action_id).run
    hidden.change(restricted=True)

    assert agent.claim(run, "refund", amount=5).status == "go"
    assert agent.claim(agent.start("third"), "refund", amount=5).status == "waiting"


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"amount": 1001}, "The rule “Forbidden” denies this: That is not allowed."),
        ({"amount": "1001"}, "could not be told whether amount is more than 1000"),
        ({"sum": 1001}, "could not be told whether amount is more than 1000"),
    ],
)
def test_an_edit_cannot_get_around_it(agent, run, reviewer, no_large_refunds, edit, said):
    review = agent.claim(run, "refund", amount=500).review

    refused = reviewer.edit(review, **edit).expect(400)

    assert said in refused.errors.params[0]
    assert reviewer.review(review).action.params == {"amount": 500}
    assert reviewer.edit(review, amount=1000).expect(201).status == "approved"


def test_an_edit_may_leave_alone_what_could_not_be_told_before(agent, run, reviewer, set_policy):
    set_policy(denies(on_record("/insured", "==", "no")))
    review = agent.claim(run, "refund", order_id="A-1", amount=500).review

    reviewer.edit(review, order_id="B-2", amount=500).expect(400)
    edited = reviewer.edit(review, order_id="A-1", amount=50).expect(201)

    assert (edited.status, edited.approvals_needed) == ("pending", 2)


def test_an_edit_confirms_no_guess_at_a_masked_argument(agent, run, reviewer, set_policy):
    set_policy(denies(on_record("/stolen", "==", True, "get_card", {"/card": "/card"})))
    agent.save(run, {"messages": calls("get_card", {"stolen": False}, card=CARD)})
    review = agent.claim(run, "refund", card=CARD, amount=500).review
    masked = reviewer.review(review).action.params.card

    wrong, right = (reviewer.edit(review, card=each) for each in ("4012888888881881", CARD))

    assert (wrong.http, wrong.errors) == (400, right.errors)
    reviewer.edit(review, card=masked, amount=50).expect(201)


def test_people_see_it_wherever_actions_are_shown(agent, run, auditor, no_large_refunds):
    refused = agent.claim(run, "refund", amount=1001)
    told = "The rule “Forbidden” of policy version 1 denied it: “That is not allowed.”"

    timeline = words(auditor.client.get(f"/runs/{run.run_id}/"))
    page = words(auditor.client.get(f"/actions/{refused.action_id}/"))
    listed = auditor.client.get("/actions/?status=denied").text
    report = report_in(pack_of(auditor, run))

    assert "1 action was denied." in timeline
    assert all(told in each and "No approval needed" not in each for each in (timeline, report))
    assert "denies it, and the agent is told: “That is not allowed.”" in page
    assert "No person was needed" not in page
    assert refused.action_id in listed
    assert '<span class="badge danger">Denied</span>' in listed
