"""The examples for the OpenAI Agents SDK and Pydantic AI."""

import os
import subprocess
import sys

import pytest

from tests.client.officers import Officers
from tests.processes import ROOT

PEOPLE = {"refund-reviewer-1": ["reviewer"], "refund-reviewer-2": ["reviewer"]}

pytestmark = pytest.mark.parametrize("name", ["openai_agents_refund", "pydantic_ai_refund"])


@pytest.fixture(scope="module")
def refunds_key(shared_server):
    return shared_server.populate("refunds", people=PEOPLE, agents=["refunds"])["refunds"]


@pytest.fixture(scope="module")
def desk(shared_server, refunds_key):
    return Officers(shared_server, *PEOPLE)


def test_a_new_process_carries_out_each_decision_once(name, shared_server, refunds_key, desk):
    tickets = ["approved", "edited", "rejected", "garbled", "stopped"]
    command = [sys.executable, ROOT / f"examples/{name}.py", *tickets]
    environment = os.environ | {"WAYPOST_URL": shared_server.url, "WAYPOST_KEY": refunds_key}
    options = {"env": environment, "text": True}
    with subprocess.Popen([*command, "--wait"], stdout=subprocess.PIPE, **options) as first:
        paused = [first.stdout.readline() for _ in tickets]
        assert first.poll() is None
        first.kill()
    assert all(": waiting." in line for line in paused), paused

    approved, edited, rejected, garbled, _ = (desk.review_at(line.split()[-1]) for line in paused)
    desk.decide(approved, "approve")
    desk.decide(edited, "edit", params={"invoice": "1042", "eur": 60})
    desk.decide(rejected, "reject", reason="Paid last week")
    desk.decide(garbled, "edit", params={"invoice": "1042", "eur": "sixty"})
    stopped = subprocess.check_output([*command[:2], "stopped", "--say", "Stop!"], **options)
    # Each ticket twice: a finished run must not pay again, and still has its reply.
    lines = subprocess.check_output([*command, *tickets], timeout=90, **options).splitlines()

    assert [line.split()[2] for line in lines if line.startswith("bank:")] == ["120.00", "60.00"]
    replies = [line.split(": agent: ") for line in lines if ": agent: " in line]
    assert replies[: len(tickets)] == replies[len(tickets) :]
    said = dict(replies)
    assert said["ticket-approved"] == "Refund sent."
    assert "eur was 60 instead of 120" in said["ticket-edited"]
    assert "Paid last week" in said["ticket-rejected"]
    assert "did not happen. The parameters do not fit the tool: eur:" in said["ticket-garbled"]
    assert stopped == "ticket-stopped: agent: All right, nothing is refunded.\n"
    assert said["ticket-stopped"] == "All right, nothing is refunded."
