"""The job may be repeated or killed, a recovery may go back, and a case's cost stays the same."""

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Checkpoint, Job, Run
from checkpoints.replays.services import preparing
from tests import cast
from tests.records.story import damage
from tests.replays.steps import refunded, start_replay, user

pytestmark = pytest.mark.usefixtures("refunds")


def test_a_job_that_is_killed_midway_and_run_twice_makes_each_case_once(
    agent, revealer, monkeypatch
):
    claims = [refunded(agent, name) for name in "abc"]
    candidate = start_replay(revealer, *claims, prepare=False)
    tick_off = preparing.tick_off

    def die_at_the_second(item, outcome):
        if str(item.run_id) == claims[1].run.run_id:
            raise OperationalError
        tick_off(item, outcome)

    with monkeypatch.context() as patched:
        patched.setattr(preparing, "tick_off", die_at_the_second)
        run_job(candidate.replay_id)
    assert candidate.decide(100).verdict == "same"
    assert (candidate.status().status, candidate.status().cases) == ("preparing", 1)

    # A second worker does the whole job while the first is between reading a run and locking it.
    plan_cases = preparing.plan_cases

    def overtaken(*arguments, **options):
        monkeypatch.setattr(preparing, "plan_cases", plan_cases)
        run_job(candidate.replay_id)
        return plan_cases(*arguments, **options)

    monkeypatch.setattr(preparing, "plan_cases", overtaken)
    run_job(candidate.replay_id)

    assert [case.action_ids for case in candidate.cases()] == [[each.action_id] for each in claims]
    assert Run.objects.exclude(replay=None).count() == 3
    assert revealer.events(claims[1].run).count("content.revealed") == 1
    assert damage() == ""


def test_a_damaged_run_is_not_run_and_the_others_are(agent, revealer):
    broken, whole = refunded(agent, "a"), refunded(agent, "b")
    Checkpoint.objects.filter(run=broken.run.run_id).update(encrypted_state=b"x" * 60)

    candidate = start_replay(revealer, broken, whole)

    assert "damaged" in candidate.cases()[0].why_not_run
    candidate.decide(100)
    assert candidate.counts() == {"not_run": 1, "same": 1}


def test_a_case_costs_as_many_queries_among_a_hundred_as_among_ten(agent, revealer):
    asked = {"messages": [user("Refund me")]}
    runs = [agent.start(f"chat-{number}", input=asked) for number in range(100)]
    claims = [agent.claim(run, "refund", amount=100).expect(201) for run in runs]

    def count(work):
        with CaptureQueriesContext(connection) as queries:
            work()
        return len(queries)

    def cost(size):
        candidate = start_replay(revealer, *claims[:size], prepare=False)
        making = count(cast.do_jobs)
        first, second = candidate.cases()[:2]
        candidate.decide(100, case=first)
        running = count(lambda: candidate.decide(100, case=second))
        return making / size, running, count(candidate.cases), count(candidate.status)

    (few_made, *few), (many_made, *many) = cost(10), cost(100)

    assert many == few
    assert many_made <= few_made * 1.05
    assert not Job.objects.filter(status__in=Job.ACTIVE)
