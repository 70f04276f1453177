import logging
import threading
from functools import partial

import httpx
import pytest

from tests.client.line import Crash, crash, drop
from tests.processes import wait_until
from waypost_client import Unauthenticated, Unreachable, Waypost


@pytest.fixture
def work(work):
    return partial(work, program="p")


@pytest.fixture
def make_ready(waypost, user):
    def make(name):
        failed = waypost.drive(lambda run: 1 / 0, user_id=user, run=name, input=name, program="p")
        return waypost.retry(failed.run.run_id)

    return make


def test_one_runs_exception_does_not_end_the_worker(work, make_ready):
    for name in ("0", "1", "2"):
        make_ready(name)

    outcomes = work(lambda run: 1 / (int(run.input) - 1))

    assert {each.run.name: each.status for each in outcomes} == {
        "0": "finished",
        "1": "failed",
        "2": "finished",
    }


def test_losing_the_race_for_a_run_is_quiet(url, key, user, line, work, make_ready, caplog):
    make_ready("case")
    caplog.clear()
    with Waypost(url, key) as rival:
        line.before("/resume", lambda: rival.resume(user, "case", if_ready=True))

        assert work(lambda run: crash()) == []

    assert [each for each in caplog.records if each.levelno >= logging.WARNING] == []


def test_a_worker_outlasts_an_outage_and_stops_when_told(waypost, line, user, make_ready):
    run, stop = make_ready("case"), threading.Event()
    line.before("/runs", drop, times=10)

    waypost.work(lambda run: stop.set(), user_id=user, stop=stop, program="p")

    assert waypost.run(run.run_id).status == "finished"


@pytest.mark.parametrize("code", ["agent_suspended", "tenant_suspended"])
def test_a_worker_outlasts_a_suspension(waypost, line, user, make_ready, code):
    run, stop = make_ready("case"), threading.Event()
    line.before("/runs", lambda: httpx.Response(403, json={"code": code, "detail": "Suspended."}))

    waypost.work(lambda run: stop.set(), user_id=user, stop=stop, program="p")

    assert waypost.run(run.run_id).status == "finished"


def test_a_stopped_worker_takes_no_further_run(waypost, user, work, make_ready):
    make_ready("a"), make_ready("b")
    stop = threading.Event()

    assert len(work(lambda run: stop.set(), stop=stop)) == 1
    assert len(list(waypost.runs(user, ready=True))) == 1


def test_a_worker_that_cannot_work_says_so(url, key, line, work):
    line.before("/runs", drop, times=7)
    with pytest.raises(Unreachable):
        work(print)
    with Waypost(url, key + "x") as waypost, pytest.raises(Unauthenticated):
        waypost.work(print)


def test_a_quiet_run_is_taken_over_only_on_request(waypost, drive, work, user):
    with pytest.raises(Crash):
        drive(lambda run: crash(), input="left behind", program="p")
    wait_until(lambda: list(waypost.runs(user, quiet=True)))

    assert work(lambda run: run.input) == []
    assert [each.result for each in work(lambda run: run.input, quiet=True)] == ["left behind"]


def test_another_programs_run_stays_ready(waypost, work, user):
    fork = waypost.fork(waypost.save(user, {"messages": []}).checkpoint_id, "theirs")

    assert work(lambda run: crash()) == []
    assert waypost.run(fork.run_id).ready
