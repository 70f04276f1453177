"""A client that opens a session for each call. Only the conversation lasts, with its `lease`."""

from functools import partial

import pytest

from tests.event_loops import on_its_own_loop
from waypost_client import Waypost


@pytest.fixture
def conversation(session):
    """Like a model, it sends back the last lease that it was given."""

    def conversation(*server):
        lease = None

        async def call(tool, **arguments):
            nonlocal lease
            async with session(*server) as model:
                send = partial(model.call, tool) if "ok" in arguments else getattr(model, tool)
                answer = await send(lease=lease, **arguments)
            lease = answer.get("lease", lease)
            return answer

        return call

    return conversation


def refund(key="refund-1", eur=240):
    return {"key": key, "name": "refund", "params": {"eur": eur}}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@on_its_own_loop
async def test_it_goes_on_and_a_stale_conversation_is_fenced_off(conversation, stdio, transport):
    server = [stdio] if transport == "stdio" else []
    stale, successor = conversation(*server), conversation()
    assert [(await stale("checkpoint_save", state=n)).seq for n in (1, 2)] == [1, 2]
    assert (await successor("checkpoint_save", state=0)).code == "resume_required"

    assert (await successor("checkpoint_restore")).state == 2

    assert (await stale("checkpoint_save", state="stale")).code == "lease_lost"
    assert (await successor("checkpoint_save", state=3)).seq == 3


@pytest.mark.parametrize("run", ["case", "default"])
@on_its_own_loop
async def test_a_stale_lease_is_refused_in_its_successors_session_too(session, run):
    async with session() as model:
        stale = (await model.checkpoint_save(run=run, state=1)).lease
        await model.checkpoint_restore(run=run)

        for answer in (
            await model.checkpoint_save(run=run, state=0, lease=stale),
            await model.plan_status(run=run, plan=[], lease=stale),
            await model.request_review(run=run, key="k", summary="?", lease=stale),
        ):
            assert (answer.code, "lease" in answer) == ("lease_lost", False)
        assert (await model.checkpoint_save(run=run, state=2)).seq == 2


@on_its_own_loop
async def test_only_the_conversation_that_had_the_go_reports_a_failure(conversation, officers):
    stale, model = conversation(), conversation()
    officers.decide(officers.review_at((await stale("claim_action", **refund())).url), "approve")
    await model("checkpoint_restore")
    assert (await stale("claim_action", **refund())).code == "lease_lost"
    failure = {"action_id": (await model("claim_action", **refund())).action_id, "ok": False}

    assert (await stale("report_result", **failure)).status == "refused"
    assert (await conversation()("report_result", **failure)).status == "refused"
    assert (await model("report_result", **failure)).outcome == "failed"


@on_its_own_loop
async def test_after_a_rollback_a_new_key_is_done_and_tells_of_the_edit(
    conversation, officers, environment, user
):
    model = conversation()
    await model("checkpoint_save", state="Request read")
    waiting = await model("claim_action", **refund())
    officers.decide(officers.review_at(waiting.url), "edit", params={"eur": 125})
    go = await model("claim_action", **refund())
    await model("report_result", action_id=go.action_id, ok=True, result="Refund sent.")
    with Waypost(*environment.values()) as waypost:
        officers.decide(officers.roll_back(next(waypost.runs(user)), 1), "approve")
    await model("checkpoint_restore")
    await model("checkpoint_save", state="Charge looked up once more")

    done = await model("claim_action", **refund("refund-invoice-1042"))

    assert (done.status, done.result, done.params) == ("done", "Refund sent.", {"eur": 125})
    assert all("eur was 125 instead of 240" in answer.edit for answer in (go, done))
    assert (await model("claim_action", **refund(eur=51))).status == "waiting"
