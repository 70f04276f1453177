import os
import subprocess
import sys

from tests.processes import ROOT


def test_the_example_pays_only_after_approval(environment, officers):
    def example():
        command = [sys.executable, ROOT / "examples/mcp_refund.py"]
        return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=90)

    paused = example()
    assert "bank:" not in paused
    officers.decide(officers.review_at(paused.split()[-1]), "approve")

    resumed = example()
    assert resumed.count("bank: refund 120.00") == 1
    assert "finish_run: finished." in resumed
