"""A fork that is given the name of a restricted run gives no hint of that run."""

import pytest

from tests.records.story import damage, seal
from tests.visibility.steps import page


@pytest.fixture
def restricted(agent, colleague, auditor):
    run = agent.start("sar-1", input={"step": "restricted"})
    colleague.post(f"runs/{run.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    return run


def test_the_person_is_answered_as_for_any_free_name(run, restricted, reviewer):
    step = reviewer.checkpoint(run, 1)

    taken, free = (reviewer.fork(step, name).expect(201) for name in ("sar-1", "sar-2"))

    differing = {name for name, value in vars(taken).items() if value != getattr(free, name)}
    assert differing == {
        "run_id",
        "name",
        "head_id",
        "created_at",
        "last_call_at",
        "url",
        "response",
    }
    assert taken.name == "sar-1"
    assert reviewer.events(taken) == reviewer.events(free)
    assert [each.run_id for each in reviewer.get("runs", run="sar-1").results] == [taken.run_id]
    assert f"fork-{taken.run_id}" not in page(reviewer, f"/runs/{taken.run_id}/")
    for name in ("sar-1", "sar-2"):
        assert reviewer.fork(step, name).refusal == (409, "run_exists")


def test_the_form_gives_no_hint_either(run, restricted, reviewer):
    sent = reviewer.client.post(f"/checkpoints/{run.head_id}/fork/", {"run": "sar-1"}, follow=True)

    assert "Forked from checkpoint 1" in sent.text


def test_the_agent_drives_both_and_confuses_neither(agent, run, restricted, reviewer):
    fork = reviewer.fork(reviewer.checkpoint(run, 1), "sar-1").expect(201)

    [ready] = agent.get("runs", ready=True).results
    resumed = agent.post("runs/resume", user_id="u-17", run=ready.name, if_ready=True).expect(200)

    assert (resumed.run.run_id, resumed.checkpoint.state) == (fork.run_id, {"step": 1})
    assert agent.resume(restricted).checkpoint.state == {"step": "restricted"}
    for name, meant in (("sar-1", restricted), (ready.name, fork)):
        for route in ("runs", "checkpoints"):
            found = agent.get(route, user_id="u-17", run=name).results
            assert {each.run_id for each in found} == {meant.run_id}
    seal()
    assert damage() == ""


def test_whoever_can_see_the_run_is_told_that_its_name_is_taken(agent, run, restricted, colleague):
    for caller in (agent, colleague):
        assert caller.fork(caller.checkpoint(run, 1), "sar-1").refusal == (409, "run_exists")
