"""Real processes: a rotation and a backup under load, then a recovery on an empty machine."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from threading import Event

import httpx

from tests.processes import Server, wait_until

# `waypost`, killed when it has restored the database and comes to the approvals.
KILLED_HALFWAY = """
import os
from django.db.backends.signals import connection_created
from waypost import cli

def die_at_a_run(execute, sql, *rest):
    if sql.startswith('UPDATE "checkpoints_run"'):
        os.kill(os.getpid(), 9)
    return execute(sql, *rest)

def watch(connection, **signal):
    connection.execute_wrappers.append(die_at_a_run)

connection_created.connect(watch)
cli.main()
"""
CHECKPOINT_IDS = """
from checkpoints.models import Checkpoint
print(*Checkpoint.objects.values_list("id", flat=True))
"""
OUTLIVING_ITS_DATABASE = """
from django.db import OperationalError, connection
from audit.installation import Installation
Installation.objects.update(recovering=True)
connection.close()
try:
    Checkpoint.objects.count()
except OperationalError as error:
    print(error)
"""


def answers(client):
    with suppress(httpx.TransportError):
        return client.get("/readyz").is_success
    return False


@contextmanager
def load(server, key):
    """Two agents start run after run. Yields the ids of the checkpoints that were acknowledged."""
    saved, enough, numbers = {}, Event(), itertools.count()

    def work(client):
        while not enough.wait(0.05):
            body = {"user_id": "u-1", "run": f"run-{(n := next(numbers))}", "state": {"n": n}}
            answer = client.post("/api/v1/checkpoints", json=body).raise_for_status()
            saved[answer.json()["checkpoint_id"]] = n

    with ThreadPoolExecutor(2) as pool:
        workers = [pool.submit(work, server.client(key)) for _ in range(2)]
        try:
            wait_until(lambda: saved, "the first save")
            yield saved
        finally:
            enough.set()
    for worker in workers:
        worker.result()


def test_a_backup_taken_under_load_after_a_rotation_recovers_on_an_empty_machine(
    unstarted_server, tmp_path
):
    server, file = unstarted_server, tmp_path / "waypost.backup"
    server.environment["WAYPOST_SEAL_EVERY_SECONDS"] = "1"
    key = server.populate("bank", people={"officer": ["reviewer"]}, agents=["triage"])["triage"]
    server.start()
    officer, agent = server.sign_in("officer"), server.client(key)
    request = {"json": {"user_id": "u-2", "state": {}}, "headers": {"Idempotency-Key": "1"}}
    agent.post("/api/v1/runs/resume", json={"user_id": "u-2", "run": "open"}).raise_for_status()
    first = agent.post("/api/v1/checkpoints", **request).json()

    with load(server, key) as saved:
        server.run("rotate_master_key", "--generate")
        _, new_key = (server.data_dir / "master.key").read_text().split()
        (server.data_dir / "master.key").write_text(new_key)
        wait_until(lambda: list(server.data_dir.rglob("*.seal")), "a seal")
        acknowledged = dict(saved)
        server.run("backup", str(file))

    # It has not seen the old key, yet shares the session and the repeat.
    server.kill_child("web")
    wait_until(lambda: answers(agent), "the new web process")
    assert officer.get("/api/v1/runs").status_code == 200
    assert agent.post("/api/v1/checkpoints", **request).json() == first
    server.kill()

    (tmp_path / "empty").mkdir()
    with closing(Server(tmp_path / "empty")) as machine:
        machine.environment["WAYPOST_MASTER_KEY"] = new_key
        waypost, machine.program = machine.program, [sys.executable, "-c", KILLED_HALFWAY]
        assert machine.run("recover", str(file), check=False).returncode == -9
        machine.program = waypost
        start = machine.run("up", f"--port={machine.port}", check=False)
        assert (start.returncode, "recovery did not finish" in start.stderr) == (1, True)

        machine.run("recover", str(file))

        assert "bank: whole" in machine.run("verify_log").stdout
        printed = machine.python(CHECKPOINT_IDS + OUTLIVING_ITS_DATABASE)
        assert set(acknowledged) <= set(printed.split())
        assert "the database is being recovered" in printed
