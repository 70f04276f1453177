"""Sequences of calls that look as if they might get an action past its approval."""

import pytest

from tests.cast import do_jobs

pytestmark = pytest.mark.usefixtures("refunds")

STOPPED = (409, "run_stopped")


@pytest.fixture
def run(agent, run):
    for step in range(2, 6):
        agent.save(run, {"step": step}).expect(201)
    return run


def test_resuming_before_a_rollbacks_job_has_run_gives_no_lease(agent, reviewer, run):
    reviewer.roll_back(run, to=2).expect(202)

    assert not hasattr(agent.resume(run).expect(202), "lease")
    assert agent.claim(run, "refund", amount=10).refusal == STOPPED


def test_failing_and_retrying_does_not_end_a_stop(agent, reviewer, run):
    head = agent.checkpoint(run, 5)
    reviewer.stop(run)

    assert agent.finish(run, "failed").refusal == STOPPED
    assert agent.retry(run).refusal == STOPPED
    assert agent.resume(run).refusal == STOPPED
    assert agent.restore(run, head).refusal == STOPPED
    assert agent.get(f"checkpoints/{head.checkpoint_id}").refusal == STOPPED


def test_the_agent_cannot_return_to_a_step_that_was_rolled_back(agent, reviewer, colleague, run):
    fifth = agent.checkpoint(run, 5)
    reviewer.roll_back(run, to=2, reason="Stale data")
    do_jobs()
    colleague.approve(*reviewer.pending(run)).expect(201)

    refused = agent.restore(run, fifth)

    assert refused.refusal == agent.fork(fifth).refusal == (409, "rolled_back")
    assert (refused.head_id, refused.reason) == (agent.run(run).head_id, "Stale data")


def test_approving_an_action_does_not_undo_a_rejected_resume(agent, reviewer, run):
    action = agent.claim(run, "refund", amount=1000).review
    reviewer.reject(agent.ask(run)).expect(201)

    assert reviewer.approve(action).refusal == (409, "review_closed")
    assert reviewer.run(run).status == "stopped"


def test_a_fork_does_not_do_what_was_rejected(agent, reviewer, run):
    reviewer.reject(agent.claim(run, "refund", amount=1000).review)
    agent.fork(agent.checkpoint(run, 5)).expect(201)

    assert agent.claim(agent.start("fork"), "refund", amount=1000).refusal == (409, "dry_run")


def test_a_fork_does_not_do_what_its_stopped_run_cannot(agent, reviewer, run):
    head = agent.checkpoint(run, 5)
    reviewer.stop(run)
    assert agent.fork(head).refusal == STOPPED
    reviewer.fork(head).expect(201)

    assert agent.claim(agent.start("fork"), "refund", amount=10).refusal == (409, "dry_run")


def test_a_new_resume_review_does_not_overtake_a_rollback(agent, reviewer, colleague, run):
    reviewer.roll_back(run, to=2)
    reviewer.stop(run).expect(200)
    review = reviewer.ask(run).expect(201)

    assert colleague.approve(review).refusal == (409, "job_unfinished")

    do_jobs()
    colleague.approve(review).expect(201)
    assert agent.resume(run).checkpoint.state == {"step": 2}


def test_a_rejected_action_does_not_pass_as_a_smaller_one(agent, reviewer, run):
    reviewer.reject(agent.claim(run, "refund", amount=1000).review)

    assert agent.claim(run, "refund", amount=10).refusal == (403, "action_rejected")
    assert agent.claim(run, "refund_b", key="refund", amount=10).code == "action_rejected"
    assert agent.claim(run, "refund", key="new", amount=10).status == "waiting"


def test_a_result_does_not_stand_in_for_an_approval(agent, reviewer, run):
    waiting = agent.claim(run, "refund", amount=1000)
    assert agent.report(waiting).refusal == (409, "not_released")

    reviewer.reject(waiting.review)

    assert agent.report(waiting, ok=False).refusal == (409, "not_released")


def test_an_old_failure_that_arrives_again_gives_no_third_go(agent, run):
    first = agent.claim(run, "refund", amount=10).expect(201)
    agent.report(first, ok=False, error="Timeout")
    agent.claim(run, "refund", amount=10).expect(201)

    agent.report(first, ok=False, error="Timeout").expect(200)

    assert agent.claim(run, "refund", amount=10).refusal == (409, "action_in_progress")


def test_one_person_cannot_edit_an_amount_past_the_second_approval(agent, reviewer, run):
    edited = reviewer.edit(agent.claim(run, "refund", amount=1000).review, amount=9000)

    assert (edited.status, edited.approvals_needed, edited.rule) == ("pending", 2, "Large refunds")
    assert reviewer.edit(edited, amount=9000).status == "pending"
    assert agent.claim(run, "refund", amount=1000).status == "waiting"


def test_the_same_claim_after_an_edit_gets_the_edited_parameters(agent, reviewer, run):
    reviewer.edit(agent.claim(run, "refund", amount=1000).review, amount=800).expect(201)

    assert agent.claim(run, "refund", amount=1000).expect(201).params == {"amount": 800}


def test_a_remembered_go_is_not_repeated_after_a_stop(agent, reviewer, colleague, run):
    once = {"Idempotency-Key": "claim-1"}
    agent.claim(run, "refund", amount=10, headers=once).expect(201)
    reviewer.stop(run)
    assert agent.claim(run, "refund", amount=10, headers=once).refusal == STOPPED

    colleague.approve(reviewer.ask(run)).expect(201)

    assert agent.claim(run, "refund", amount=10, headers=once).refusal == (409, "lease_lost")
