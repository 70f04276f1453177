"""Reports that agree, reports that do not, and how a person settles those."""

import pytest

from checkpoints.models import Action
from tests.records.story import damage

pytestmark = pytest.mark.usefixtures("refunds")


def queued():
    return Action.objects.needing_a_person().count()


def said(action):
    entries = Action.objects.get(id=action.action_id).stream.entries.filter(
        subject_id=action.action_id
    )
    return [
        (entry.actor_name, entry.content["reason"])
        for entry in entries.order_by("seq")
        if entry.content.get("reason")
    ]


@pytest.fixture
def lost(agent, run):
    """A free refund whose worker was replaced before it reported."""
    go = agent.claim(run, "refund", amount=44).expect(201)
    agent.resume(run)
    return go


@pytest.fixture
def disputed(agent, reviewer, lost):
    reviewer.report(lost, ok=False, reason="Not in the ledger")
    agent.report(lost, result={"refund_id": "R-17"}).expect(409)
    return lost


def test_settling_that_it_happened_ends_the_action(agent, run, colleague, disputed):
    colleague.settle(disputed, ok=True, reason="It came through late").expect(200)

    again = agent.claim(run, "refund", amount=44)
    assert (again.status, again.result) == ("done", {"refund_id": "R-17"})
    assert not queued()
    assert said(disputed) == [
        ("reviewer-1", "Not in the ledger"),
        ("reviewer-2", "It came through late"),
    ]
    assert damage() == ""


@pytest.mark.parametrize("key", ["refund", "another"])
def test_it_also_voids_the_approval_to_try_again(agent, run, reviewer, disputed, key):
    review = agent.claim(run, "refund", key=key, amount=44).expect(202).review
    reviewer.approve(review)

    reviewer.settle(disputed, ok=True)

    assert reviewer.review(review).status == "void"
    assert agent.claim(run, "refund", key=key, amount=44).status != "go"


def test_settling_that_it_did_not_happen_lets_the_agent_try_again(agent, run, reviewer, disputed):
    reviewer.settle(disputed, ok=False).expect(200)

    retry = agent.claim(run, "refund", amount=44).expect(201)
    assert retry.idempotency_key == disputed.idempotency_key
    assert damage() == ""


def test_a_success_can_be_settled_as_a_failure(agent, run, reviewer):
    go = agent.claim(run, "refund", amount=44)
    agent.report(go, result="accepted")
    agent.report(go, ok=False, error="Bounced").expect(409)

    settled = reviewer.settle(go, ok=False)

    assert (settled.status, settled.result, settled.error) == ("failed", None, "Bounced")
    assert agent.run(run).ready
    assert damage() == ""


def test_a_settlement_can_give_a_result_of_its_own(agent, run, reviewer, disputed):
    reviewer.settle(disputed, ok=True, result={"refund_id": "R-18"})

    assert agent.report(disputed, result={"refund_id": "R-17"}).refusal == (409, "result_differs")
    assert agent.claim(run, "refund", amount=44).result == {"refund_id": "R-18"}


@pytest.mark.parametrize("key", ["refund", "another"])
def test_a_dismissed_success_is_not_released_again_unreviewed(agent, run, reviewer, disputed, key):
    reviewer.post(f"actions/{disputed.action_id}/dismissal", reason="The second is true")

    review = agent.claim(run, "refund", key=key, amount=44).expect(202).review

    (earlier,) = reviewer.review(review).past
    assert [each.ok for each in earlier.statements] == [False, True, None]
    assert earlier.statements[-1].reason == "The second is true"
    reviewer.settle(disputed, ok=True).expect(200)
    assert agent.claim(run, "refund", amount=44).status == "done"


def test_a_second_settlement_never_overturns_the_first_silently(reviewer, colleague, disputed):
    reviewer.settle(disputed, ok=True)

    assert colleague.settle(disputed, ok=False).refusal == (409, "result_differs")

    assert queued() == 1
    assert reviewer.get(f"actions/{disputed.action_id}").status == "done"


def test_only_a_reviewer_settles_and_says_why(agent, auditor, outsider, reviewer, disputed):
    assert [each.post(f"actions/{disputed.action_id}/settlement", ok=True, reason="x").http
            for each in (agent, auditor, outsider)] == [403, 403, 404]  # fmt: skip
    assert "reason" in reviewer.settle(disputed, ok=True, reason=" ").errors


def test_a_reviewer_gives_the_result_then_or_later(agent, run, reviewer, colleague, lost):
    reviewer.report(lost, reason="It is in the ledger")
    assert agent.claim(run, "refund", amount=44).result is None

    for refund_id in ("R-71", "R-17"):
        colleague.report(lost, result={"refund_id": refund_id}, reason="Its number").expect(200)
        assert agent.claim(run, "refund", amount=44).result == {"refund_id": refund_id}

    assert not queued()
    assert damage() == ""


@pytest.mark.parametrize("ok", [True, False])
def test_two_reviewers_who_agree_are_both_on_the_record(reviewer, colleague, lost, ok):
    reviewer.report(lost, ok=ok, reason="Rang the bank").expect(200)
    colleague.report(lost, ok=ok, reason="Saw the statement").expect(200)

    assert said(lost) == [("reviewer-1", "Rang the bank"), ("reviewer-2", "Saw the statement")]
    assert not queued()


def test_a_reviewer_who_disagrees_is_on_the_record_too(reviewer, colleague, lost):
    reviewer.report(lost, reason="Rang the bank")
    colleague.report(lost, ok=False, reason="Not on the statement").expect(409)

    assert said(lost)[-1] == ("reviewer-2", "Not on the statement")


@pytest.mark.parametrize("typed", [None, "R-71"])
@pytest.mark.parametrize("agent_first", [True, False])
def test_the_agents_success_and_a_reviewers_are_no_dispute(
    agent, run, reviewer, lost, agent_first, typed
):
    reports = [
        lambda: reviewer.report(lost, result=typed, reason="Seen"),
        lambda: agent.report(lost, result={"refund_id": "R-17"}),
    ]
    for report in reports[:: -1 if agent_first else 1]:
        report().expect(200)

    assert not queued()
    assert said(lost) == [("reviewer-1", "Seen")]
    assert agent.claim(run, "refund", amount=44).result == {"refund_id": "R-17"}
    assert damage() == ""


def test_two_failures_with_different_words_are_no_dispute(agent, reviewer, lost):
    reviewer.report(lost, ok=False)

    agent.report(lost, ok=False, error="The bank said no").expect(200)

    assert not queued()


def test_agreeing_with_the_second_report_keeps_its_result(agent, run, colleague, disputed):
    colleague.report(disputed, reason="I see it too").expect(409)

    assert colleague.settle(disputed, ok=True).result == {"refund_id": "R-17"}
    assert damage() == ""
