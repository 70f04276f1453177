"""SQLite has one writer at a time, so a process that stands still in a write holds up all."""

import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest

from tests.processes import Server, alive, wait_until

SAVE = "/api/v1/checkpoints"
HOLD_THE_LOCK = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN IMMEDIATE")
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("embedded"))) as server:
        server.environment |= {"CELERY_BROKER_URL": "", "DATABASE_URL": ""}
        server.key = server.populate("bank", agents=["triage"])["triage"]
        server.database = server.data_dir / "waypost.sqlite3"
        yield server.start()


def is_locked(path):
    with closing(sqlite3.connect(path, timeout=1)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def test_a_child_that_freezes_inside_a_save_is_replaced(embedded):
    agent, frozen = embedded.client(embedded.key), embedded.child("web")
    acknowledged = []

    def keep_saving():
        with suppress(httpx.TransportError):
            while True:
                acknowledged.append(agent.post(SAVE, json={"user_id": 1, "state": 1}).json()["seq"])

    def freezes_with_the_lock():
        for process in frozen:
            process.suspend()
        if is_locked(embedded.database):
            return True
        for process in frozen:
            process.resume()
        return False

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_saving)
        try:
            wait_until(lambda: acknowledged and freezes_with_the_lock(), "a freeze inside a save")
            wait_until(lambda: not any(map(alive, frozen)), "the frozen web server to be ended")
        finally:
            for process in filter(alive, frozen):
                process.kill()

    def next_seq():
        with suppress(httpx.TransportError):
            return agent.post(SAVE, json={"user_id": 1, "state": 2}).json()["seq"]

    # The save that was never answered may have been stored.
    assert wait_until(next_seq, "a save") - acknowledged[-1] in (1, 2)
    assert "The web server stands still" in embedded.log


def test_healthz_answers_while_every_request_waits_for_a_stranger_who_is_named(embedded):
    agent = embedded.client(embedded.key)
    command = [sys.executable, "-c", HOLD_THE_LOCK, embedded.database]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    with ThreadPoolExecutor(12) as pool, subprocess.Popen(command, **pipes) as stranger:
        stranger.stdout.readline()
        stranger.send_signal(signal.SIGSTOP)
        try:
            body = {"user_id": 2, "state": 1}
            saves = [pool.submit(agent.post, SAVE, json=body) for _ in range(12)]
            first = wait_until(lambda: [save.result() for save in saves if save.done()])[0]
            assert "waiting or at work" in first.json()["detail"]
            assert (first.status_code, first.headers["Retry-After"]) == (503, "2")
            assert agent.get("/healthz").status_code == 200
            assert agent.get("/readyz").status_code == 503
            wait_until(lambda: f"Process {stranger.pid} stands still" in embedded.log, "its name")
            assert stranger.poll() is None
        finally:
            stranger.send_signal(signal.SIGCONT)

    assert {save.result().status_code for save in saves} <= {201, 503}
    assert agent.post(SAVE, json=body).status_code == 201
