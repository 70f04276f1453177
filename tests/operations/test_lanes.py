import os
from datetime import timedelta

import pytest
import time_machine
from celery import current_app
from django.conf import settings
from django.db import OperationalError, connection
from django.utils import timezone

from checkpoints.grounds.services import warning_bits
from checkpoints.models import JOB_KINDS
from checkpoints.search.services import sweeping
from tests.cast import do_jobs
from tests.processes import alive, kill, wait_until
from waypost.beat import HAS_WORK, is_worth_sending
from waypost.lanes import LANES, LONG, ROUTINE, URGENT


def lane_of(task):
    queue = current_app.amqp.router.route({}, task)["queue"].name
    [lane] = [each for each in LANES if each.queue == queue]
    return lane


def worth_sending():
    return {task.rpartition(".")[2] for task in HAS_WORK if is_worth_sending(task)}


def test_only_stops_rollbacks_and_seals_share_the_urgent_lane():
    kinds = {name for name, kind in JOB_KINDS.items() if lane_of(kind.task) is URGENT}

    assert kinds == {"rollback", "bulk_stop", "bulk_rollback"}
    assert lane_of("records.tasks.seal_logs") is URGENT
    assert lane_of("checkpoints.tasks.index_runs") is ROUTINE
    assert lane_of("records.tasks.verify_logs") is lane_of(JOB_KINDS["export"].task) is LONG


def test_every_task_that_is_routed_or_left_out_exists():
    current_app.loader.import_default_modules()

    assert {*settings.CELERY_TASK_ROUTES, *HAS_WORK} <= current_app.tasks.keys()


@pytest.mark.parametrize("lane", LANES, ids=lambda lane: lane.name)
def test_an_idle_lane_gets_tasks_as_often_as_monitoring_expects(lane):
    always = settings.CELERY_BEAT_SCHEDULE.keys() - HAS_WORK.keys()
    own = [task for task in always if lane_of(task) is lane]

    assert (
        min(settings.CELERY_BEAT_SCHEDULE[task]["schedule"] for task in own) == lane.pulse_seconds
    )


def test_beat_sends_a_frequent_task_only_while_it_has_work(agent, reviewer, run):
    agent.save(run, {"step": 2}).expect(201)
    agent.claim(run, "refund", amount=100)
    assert worth_sending() == {"index_runs", "examine_actions"}
    reviewer.roll_back(run, to=1).expect(202)

    with time_machine.travel(timezone.now() + timedelta(minutes=2)) as clock:
        assert "send_stale_jobs" in worth_sending()
        do_jobs()
        clock.shift(timedelta(minutes=2))
        sweeping.sweep()
        warning_bits.sweep()

        assert worth_sending() == set()


def test_beat_sends_everything_while_it_cannot_read_the_database(db, monkeypatch):
    def fail(*query):
        raise OperationalError("the connection is closed")

    monkeypatch.setattr(connection, "close", lambda: None)
    with connection.execute_wrapper(fail):
        assert len(worth_sending()) == len(HAS_WORK)


def test_a_rollback_needs_only_its_own_lane_and_a_lane_that_dies_is_replaced(server):
    key = server.populate("bank", people={"reviewer-1": ["reviewer"]}, agents=["triage"])["triage"]
    agent, reviewer = server.client(key), server.sign_in("reviewer-1")
    saved, _ = (agent.post("/api/v1/checkpoints", json={"user_id": 1, "state": n}) for n in (1, 2))
    run = f"/api/v1/runs/{saved.json()['run_id']}"
    parent = server.child("worker")[0]

    def lanes():
        found = {each.nice() - os.nice(0): each for each in parent.children() if alive(each)}
        return len(found) == len(LANES) and {lane: found[lane.niceness] for lane in LANES}

    def status(job):
        return reviewer.get(f"/api/v1/jobs/{job.json()['job_id']}").json()["status"]

    before = wait_until(lanes, "every lane")
    with server.paused("worker"):
        before[URGENT].resume()
        export = reviewer.post(f"{run}/exports", json={})
        body = {"checkpoint_id": saved.json()["checkpoint_id"], "reason": "Again"}
        rollback = reviewer.post(f"{run}/rollbacks", json=body)
        wait_until(lambda: status(rollback) == "done", "the rollback")
        assert status(export) == "queued"
        kill([before[LONG]])

    wait_until(lambda: status(export) == "done", "the export")
    after = wait_until(lanes, "every lane")
    assert [lane for lane in LANES if after[lane] != before[lane]] == [LONG]
    assert "The long lane ended with status -9" in server.log
