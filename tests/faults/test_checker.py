"""The fault run's checker, fed a whole history and then doctored ones."""

import pytest

from benchmarks.faults.checker import STAYER, check, check_recovery
from benchmarks.faults.history import Gap, Stored, Told

AMOUNT = {"amount": 7000}


def checkpoint(seq, sha256, kind="saved", source=""):
    place = {"checkpoint_id": f"c{seq}", "run": "case", "seq": seq}
    return {
        **place,
        "sha256": sha256,
        "kind": kind,
        "source": source,
        "framework_id": "",
        "notes": "",
    }


def approval(person):
    what = {"review_id": "r", "action_id": "a", "params": AMOUNT}
    return {**what, "person": person, "decision": "approve", "at": 1}


@pytest.fixture
def told():
    return Told(
        sent={"answered": ["case", "bb"], "unanswered": ["case", "cc"]},
        saves=[{"checkpoint_id": "c2", "run": "case", "seq": 2, "sha256": "bb"}],
        gos=[{"action_id": "a", "idempotency_key": "k", "params": AMOUNT, "at": 2}],
        deeds=["k"],
        decisions=[approval("one"), approval("two")],
        jobs={"j": "c1"},
    )


@pytest.fixture
def stored():
    action = {"action_id": "a", "idempotency_key": "k", "name": "refund", "params": AMOUNT}
    return Stored(
        checkpoints=[
            checkpoint(1, "aa", "input"),
            checkpoint(2, "bb"),
            checkpoint(3, "aa", "rolled_back", "c1"),
        ],
        actions=[{**action, "status": "done", "releases": 1}],
        decisions=[["r", "one", "approve"], ["r", "two", "approve"]],
        jobs={"j": "done"},
    )


def test_a_save_that_was_never_answered_may_be_stored_or_not(told, stored):
    assert check(told, stored) == []

    stored.checkpoints.append(checkpoint(4, "cc"))
    assert check(told, stored) == []


@pytest.mark.parametrize(
    ("finding", "doctor"),
    [
        ("checkpoint lost", lambda t, s: s.checkpoints.pop(1)),
        ("checkpoint changed", lambda t, s: s.checkpoints[1].update(sha256="cc")),
        ("checkpoint duplicated", lambda t, s: s.checkpoints.append(checkpoint(4, "bb"))),
        ("checkpoint duplicated", lambda t, s: s.checkpoints.append(checkpoint(4, "aa", "input"))),
        ("checkpoints out of sequence", lambda t, s: s.checkpoints[2].update(seq=4)),
        ("action released twice", lambda t, s: t.gos.append(t.gos[0])),
        ("action released twice", lambda t, s: t.deeds.append("k")),
        ("action released twice", lambda t, s: s.actions[0].update(releases=2)),
        ("action released twice", lambda t, s: s.actions.append(s.actions[0] | {"action_id": "b"})),
        ("action lost", lambda t, s: s.actions.clear()),
        ("action released without approval", lambda t, s: t.decisions[1].update(person="one")),
        ("action released without approval", lambda t, s: t.decisions[1].update(at=3)),
        ("action released without approval", lambda t, s: t.decisions[1].update(params={})),
        ("action released without approval", lambda t, s: t.decisions[1].update(decision="reject")),
        ("decision lost", lambda t, s: s.decisions.pop()),
        ("decision duplicated", lambda t, s: s.decisions.append(s.decisions[0])),
        ("job unfinished", lambda t, s: s.jobs.update(j="running")),
        ("job unfinished", lambda t, s: s.jobs.clear()),
        ("job duplicated", lambda t, s: s.jobs.update(another="cancelled")),
        ("rollback wrong", lambda t, s: s.checkpoints.pop()),
        ("rollback wrong", lambda t, s: s.checkpoints[2].update(sha256="bb")),
        ("log damaged", lambda t, s: setattr(s, "damage", "an entry is missing")),
        ("unexpected", lambda t, s: t.surprises.append("500 from POST /checkpoints")),
    ],
)
def test_a_doctored_history_is_found_out(told, stored, finding, doctor):
    doctor(told, stored)

    assert finding in [each.partition(":")[0] for each in check(told, stored)]


