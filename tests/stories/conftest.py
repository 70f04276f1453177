"""The card fraud example and a server, each in real processes that a test may kill."""

import json
import os
import subprocess
import sys

import pytest

from tests.client.officers import Officers
from tests.processes import ROOT, TIMEOUT_SECONDS

EXAMPLE = ROOT / "examples/card_fraud.py"
PEOPLE = {"reviewer-1": ["reviewer"], "reviewer-2": ["reviewer"], "admin-1": ["admin"]}

# The example, except that it hangs where it would claim its first action.
_HANGING = f"""
import runpy, time, waypost_client

def hang(*arguments, **options):
    print("hanging", flush=True)
    time.sleep(600)

waypost_client.Run.act = hang
runpy.run_path({str(EXAMPLE)!r}, run_name="__main__")
"""


class Example:
    """`calls` is all that its processes have asked of the bank, in order."""

    def __init__(self, url, key):
        self.key = key
        self.calls = []
        self._environment = os.environ | {"WAYPOST_URL": url, "WAYPOST_KEY": key}

    def run(self, *arguments):
        command = [sys.executable, EXAMPLE, *arguments]
        said = subprocess.check_output(
            command, env=self._environment, text=True, timeout=TIMEOUT_SECONDS
        )
        self._note(said.splitlines())
        return said

    def kill_after_the_recommendation(self):
        with subprocess.Popen(
            [sys.executable, "-c", _HANGING],
            env=self._environment,
            text=True,
            stdout=subprocess.PIPE,
        ) as process:
            lines = iter(process.stdout.readline, "hanging\n")
            self._note(line or pytest.fail("The agent ended early.") for line in lines)
            process.kill()

    def _note(self, lines):
        self.calls += [line.split()[1] for line in lines if line.startswith("bank: ")]


@pytest.fixture
def example(unstarted_server):
    server = unstarted_server
    server.environment["WAYPOST_JOB_STALE_AFTER_SECONDS"] = "2"
    keys = server.populate("bank", people=PEOPLE, agents=["fraud-triage"])
    server.start()
    policy = json.loads(EXAMPLE.with_name("card_fraud_policy.json").read_bytes())
    Officers(server, "reviewer-1", "reviewer-2").set_policy(
        server.sign_in("admin-1"), "bank", policy
    )
    return Example(server.url, keys["fraud-triage"])
