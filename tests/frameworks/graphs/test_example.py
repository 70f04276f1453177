"""The example, in processes of its own."""

import os
import subprocess
import sys

import pytest

from tests.processes import ROOT


@pytest.fixture
def example(shared_server, graph_keys):
    environment = os.environ | {"WAYPOST_URL": shared_server.url}
    environment["WAYPOST_KEY"] = graph_keys["example"]

    def begin(*arguments):
        command = [sys.executable, "-u", ROOT / "examples/langgraph_refund.py", *arguments]
        return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE)

    return begin


def test_a_killed_agent_goes_on_in_a_new_process_as_the_officer_decided(example, officers, user):
    threads = [f"{user}-{number}" for number in range(3)]
    with example("start", *threads, "--then-work") as first:
        try:
            before = [first.stdout.readline() for _ in threads]
            assert first.poll() is None
        finally:
            first.kill()
        assert "bank:" not in "".join(before) + first.stdout.read()
    approved, edited, rejected = (officers.review_at(line.split()[-1]) for line in before)

    officers.decide(approved, "approve")
    officers.decide(edited, "edit", params=edited.action.params | {"amount": 100})
    officers.decide(rejected, "reject", reason="Already refunded")
    with example("work", "--once") as second:
        after = second.communicate(timeout=90)[0].splitlines()

    refunds = [line.split(" (")[0] for line in after if line.startswith("bank:")]
    assert sorted(refunds) == ["bank: refund 100.00 for T-8841", "bank: refund 240.00 for T-8841"]
    [refusal] = [line for line in after if line.startswith(threads[2])]
    assert "Already refunded" in refusal