@pytest.fixture
def more_work(told, stored):
    """A graph's step and its gated call, a pack, and a user who saved and was erased."""
    step = {"run": "thread", "framework_id": "f", "notes": "nn"}
    told.steps.append(step)
    stored.checkpoints.append({**checkpoint(1, "gg"), "checkpoint_id": "g", **step})
    told.tool_runs.append("thread")
    told.differences += ["taken", "stale_base"]
    told.packs.append({"job_id": "p", "runs": 2, "proved": 2, "problem": None})
    told.saves.append({"checkpoint_id": "gone", "run": "left", "seq": 1, "sha256": "ll"})
    erasure = {"job_id": "e", "user_id": "leaver", "runs": ["left"], "run_ids": ["l"]}
    told.erasures.append({**erasure, "answers": [410, 410]})
    told.jobs["e"], stored.jobs["e"] = "", "done"
    stored.erased, stored.users_in_files = {"l": []}, [STAYER]


@pytest.mark.parametrize(
    ("finding", "doctor"),
    [
        ("step lost", lambda t, s: s.checkpoints.pop()),
        ("step changed", lambda t, s: s.checkpoints[-1].update(notes="other")),
        ("step duplicated", lambda t, s: s.checkpoints.append(s.checkpoints[-1] | {"seq": 2})),
        ("action released twice", lambda t, s: t.tool_runs.append("thread")),
        ("difference refused", lambda t, s: t.differences.append("invalid")),
        ("pack wrong", lambda t, s: t.packs[0].update(problem="A file was changed.")),
        ("pack wrong", lambda t, s: t.packs[0].update(proved=1)),
        ("erasure unfinished", lambda t, s: s.jobs.update(e="cancelled")),
        ("erasure left something", lambda t, s: t.erasures[0].update(answers=[200, 410])),
        ("erasure left something", lambda t, s: s.erased["l"].append("its key")),
        ("erasure left something", lambda t, s: s.erased.clear()),
        ("erasure left something", lambda t, s: s.users_in_files.append("leaver")),
        ("unexpected", lambda t, s: s.users_in_files.clear()),
        ("erased unasked", lambda t, s: s.erased.update(other=[])),
        ("checkpoint lost", lambda t, s: t.erasures[0].update(runs=[])),
        ("file damaged", lambda t, s: setattr(s, "file_damage", "Page 7 is never used")),
    ],
)
def test_a_doctored_graph_pack_or_erasure_is_found_out(told, stored, more_work, finding, doctor):
    assert check(told, stored) == []

    doctor(told, stored)

    assert [each.partition(":")[0] for each in check(told, stored)] == [finding]


@pytest.fixture
def recovered(told, stored):
    """A save that the recovery lost, and an action that went out again after a warning."""
    told.saves.append({"checkpoint_id": "in the gap", "run": "case", "seq": 3, "sha256": "cc"})
    told.gos[0] |= {"run_id": "case", "name": "refund"}
    told.gos.append({**told.gos[0], "action_id": "b", "at": 5})
    told.decisions[:] = [{**approval("one"), "action_id": "b", "warned": True, "at": 4}]
    return Gap(first_save=1, saves=2, ended_at=3, state_ended_at=6)


@pytest.mark.parametrize(
    ("finding", "doctor"),
    [
        ("checkpoint lost", lambda t, s: s.checkpoints.pop(1)),
        ("checkpoint lost", lambda t, s: t.saves.append({**t.saves[1], "checkpoint_id": "later"})),
        ("action released twice", lambda t, s: t.gos.append({**t.gos[1], "at": 7})),
        ("without a person who was told", lambda t, s: t.decisions[0].update(warned=False)),
        ("without a person who was told", lambda t, s: t.decisions[0].update(at=2)),
        ("a new idempotency key", lambda t, s: t.gos[1].update(idempotency_key="new")),
        ("recovered state", lambda t, s: t.gos[1].update(name="notify", action_id="c")),
        ("log damaged", lambda t, s: setattr(s, "damage", "an entry is missing")),
    ],
)
def test_a_doctored_recovery_is_found_out(told, stored, recovered, finding, doctor):
    assert check_recovery(told, stored, recovered) == []

    doctor(told, stored)

    assert any(finding in each for each in check_recovery(told, stored, recovered))
