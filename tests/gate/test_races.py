"""Two calls at once, on real threads, end as if one had come after the other."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
from django.db import connection

from checkpoints.models import Run
from tests.cast import do_jobs
from tests.records.chains import chain_faults

pytestmark = pytest.mark.usefixtures("transactional_db", "refunds")

FREE_ROUNDS = 4
# How long a call stands still to let its rival overtake. A lock keeps the rival out for all of it.
OPENING_SECONDS = 0.3


def in_threads(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def together(one, other):
    barrier = Barrier(2)
    return in_threads(lambda: (barrier.wait(), one())[1], lambda: (barrier.wait(), other())[1])


def overtaken(leader, rival):
    """The rival starts when the leader has made its checks and is about to write."""
    checked, rival_done = Event(), Event()

    def pause_before_writing(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE")) and "session" not in sql and not checked.is_set():
            checked.set()
            rival_done.wait(OPENING_SECONDS)
        return execute(sql, *rest)

    def lead():
        with connection.execute_wrapper(pause_before_writing):
            return leader()

    def follow():
        assert checked.wait(60)
        answer = rival()
        rival_done.set()
        return answer

    return in_threads(lead, follow)


def overtaking(rival, leader):
    return overtaken(leader, rival)[::-1]


@pytest.fixture
def winners(agent):
    """Hold a race in each forced order and then freely. Gives who won the forced two."""

    def winners(race):
        ways = [overtaken, overtaking, *[together] * FREE_ROUNDS]
        won = [race(agent.start(f"race-{number}"), way) for number, way in enumerate(ways)]
        assert [fault for run in Run.objects.all() for fault in chain_faults(run.stream)] == []
        return won[:2]

    return winners


def test_approve_against_reject(agent, reviewer, colleague, winners):
    def race(run, way):
        review = agent.claim(run, "refund", amount=1000).review

        yes, no = way(lambda: reviewer.approve(review), lambda: colleague.reject(review))

        (decision,) = agent.review(review).decisions
        outcome = (yes.refusal, no.refusal, agent.claim(run, "refund", amount=1000).http)
        taken, closed = (201, None), (409, "review_closed")
        expected = {"approve": (taken, closed, 201), "reject": (closed, taken, 403)}
        assert outcome == expected[decision.decision]
        return decision.decision

    assert winners(race) == ["approve", "reject"]


def test_approve_against_rollback(agent, reviewer, colleague, winners):
    def race(run, way):
        agent.save(run, {"step": 2})
        review = agent.claim(run, "refund", amount=1000).review
        body = {"checkpoint_id": run.head_id, "reason": "Bad data"}

        yes, back = way(
            lambda: reviewer.approve(review),
            lambda: colleague.post(f"runs/{run.run_id}/rollbacks", **body),
        )

        assert back.http == 202
        assert yes.refusal in [(201, None), (409, "review_closed")]
        review = agent.review(review)
        assert (review.status, len(review.decisions)) == ("void", yes.http == 201)
        do_jobs()
        reviewer.approve(*reviewer.pending(run)).expect(201)
        assert agent.resume(run).checkpoint.state == {"step": 1}
        assert agent.claim(run, "refund", amount=1000).status == "waiting"
        return "approve" if yes.http == 201 else "rollback"

    assert winners(race) == ["approve", "rollback"]


def test_claim_against_stop(agent, reviewer, winners):
    def race(run, way):
        reviewer.approve(agent.claim(run, "refund", amount=1000).review)

        claim, stop = way(
            lambda: agent.claim(run, "refund", amount=1000), lambda: reviewer.stop(run)
        )

        assert stop.status == reviewer.run(run).status == "stopped"
        (action,) = reviewer.get(f"runs/{run.run_id}/actions").results
        watched = ("action.released", "action.voided", "run.stopped")
        order = [event for event in reviewer.events(run) if event in watched]
        assert (claim.refusal, action.status, order) in [
            ((201, None), "outcome_unknown", ["action.released", "run.stopped"]),
            ((409, "run_stopped"), "void", ["run.stopped", "action.voided"]),
        ]
        return "claim" if claim.http == 201 else "stop"

    assert winners(race) == ["claim", "stop"]
