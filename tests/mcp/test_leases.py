"""Two sessions of one `waypost-mcp`, on one run."""

import pytest

from tests.event_loops import on_its_own_loop
from waypost_client import Waypost


@pytest.mark.parametrize("run", ["case", "default"])
@on_its_own_loop
async def test_a_stale_session_cannot_overwrite_its_successor(session, run):
    async with session() as stale, session() as successor:
        await stale.checkpoint_save(run=run, state="first")
        await successor.checkpoint_restore(run=run)
        await successor.checkpoint_save(run=run, state="successor's")

        for _ in range(2):
            assert (await stale.checkpoint_save(run=run, state="stale")).code == "lease_lost"
        assert (await stale.plan_status(run=run, plan=[])).code == "lease_lost"
        assert (await stale.finish_run(run=run)).code == "lease_lost"
        assert (await stale.request_review(run=run, key="k", summary="?")).code == "lease_lost"

        assert (await successor.checkpoint_save(run=run, state="next")).seq == 3


@on_its_own_loop
async def test_a_session_that_reconnects_must_restore_before_it_changes_a_run(session):
    async with session() as holder, session() as newcomer:
        await holder.checkpoint_save(state=1)

        assert (await newcomer.checkpoint_save(state=0)).code == "resume_required"
        assert (await newcomer.claim()).code == "resume_required"
        assert (await newcomer.finish_run()).code == "resume_required"

        assert (await holder.checkpoint_save(state=2)).seq == 2
        assert (await newcomer.checkpoint_restore()).state == 2
        assert (await newcomer.checkpoint_save(state=3)).seq == 3


@on_its_own_loop
async def test_a_plain_save_needs_no_restore_in_a_new_session(session):
    for seq in (1, 2):
        async with session() as model:
            await model.plan_status(run="default")
            assert (await model.checkpoint_save(run="default", state=seq)).seq == seq


@on_its_own_loop
async def test_go_is_said_once_whoever_asks(session, officers):
    async with session() as stale, session() as successor:
        officers.decide(officers.review_at((await stale.claim()).url), "approve")
        go = await stale.claim()
        assert go.status == "go"
        assert (await stale.claim()).code == "action_in_progress"

        await successor.checkpoint_restore()
        assert (await stale.claim()).code == "lease_lost"
        guess = await successor.call("report_result", action_id=go.action_id, ok=False)
        assert guess.status == "refused"
        assert (await successor.claim()).code == "outcome_unknown"

        await stale.call("report_result", action_id=go.action_id, ok=True, result="R-1")
        assert (await successor.claim()).result == "R-1"


@on_its_own_loop
async def test_the_session_that_had_the_go_can_report_a_failure(session, officers):
    async with session() as model:
        officers.decide(officers.review_at((await model.claim()).url), "approve")
        go = await model.claim()

        recorded = await model.call("report_result", action_id=go.action_id, ok=False, error="No")

        assert recorded.outcome == "failed"
        assert (await model.claim()).status == "waiting"


@pytest.mark.parametrize("run", ["case", "default"])
@on_its_own_loop
async def test_no_session_saves_over_a_rollback(session, officers, environment, user, run):
    async with session() as model, session() as newcomer:
        await model.checkpoint_save(run=run, state="good")
        await model.checkpoint_save(run=run, state="bad")
        with Waypost(*environment.values()) as waypost:
            review = officers.roll_back(next(waypost.runs(user)), 1)
        assert (await model.checkpoint_save(run=run, state="worse")).code == "run_stopped"

        officers.decide(review, "approve")

        assert (await model.checkpoint_save(run=run, state="worse")).code == "lease_lost"
        assert (await newcomer.checkpoint_save(run=run, state="worse")).code == "resume_required"
        assert (await model.checkpoint_restore(run=run)).state == "good"
