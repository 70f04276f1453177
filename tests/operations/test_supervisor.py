import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.processes import ROOT, alive, wait_until

SUPERVISE = """
import os, sys
from waypost.processes import supervisor

supervisor.FIRST_DELAY_SECONDS, supervisor.LONGEST_DELAY_SECONDS = 0.01, 0.04
supervisor.GRACE_SECONDS = 0.2
with supervisor.Supervisor() as watching:
    watching.start("child", ["/bin/sh", "-c", sys.argv[1]], os.environ)
    watching.watch()
"""


@pytest.fixture
def supervise():
    started = []

    def start(script):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, "-c", SUPERVISE, script]
        started.append(subprocess.Popen(command, cwd=ROOT, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_child_that_keeps_failing_waits_longer_each_time_up_to_a_limit(supervise):
    supervisor = supervise("exit 3")

    said = "".join(supervisor.stdout.readline() for _ in range(4))

    assert re.findall(r"status 3\. Restarting in (\S+) s", said) == ["0.01", "0.02", "0.04", "0.04"]


def test_a_child_that_ignores_the_request_to_stop_is_killed(supervise):
    supervisor = supervise("trap '' TERM; echo $$; sleep 60")
    child = psutil.Process(int(supervisor.stdout.readline()))

    supervisor.send_signal(signal.SIGTERM)

    assert supervisor.wait(30) == 0
    wait_until(lambda: not alive(child), "the child to go", seconds=30)


def test_a_child_is_asked_to_stop_before_it_is_killed(supervise):
    supervisor = supervise("trap 'echo tidied; exit' TERM; sleep 60 & echo started; wait")
    supervisor.stdout.readline()

    supervisor.send_signal(signal.SIGTERM)

    assert supervisor.stdout.read() == "tidied\n"
