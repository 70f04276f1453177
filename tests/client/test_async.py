import asyncio
import contextlib

import pytest

from tests.event_loops import run_apart
from waypost_client import AsyncWaypost


@pytest.fixture
def with_client(url, key):
    async def session(use):
        async with AsyncWaypost(url, key) as waypost:
            return await use(waypost)

    return lambda use: run_apart(session(use))


@pytest.fixture
def drive_async(with_client, user):
    return lambda agent: with_client(lambda client: client.drive(agent, user_id=user, run="case"))


def test_an_async_agent_waits_and_carries_on(with_client, drive_async, officers, bank, user):
    async def agent(run):
        await run.plan(["Looked"])
        amount = await run.step("Looked", asyncio.sleep, 0, 5)
        return await run.act("pay", bank.pay, {"eur": amount})

    async def carry_on(waypost):
        [outcome] = await waypost.work(agent, once=True, user_id=user)
        return outcome, [each.label async for each in waypost.checkpoints(user)]

    officers.decide(drive_async(agent).review, "approve")
    outcome, labels = with_client(carry_on)

    assert (outcome.result, bank.paid, labels[:3]) == (
        {"receipt": 1},
        [{"eur": 5}],
        ["Result", "pay", "Looked"],
    )


def test_an_async_look_up_is_awaited_and_replayed(drive_async, bank):
    seen = []

    async def get_card(card):
        seen.append(card)
        return {"card": card}

    async def agent(run):
        await run.act("pay", bank.pay, await run.lookup("get_card", get_card, "4417"))

    reviews = [drive_async(agent).review for _ in range(2)]

    assert (seen, reviews[0].review_id) == (["4417"], reviews[1].review_id)


def test_waiting_passes_through_a_task_group(drive_async, bank):
    async def agent(run):
        async with asyncio.TaskGroup() as group:
            group.create_task(run.act("pay", bank.pay))

    assert drive_async(agent).status == "waiting"


def test_an_action_cut_short_by_a_timeout_is_not_tried_again(waypost, drive_async):
    async def agent(run):
        for _ in range(2):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None) as limit:

                    async def hang(params, key, limit=limit):
                        limit.reschedule(0)
                        await asyncio.Event().wait()

                    await run.act("free", hang)

    outcome = drive_async(agent)

    assert (outcome.status, len(list(waypost.actions(outcome.run.run_id)))) == ("waiting", 1)


def test_the_wrong_kind_of_function_never_counts_as_done(waypost, drive, drive_async, user):
    async def never_awaited(*arguments):
        raise AssertionError

    with pytest.raises(TypeError, match="needs AsyncWaypost"):
        drive(never_awaited)
    outcome = drive(lambda run: run.act("free", never_awaited))
    assert (outcome.status, list(waypost.actions(outcome.run.run_id))) == ("failed", [])

    waypost.retry(outcome.run.run_id)
    assert "drives async functions" in drive_async(lambda run: None).run.error
