"""While one job is under way, the test delivers others' messages, as another thread would."""

import pytest

from checkpoints.jobs.services import jobs, turns
from checkpoints.models import Job


@pytest.fixture
def worker(monkeypatch):
    class Worker:
        done, sent, meanwhile = [], [], []

    def run_job(job_id):
        while Worker.meanwhile:
            turns.take_turn(Worker.meanwhile.pop(0))
        jobs.run_job(job_id)
        Worker.done.append(job_id)

    monkeypatch.setattr(turns, "run_job", run_job)
    monkeypatch.setattr(turns, "send_job", lambda job: Worker.sent.append(str(job.id)))
    monkeypatch.setattr(turns, "_waiting", {})
    return Worker


@pytest.fixture
def exports(reviewer, run, settings, tmp_path):
    settings.SEALS_DIR = tmp_path / "seals"
    return [reviewer.post(f"runs/{run.run_id}/exports").expect(202).job_id for _ in range(3)]


def test_a_tenants_exports_take_one_thread_and_follow_each_other_in_order(worker, exports):
    first, second, third = exports
    worker.meanwhile += [first, second, third, second]

    turns.take_turn(first)

    assert (worker.done, worker.sent) == ([first], [second])
    assert Job.objects.get(id=second).status == "queued"
    turns.take_turn(second)
    turns.take_turn(third)
    assert (worker.done, worker.sent) == (exports, [second, third])


def test_another_tenants_export_does_not_wait(worker, exports, other_tenant, monkeypatch):
    first, theirs, _ = exports
    Job.objects.filter(id=theirs).update(tenant=other_tenant)
    monkeypatch.setattr(jobs, "run_job", lambda job_id: None)
    worker.meanwhile.append(theirs)

    turns.take_turn(first)

    assert worker.done == [theirs, first]


def test_a_job_that_fails_passes_the_turn_on(worker, exports, monkeypatch):
    first, second, _ = exports
    monkeypatch.setattr(jobs, "run_job", lambda job_id: 1 / 0)
    worker.meanwhile.append(second)

    with pytest.raises(ZeroDivisionError):
        turns.take_turn(first)

    assert worker.sent == [second]
