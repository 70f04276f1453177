"""Real threads, each with its own connection to the database."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from checkpoints.models import Run
from tests.cast import Agent
from tests.records.chains import chain_faults

pytestmark = pytest.mark.usefixtures("transactional_db")


def at_once(agent, call, count=20):
    workers, start = [Agent(agent.row) for _ in range(count)], threading.Barrier(count)

    def work(worker):
        try:
            start.wait()
            return call(worker)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, workers))


def test_twenty_claims_of_one_approved_action_get_one_go(agent, reviewer, run):
    reviewer.approve(agent.claim(run, "refund", amount=5).review).expect(201)

    answers = at_once(agent, lambda worker: worker.claim(run, "refund", amount=5))

    refusals = sorted(answer.refusal for answer in answers)
    assert refusals == [(201, None)] + [(409, "action_in_progress")] * 19


def test_twenty_first_saves_make_one_run_with_a_gapless_seq(agent):
    saved = at_once(agent, lambda worker: worker.post("checkpoints", user_id=1, state=worker.key))

    assert sorted(each.seq for each in saved) == list(range(1, 21))
    assert len({agent.get(f"checkpoints/{each.checkpoint_id}").state for each in saved}) == 20
    assert chain_faults(Run.objects.get().stream) == []


def test_twenty_workers_race_for_a_ready_run_and_one_gets_it(agent, reviewer, run):
    reviewer.approve(agent.ask(run)).expect(201)

    answers = at_once(agent, lambda worker: worker.resume(run, if_ready=True))

    assert sorted(answer.http for answer in answers) == [200] + [409] * 19


def test_a_repeat_that_overtakes_the_original_saves_once(agent):
    def save(_):
        return agent.post("checkpoints", user_id=1, state=1, headers={"Idempotency-Key": "k"})

    assert {each.seq for each in at_once(agent, save, count=8)} == {1}


def test_saves_and_logged_reads_of_one_run_make_one_chain(agent, run):
    """A read locks only the stream, so a save that took it with the run must hold it too."""
    path = f"checkpoints/{agent.save(run, 0).checkpoint_id}"
    turns = itertools.count()

    def save_or_read(worker):
        if next(turns) % 3:
            return [worker.get(path).http for _ in range(5)]
        return [worker.save(run, step).http for step in range(5)]

    answers = at_once(agent, save_or_read, count=6)

    assert sorted(answers) == [[200] * 5] * 4 + [[201] * 5] * 2
    assert chain_faults(Run.objects.get().stream) == []
