import contextlib
import itertools
from unittest.mock import ANY

import pytest

from tests.client.line import Crash, crash, drop
from waypost_client import AgentSuspended, ForeignRun, InputDiffers, Unreachable, Waypost


def test_a_run_goes_on_after_a_crash_and_sees_the_same_values(waypost, drive, user):
    calls, seen = [], []

    def look(name):
        calls.append(name)
        if calls == ["a", "b"]:
            crash()
        return {1: (name, 2.5)}

    def agent(run):
        seen.append(run.step("Looked", look, "a"))
        return run.step("Looked", look, name=run.input)

    with pytest.raises(Crash):
        drive(agent, input="b")
    outcome = drive(agent, input="ignored")

    assert calls == ["a", "b", "b"]
    assert seen == [{"1": ["a", 2.5]}] * 2
    assert (outcome.status, outcome.result) == ("finished", {"1": ["b", 2.5]})
    assert waypost.checkpoint(outcome.run.head_id).state == {
        "input": "b",
        "steps": {"Looked": {"1": ["a", 2.5]}, "Looked (2)": {"1": ["b", 2.5]}},
        "program": ANY,
        "format": 1,
        "result": {"1": ["b", 2.5]},
    }


def test_a_label_that_looks_like_a_repeat_keeps_its_own_result(drive):
    def agent(run):
        return [run.step(label, str, n) for n, label in enumerate(["A (2)", "A", "A", "A (3)"])]

    assert drive(agent).result == ["0", "1", "2", "3"]


def test_changing_a_result_or_the_input_does_not_change_the_record(waypost, drive):
    def agent(run):
        run.input.append("changed")
        run.step("First", list).append("changed")
        run.step("Second", lambda: None)

    state = waypost.checkpoint(drive(agent, input=[]).run.head_id).state

    assert (state["input"], state["steps"]) == ([], {"First": [], "Second": None})


def test_tags_may_be_made_from_the_result(waypost, drive):
    outcome = drive(lambda run: run.step("Decided", str, "block", tags=lambda d: {"decision": d}))

    [step] = waypost.checkpoints(run_id=outcome.run.run_id, label="Decided")
    assert step.tags == {"decision": "block"}


@pytest.mark.parametrize(("seq", "expected"), [(1, ["in", 3, 4]), (2, ["in", 1, 3])])
def test_a_worker_redoes_what_a_rollback_took_away(drive, work, officers, seq, expected):
    counter = itertools.count(1)

    def agent(run):
        return [run.input, run.step("One", next, counter), run.step("Two", next, counter)]

    review = officers.roll_back(drive(agent, input="in").run, seq)
    assert (drive(agent).status, work(agent)) == ("waiting", [])
    officers.decide(review, "approve")

    assert [each.result for each in work(agent)] == [expected]


def test_an_exception_fails_the_run_and_a_retry_keeps_its_steps(waypost, drive, work):
    faults, counter = [ValueError("no\0model \ud83d" + "!" * 20_000)], itertools.count(1)

    def agent(run):
        number = run.step("Counted", next, counter)
        if faults:
            raise faults.pop()
        return number

    failed = drive(agent)
    assert (failed.status, type(failed.error)) == ("failed", ValueError)
    assert failed.run.error.startswith(r"ValueError: no\0model \ud83d!")
    assert (drive(agent).status, drive(agent).reason) == ("failed", failed.run.error)

    waypost.retry(failed.run.run_id)
    assert [each.result for each in work(agent)] == [1]


def test_a_finished_run_gives_its_result_again_and_refuses_another_input(drive):
    drive(lambda run: {"paid": run.input["eur"]}, input={"eur": 5, "to": ("a",)})

    for same in (None, {"to": ["a"], "eur": 5.0}):
        outcome = drive(lambda run: crash(), input=same)
        assert (outcome.status, outcome.result) == ("finished", {"paid": 5})
    with pytest.raises(InputDiffers, match=r"'case' \(finished\) was started with another input"):
        drive(lambda run: crash(), input={"eur": 6, "to": ["a"]})


def test_a_result_does_not_outlive_a_rollback(drive, work, officers):
    results = [None, "first"]

    def agent(run):
        return results.pop()

    officers.decide(officers.roll_back(drive(agent).run, 2), "approve")
    work(agent)

    assert drive(agent).result is None


def test_a_result_that_json_cannot_hold_still_finishes_the_run(drive):
    outcome = drive(lambda run: {1, 2})

    assert (outcome.status, outcome.result) == ("finished", {1, 2})


def test_a_result_that_json_cannot_hold_names_its_step(drive):
    outcome = drive(lambda run: run.step("Scored", lambda: {"p": float("nan")}))

    assert "In step 'Scored', result['p'] is NaN" in outcome.run.error


def test_a_stop_ends_the_function_whatever_it_catches(drive, officers):
    later = []

    def agent(run):
        with contextlib.suppress(BaseException):
            run.step("Slow", lambda: officers.stop(run.info))
        with contextlib.suppress(BaseException):
            run.step("Later", later.append, 1)

    assert (drive(agent).status, drive(agent).status, later) == ("stopped", "stopped", [])


def test_a_stalled_worker_yields_to_its_successor(waypost, drive, user):
    def stall():
        lease = waypost.resume(user, "case").lease
        waypost.save(user, {"input": None, "steps": {}}, "Successor", run="case", lease=lease)

    outcome = drive(lambda run: run.step("Stalled", stall))

    assert (outcome.status, outcome.run.status) == ("waiting", "running")
    assert next(waypost.checkpoints(user)).label == "Successor"


def test_a_stalled_worker_cannot_fail_its_successors_run(waypost, drive, user):
    def agent(run):
        waypost.resume(user, "case")
        raise TimeoutError

    assert drive(agent).run.status == "running"


@pytest.mark.parametrize("through_run", [True, False])
def test_an_outage_never_fails_a_run(waypost, line, drive, user, through_run):
    def agent(run):
        if not through_run:
            waypost.save(user, 1)
        try:
            run.step("One", int)
        except Exception as error:
            raise RuntimeError("The agent's own wrapper") from error

    line.before("/checkpoints", drop, times=7)
    with pytest.raises(Unreachable):
        drive(agent)

    assert next(waypost.runs(user, run="case")).status == "running"
    assert drive(agent).status == "finished"


def test_a_suspension_ends_the_function_and_is_raised(url, keys, officers, user):
    def agent(run):
        with contextlib.suppress(Exception):
            run.step("Slow", officers.suspend, "bank", "suspect")
        crash()

    with Waypost(url, keys["suspect"]) as waypost, pytest.raises(AgentSuspended):
        waypost.drive(agent, user_id=user, run="case")


def test_an_action_inside_a_step_is_refused(drive, bank):
    outcome = drive(lambda run: run.step("Outer", run.act, "free", bank.pay))

    assert ("one step, action or question at a time" in outcome.reason, bank.paid) == (True, [])


@pytest.mark.parametrize(
    "state", [{"mine": 1}, {"input": 1, "steps": {}}, {"input": 1, "steps": {}, "format": 2}]
)
def test_a_run_saved_by_hand_or_in_another_format_is_left_as_it_is(waypost, drive, user, state):
    saved = waypost.save(user, state, run="case")

    with pytest.raises(ForeignRun):
        drive(lambda run: run.step("One", int))

    assert waypost.run(saved.run_id).head_id == saved.checkpoint_id
