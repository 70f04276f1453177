import asyncio
import socket

import pytest
from mcp import Client

from tests.event_loops import on_its_own_loop
from tests.mcp.conftest import Model
from waypost_client import AsyncWaypost, Waypost
from waypost_client.mcp.server import make_server


@pytest.mark.parametrize("transport", ["stdio", "http_url"])
@on_its_own_loop
async def test_a_client_saves_restores_plans_retries_and_claims(
    transport, stdio, http_url, session, officers, user
):
    async with session(stdio if transport == "stdio" else http_url) as model:
        tools = {tool.name: tool for tool in (await model.client.list_tools()).tools}
        assert set(tools) == {
            *("checkpoint_save", "finish_run", "checkpoint_restore", "checkpoint_list"),
            *("checkpoint_fork", "request_review", "claim_action", "report_result"),
            *("plan_status", "retry_job"),
        }
        assert tools["checkpoint_save"].input_schema["required"] == ["user_id", "state"]
        await model.call("checkpoint_save", user_id=user, state=[1])
        assert (await model.call("checkpoint_restore", user_id=user)).state == [1]

        first = await model.checkpoint_save(state={"step": 1}, label="Read")
        await model.checkpoint_save(state={"step": 2})
        assert (await model.checkpoint_restore(checkpoint_id=first.checkpoint_id)).state.step == 1
        listed = await model.checkpoint_list(limit=2)
        assert ([each.seq for each in listed.checkpoints], listed.more) == ([3, 2], True)

        await model.plan_status(plan=[{"step": "Read", "status": "done"}, {"step": "Refund"}])
        assert (await model.plan_status()).progress == {"done": 1, "total": 2}

        assert (await model.finish_run(outcome="failed", error="Timeout")).status == "failed"
        assert (await model.retry_job()).status == "reopened"
        assert (await model.claim()).code == "resume_required"
        assert (await model.checkpoint_restore()).plan[1].step == "Refund"

        waiting = await model.claim()
        assert (waiting.status, "params" in waiting) == ("waiting", False)
        assert waiting.next.startswith("Do NOT do the action.")
        officers.decide(officers.review_at(waiting.url), "edit", params={"eur": 60})
        go = await model.claim()
        assert (go.status, go.params) == ("go", {"eur": 60})
        await model.call("report_result", action_id=go.action_id, ok=True, result="R-1")
        done = await model.claim()
        assert (done.status, done.result) == ("done", "R-1")
        assert (await model.finish_run()).status == "finished"


@on_its_own_loop
async def test_a_rejection_gives_the_reason_and_says_not_to_act(session, officers):
    async with session() as model:
        officers.decide(officers.review_at((await model.claim()).url), "reject", reason="Paid")

        refused = await model.claim()

    assert (refused.code, refused.reason) == ("action_rejected", "Paid")
    assert refused.next.startswith("Do NOT do this action")


@on_its_own_loop
async def test_a_model_cannot_hide_that_it_wrote_a_state(session, environment):
    async with session() as model:
        saved = await model.checkpoint_save(state=1, tags={"written_by": "code", "case": "C-1"})

    async with AsyncWaypost(environment["WAYPOST_URL"], environment["WAYPOST_KEY"]) as waypost:
        checkpoint = await waypost.checkpoint(saved.checkpoint_id)
    assert checkpoint.tags == {"written_by": "model", "case": "C-1"}


@on_its_own_loop
async def test_a_question_pauses_the_run_until_it_is_answered(session, officers):
    ask = {"key": "travel", "summary": "Unsure", "question": "Abroad?"}
    async with session() as model:
        await model.checkpoint_save(state=1)
        waiting = await model.request_review(**ask)
        assert (await model.checkpoint_save(state=2)).code == "resume_required"
        paused = await model.checkpoint_restore()
        assert (paused.status, "state" in paused) == ("waiting", False)

        officers.decide(officers.review_at(waiting.url), "respond", answer="No")

        assert (await model.request_review(**ask)).answer == "No"
        assert (await model.request_review(**ask | {"question": "Alive?"})).code == "invalid"
        assert (await model.checkpoint_restore()).state == 1
        assert (await model.checkpoint_save(state=2)).status == "saved"


@on_its_own_loop
async def test_a_fork_is_told_not_to_act(session):
    async with session() as model:
        saved = await model.checkpoint_save(state=1)
        await model.call("checkpoint_fork", checkpoint_id=saved.checkpoint_id, run="trial")

        assert (await model.checkpoint_restore(run="trial")).state == 1
        assert (await model.claim_action(run="trial", key="k", name="pay")).code == "dry_run"


@on_its_own_loop
async def test_parallel_first_calls_share_one_lease(session):
    async with session() as model:
        saves = await asyncio.gather(*(model.checkpoint_save(state=n) for n in range(4)))

    assert sorted(saved.seq for saved in saves) == [1, 2, 3, 4]


@on_its_own_loop
async def test_bad_arguments_are_named(session):
    async with session() as model:
        for answer, named in [
            (await model.checkpoint_save(), "state"),
            (await model.checkpoint_save(state=1, lease="mine"), "lease"),
            (await model.checkpoint_save(state=1, user_id=True), "user_id"),
            (await model.checkpoint_save(state=1, label="a\0"), "label"),
            (await model.checkpoint_restore(checkpoint_id="last"), "'last' is not an id"),
            (await model.plan_status(plan=[{"step": "a", "status": "ok"}]), "plan.0.status"),
        ]:
            assert (answer.code, named in answer.detail) == ("invalid", True), answer
        assert (await model.finish_run(run="typo")).code == "not_found"
        assert (await model.checkpoint_save(state=None, user_id=17, run=None)).run == "default"


@on_its_own_loop
async def test_a_state_that_only_json_can_hold_is_restored(session, environment, user):
    state = {"ref": 2**128, "text": "cut \ud83d \0"}
    with Waypost(*environment.values()) as waypost:
        waypost.save(user, state, run="case")

    async with session() as model:
        assert (await model.checkpoint_restore()).state == state


@on_its_own_loop
async def test_a_key_gets_only_its_tools_and_its_user(shared_server, saver_key):
    waypost = AsyncWaypost(shared_server.url, saver_key)
    async with waypost, Client(make_server(waypost)) as client:
        model = Model(client, run="case")
        tools = (await client.list_tools()).tools

        assert [tool.name for tool in tools] == ["checkpoint_save", "finish_run"]
        assert tools[0].input_schema["required"] == ["state"]
        assert [(await model.checkpoint_save(state=n)).seq for n in (1, 2)] == [1, 2]
        assert (await model.checkpoint_save(state=1, user_id="u-18")).code == "forbidden"
        assert (await model.checkpoint_restore()).code == "tool_not_assigned"
        assert (await model.finish_run()).status == "finished"


@on_its_own_loop
async def test_an_outage_is_never_a_go():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        waypost = AsyncWaypost(f"http://127.0.0.1:{deaf.getsockname()[1]}", "wp_key", retries=0)
        async with waypost, Client(make_server(waypost)) as client:
            answer = await Model(client, user_id="u-17", run="case").claim()

    assert answer.code == "unreachable"
    assert "Take no action" in answer.next


@on_its_own_loop
async def test_a_restore_gives_a_large_result(session, officers):
    letter = "Nothing of note on this page. " * 1000
    async with session() as model:
        await model.checkpoint_restore()
        officers.decide(officers.review_at((await model.claim()).url), "approve")
        go = await model.claim()
        await model.call("report_result", action_id=go.action_id, ok=True, result=letter)

        [action] = (await model.checkpoint_restore()).actions

    assert (action.result, "left_out" in action) == (letter, False)
