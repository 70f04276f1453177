"""The examples, in processes of their own."""

import os
import subprocess
import sys
import threading

import pytest

from tests.processes import ROOT


@pytest.fixture
def example(shared_server, graph_keys):
    environment = os.environ | {"WAYPOST_URL": shared_server.url}
    environment["WAYPOST_KEY"] = graph_keys["example"]

    def begin(*arguments, name="refund"):
        command = [sys.executable, "-u", ROOT / f"examples/langgraph_{name}.py", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, text=True, **pipes)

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


def test_the_chat_goes_on_while_it_waits_and_the_reply_reaches_the_customer(
    example, officers, user
):
    with example(user, name="chat") as chat:
        watchdog = threading.Timer(120, chat.kill)
        watchdog.start()

        def say(words, lines):
            print(words, file=chat.stdin, flush=True)
            return [chat.stdout.readline().strip() for _ in range(lines)]

        try:
            assert say("Hello", 1) == [f"{user}: How can I help with your card?"]
            first, _ = say("Please refund the double charge", 2)
            second, _ = say("Any news?", 2)
            review = officers.review_at(second.split()[-1])
            officers.decide(review, "edit", params=review.action.params | {"amount": 125})
            paid, reply = (chat.stdout.readline() for _ in range(2))
            rest = chat.communicate("Thanks\n")[0]
        finally:
            watchdog.cancel()

    assert (first != second, paid.split(" (")[0]) == (True, "bank: refund 125.00 for T-8841")
    assert (reply.startswith(f"{user}: Done."), "125" in reply) == (True, True)
    assert (rest, chat.returncode) == (f"{user}: How can I help with your card?\n", 0)
