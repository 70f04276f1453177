import os
import subprocess
import sys

import pytest

from tests.processes import ROOT


@pytest.fixture
def example(url, keys):
    environment = os.environ | {"WAYPOST_URL": url, "WAYPOST_KEY": keys["fraud-triage"]}

    def run(*arguments):
        command = [sys.executable, ROOT / "examples/card_fraud.py", *arguments]
        return subprocess.check_output(command, env=environment, text=True, timeout=60)

    return run


def bank_calls(output):
    return [line.split()[1] for line in output.splitlines() if line.startswith("bank: ")]


@pytest.mark.parametrize(
    ("decision", "calls"), [("approve", ["block_card", "send_sms"]), ("reject", [])]
)
def test_the_card_is_blocked_only_after_approval(example, officers, user, decision, calls):
    started = example("--alert", user)
    assert bank_calls(started) == ["pull_signals", "apply_rules", "recommend"]
    assert bank_calls(example("--alert", user)) == []

    officers.decide(officers.review_at(started.split()[-1]), decision)

    assert bank_calls(example("work", "--once")) == calls
    assert example("--alert", user).startswith(f"alert-{user}: finished.")
