"""What must hold when workers stall, steps run again, and approval outlasts a process."""

from copy import copy

import pytest

from tests import cast
from tests.cast import do_jobs

pytestmark = pytest.mark.usefixtures("refunds")


def test_a_stalled_worker_cannot_overwrite_its_successor(agent, run):
    stalled = copy(run)
    agent.resume(run)
    head = agent.save(run, {"by": "B"}).expect(201)

    assert agent.save(stalled, {"by": "A"}).refusal == (409, "lease_lost")
    assert agent.claim(stalled, "refund", amount=1).refusal == (409, "lease_lost")
    assert agent.finish(run, lease=stalled.lease).refusal == (409, "lease_lost")
    assert agent.run(run).head_id == head.checkpoint_id


def test_a_step_that_pays_and_pauses_pays_once_when_it_runs_again(agent, reviewer, run):
    agent.report(agent.claim(run, "refund", amount=100).expect(201), result="receipt 1")
    reviewer.approve(agent.ask(run))
    agent.resume(run)

    assert agent.claim(run, "refund", amount=100).expect(200).result == "receipt 1"


def test_an_answer_is_not_reused_after_a_rollback_to_before_it(agent, reviewer, colleague, run):
    first = agent.ask(run, question="Which account?", key="q1")
    reviewer.decide(first, "respond", answer="The joint one").expect(201)
    agent.resume(run)
    agent.save(run, {"account": "joint"})
    reviewer.roll_back(run, to=1)
    do_jobs()
    colleague.approve(*reviewer.pending(run))
    agent.resume(run)

    second = agent.ask(run, question="Which account?", key="q1").expect(201)

    assert (second.status, second.answer) == ("pending", None)


def test_parallel_claims_each_get_their_own_answer(agent, reviewer, run):
    left = agent.claim(run, "refund", key="left", amount=1000).review
    right = agent.claim(run, "refund", key="right", amount=2000).review

    reviewer.edit(right, amount=1500).expect(201)
    reviewer.reject(left, reason="Paid before").expect(201)

    assert agent.claim(run, "refund", key="left", amount=1000).reason == "Paid before"
    assert agent.claim(run, "refund", key="right", amount=2000).params == {"amount": 1500}


def test_an_approval_holds_for_a_new_worker(agent, reviewer, run):
    reviewer.approve(agent.claim(run, "refund", amount=1000).review)
    successor = cast.Agent(agent.row)

    assert successor.claim(successor.start(), "refund", amount=1000).status == "go"


def test_only_the_first_worker_gets_a_ready_run(agent, reviewer, run):
    assert agent.resume(run, if_ready=True).refusal == (409, "not_ready")
    reviewer.reject(agent.claim(run, "refund", amount=1000).review)
    assert [each.run_id for each in agent.get("runs", ready="true").results] == [run.run_id]

    assert [agent.resume(run, if_ready=True).http for _ in range(2)] == [200, 409]


def test_a_run_is_not_ready_while_a_resume_review_is_pending(agent, reviewer, run):
    action = agent.claim(run, "refund", amount=1000).review
    resume = agent.ask(run)

    reviewer.approve(action)
    assert not agent.run(run).ready
    reviewer.approve(resume)
    assert agent.run(run).ready
