"""Unknown outcomes, stuck actions, and results that contradict each other."""

import pytest

from checkpoints.models import Action

pytestmark = pytest.mark.usefixtures("refunds")


def queued():
    return [str(action.id) for action in Action.objects.needing_a_person()]


@pytest.fixture
def lost(agent, run, refunds):
    """A refund whose worker was replaced before it reported."""
    go = agent.claim(run, "refund", amount=100).expect(201)
    agent.resume(run)
    return go


def test_an_unknown_outcome_is_never_released_again_by_itself(agent, run, lost, later):
    later(days=3)
    refused = agent.claim(run, "refund", amount=100)

    assert (refused.refusal, refused.action_id) == ((409, "outcome_unknown"), lost.action_id)
    assert [action.status for action in agent.resume(run).actions] == ["outcome_unknown"]
    assert queued() == [lost.action_id]


@pytest.mark.parametrize(("happened", "answer"), [(True, "done"), (False, "go")])
def test_a_reviewer_records_what_happened(agent, reviewer, run, lost, happened, answer):
    reviewer.report(lost, ok=happened, reason="Looked in the ledger").expect(200)

    assert not queued()
    assert agent.run(run).ready
    assert agent.claim(run, "refund", amount=100).status == answer


def test_only_a_reviewer_or_the_runs_agent_records_it(auditor, other_agent, outsider, lost):
    assert [each.report(lost).http for each in (auditor, other_agent, outsider)] == [403, 404, 404]


def test_a_reviewer_records_a_live_action_only_once_it_is_stuck(agent, reviewer, run, later):
    go = agent.claim(run, "refund", amount=100)
    assert reviewer.report(go).refusal == (409, "action_in_progress")
    assert not queued()

    later(minutes=15)

    assert queued() == [go.action_id]
    assert reviewer.report(go).status == "done"


def test_an_approval_that_nobody_picks_up_is_stuck(agent, reviewer, run, later):
    waiting = agent.claim(run, "refund", amount=1000)
    reviewer.approve(waiting.review)
    assert not queued()

    later(minutes=15)

    assert queued() == [waiting.action_id]
    assert reviewer.report(waiting).refusal == (409, "not_released")


def test_a_stopped_run_takes_a_result(agent, reviewer, run):
    go = agent.claim(run, "refund", amount=100)
    reviewer.stop(run)
    assert queued() == [go.action_id]

    assert agent.report(go, result="paid").status == "done"
    assert (reviewer.run(run).status, reviewer.run(run).ready, queued()) == ("stopped", False, [])


def test_a_second_result_is_shown_to_a_person_and_the_first_stands(agent, reviewer, run):
    go = agent.claim(run, "refund", amount=100)
    agent.report(go, result={"receipt": 1, "by": "card"})
    agent.report(go, result={"by": "card", "receipt": 1.0}).expect(200)
    assert not queued()

    assert agent.report(go, result={"receipt": 2}).refusal == (409, "result_differs")

    assert queued() == [go.action_id]
    assert "action.disputed" in reviewer.events(run)
    assert agent.claim(run, "refund", amount=100).result == {"receipt": 1, "by": "card"}
    reviewer.post(f"actions/{go.action_id}/dismissal", reason="One receipt is real").expect(200)
    assert not queued()


def test_withdrawing_does_not_free_an_action_whose_failure_is_disputed(agent, reviewer, run, lost):
    reviewer.report(lost, ok=False)
    agent.report(lost, result="paid after all").expect(409)
    review = agent.claim(run, "refund", amount=100).expect(202).review

    agent.post(f"reviews/{review.review_id}/withdrawal").expect(200)

    assert agent.claim(run, "refund", amount=100).status == "waiting"


def test_word_that_it_happened_after_all_voids_the_approval_to_try_again(
    agent, reviewer, run, lost
):
    reviewer.report(lost, ok=False)
    reviewer.approve(agent.claim(run, "refund", amount=1000).review).expect(201)

    agent.report(lost, result="paid after all").expect(409)

    assert agent.claim(run, "refund", amount=1000).status == "waiting"
