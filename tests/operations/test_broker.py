import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.processes import ROOT

SEND = """
import sys
from kombu import Connection
import waypost.broker

with Connection(sys.argv[1]) as connection:
    print(flush=True)
    sys.stdin.read()
    connection.SimpleQueue("celery").put("a job")
"""

SEND_A_JOB = """
from celery import current_app
from kombu.exceptions import OperationalError

try:
    current_app.send_task("waypost.tasks.prune_broker")
except OperationalError:
    print("gave up")
"""

DELIVER_ONE_OF_TWO_AND_PRUNE = """
from celery import current_app
from django.conf import settings
from waypost.tasks import prune_broker

assert prune_broker.name in settings.CELERY_BEAT_SCHEDULE
with current_app.connection_for_write() as connection:
    queue = connection.SimpleQueue("celery")
    queue.put("delivered")
    queue.put("waiting")
    queue.get().ack()
prune_broker()
"""


def messages(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT visible FROM kombu_message").fetchall()


def test_processes_that_open_a_new_broker_together_lose_no_message(tmp_path):
    path = tmp_path / "broker.sqlite3"
    command = [sys.executable, "-c", SEND, f"sqla+sqlite:///{path}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    senders = [subprocess.Popen(command, cwd=ROOT, **pipes) for _ in range(4)]
    for sender in senders:
        sender.stdout.readline()
        sender.stdout.close()

    for sender in senders:
        sender.stdin.close()

    assert [sender.wait() for sender in senders] == [0] * 4
    assert len(messages(path)) == 4


def test_pruning_removes_delivered_messages_only_whatever_the_folder_is_called(unstarted_server):
    folder = unstarted_server.folder / "100% odd; really? #1"
    unstarted_server.environment |= {
        "CELERY_BROKER_URL": "",
        "DATABASE_URL": "",
        "WAYPOST_DATA_DIR": str(folder),
    }

    unstarted_server.python(DELIVER_ONE_OF_TWO_AND_PRUNE)

    assert messages(folder / "broker.sqlite3") == [(True,)]


def test_sending_a_job_tries_a_silent_redis_once_and_gives_up(shared_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"

        done = shared_server.run("shell", "--no-imports", "-c", SEND_A_JOB, CELERY_BROKER_URL=url)

        assert done.stdout == "gave up\n"
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
