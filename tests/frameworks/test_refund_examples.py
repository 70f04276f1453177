"""The examples for the OpenAI Agents SDK and Pydantic AI."""

import importlib
import os
import subprocess
import sys

import pytest

from tests.client.officers import Officers
from tests.event_loops import on_its_own_loop
from tests.processes import ROOT
from waypost_client import AsyncWaypost

PEOPLE = {"refund-reviewer-1": ["reviewer"], "refund-reviewer-2": ["reviewer"]}

pytestmark = pytest.mark.parametrize("name", ["openai_agents_refund", "pydantic_ai_refund"])


class Crash(BaseException):
    """Ends a worker as a kill would: nothing is saved or reported."""


@pytest.fixture(scope="module")
def refunds_key(shared_server):
    return shared_server.populate("refunds", people=PEOPLE, agents=["refunds"])["refunds"]


@pytest.fixture(scope="module")
def desk(shared_server, refunds_key):
    return Officers(shared_server, *PEOPLE)


@pytest.fixture
def example(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module(name)


@pytest.fixture
def drive(example, name, shared_server, refunds_key, request):
    async def drive():
        async with AsyncWaypost(shared_server.url, refunds_key) as waypost:
            run = request.node.originalname
            return await waypost.drive(example.handle, user_id=name, run=run, input="Refund me")

    return drive


def test_a_new_process_carries_out_each_decision_once(name, shared_server, refunds_key, desk):
    tickets = ["approved", "edited", "rejected", "garbled"]
    command = [sys.executable, ROOT / f"examples/{name}.py", *tickets]
    environment = os.environ | {"WAYPOST_URL": shared_server.url, "WAYPOST_KEY": refunds_key}
    options = {"env": environment, "text": True}
    with subprocess.Popen([*command, "--wait"], stdout=subprocess.PIPE, **options) as first:
        paused = [first.stdout.readline() for _ in tickets]
        assert first.poll() is None
        first.kill()
    assert all(": waiting." in line for line in paused), paused

    approved, edited, rejected, garbled = (desk.review_at(line.split()[-1]) for line in paused)
    desk.decide(approved, "approve")
    desk.decide(edited, "edit", params={"invoice": "1042", "eur": 60})
    desk.decide(rejected, "reject", reason="Paid last week")
    desk.decide(garbled, "edit", params={"invoice": "1042", "eur": "sixty"})
    # Each ticket twice: a finished run must not pay again.
    lines = subprocess.check_output([*command, *tickets], timeout=90, **options).splitlines()

    assert [line.split()[2] for line in lines if line.startswith("bank:")] == ["120.00", "60.00"]
    said = dict(line.split(": agent: ") for line in lines if ": agent: " in line)
    assert said["ticket-approved"] == "Refunded 120.00 euros for invoice 1042."
    assert said["ticket-edited"] == "Refunded 60.00 euros for invoice 1042."
    assert "Paid last week" in said["ticket-rejected"]
    assert said["ticket-garbled"].startswith("Not done.")
    assert sum(": finished." in line for line in lines) == 2 * len(tickets)


@on_its_own_loop
async def test_an_approval_holds_when_the_run_is_reloaded_with_a_new_context(
    example, drive, desk, monkeypatch, capsys
):
    carry_on = example.carry_on

    async def carry_on_and_crash(*arguments):
        await carry_on(*arguments)
        raise Crash

    desk.decide((await drive()).review, "approve")
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(example, "carry_on", carry_on_and_crash)
        await drive()

    outcome = await drive()

    assert (outcome.status, outcome.result) == (
        "finished",
        "Refunded 120.00 euros for invoice 1042.",
    )
    assert capsys.readouterr().out.count("bank: refund") == 1


@on_its_own_loop
async def test_after_a_rollback_the_model_asks_again_and_nothing_is_paid_again(drive, desk, capsys):
    desk.decide((await drive()).review, "approve")
    first = await drive()
    desk.decide(desk.roll_back(first.run, 1), "approve")

    second = await drive()

    assert (second.status, second.result) == ("finished", first.result)
    assert capsys.readouterr().out.count("bank: refund") == 1
