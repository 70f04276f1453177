import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from kombu import Connection

from tests.processes import ROOT

SEND = """
import sys
from kombu import Connection
import waypost

with Connection(sys.argv[1]) as connection:
    print(flush=True)
    sys.stdin.read()
    connection.SimpleQueue("celery").put("a job")
"""

SEND_A_JOB = """
from celery import current_app
from kombu.exceptions import OperationalError

try:
    current_app.send_task("waypost.tasks.do_nothing")
except OperationalError:
    print("gave up")
"""

DELIVER_ONE_OF_TWO = """
from celery import current_app

with current_app.connection_for_write() as connection:
    queue = connection.SimpleQueue("celery")
    queue.put("delivered")
    queue.put("waiting")
    message = queue.get()
    message.ack()
    print(message.payload)
"""


def messages(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT queue FROM message").fetchall()


def test_processes_that_open_a_new_broker_together_lose_no_message(tmp_path):
    path = tmp_path / "broker.sqlite3"
    command = [sys.executable, "-c", SEND, f"embedded://localhost/{path}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    senders = [subprocess.Popen(command, cwd=ROOT, **pipes) for _ in range(4)]
    for sender in senders:
        sender.stdout.readline()
        sender.stdout.close()

    for sender in senders:
        sender.stdin.close()

    assert [sender.wait() for sender in senders] == [0] * 4
    assert len(messages(path)) == 4


def test_a_delivered_message_leaves_the_file_whatever_the_folder_is_called(unstarted_server):
    folder = unstarted_server.folder / "100% odd; really? #1"
    unstarted_server.environment |= {
        "CELERY_BROKER_URL": "",
        "DATABASE_URL": "",
        "WAYPOST_DATA_DIR": str(folder),
    }

    assert unstarted_server.python(DELIVER_ONE_OF_TWO) == "delivered\n"
    assert messages(folder / "broker.sqlite3") == [("celery",)]


def test_a_poll_needs_no_write_lock(tmp_path):
    path = tmp_path / "broker.sqlite3"
    with (
        Connection(f"embedded://localhost/{path}") as broker,
        closing(sqlite3.connect(path)) as writer,
    ):
        broker.SimpleQueue("celery").put("for another lane")
        writer.execute("BEGIN IMMEDIATE")

        assert broker.default_channel.basic_get("urgent") is None


def test_a_message_costs_two_pages_of_the_log(tmp_path):
    path = tmp_path / "broker.sqlite3"
    with Connection(f"embedded://localhost/{path}") as broker:
        queue = broker.SimpleQueue("celery")
        for number in range(50):
            queue.put("x" * 1000 + str(number))
            queue.get().ack()

        assert (tmp_path / "broker.sqlite3-wal").stat().st_size < 105 * 4120


def test_sending_a_job_tries_a_silent_redis_once_and_gives_up(shared_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"

        done = shared_server.run("shell", "--no-imports", "-c", SEND_A_JOB, CELERY_BROKER_URL=url)

        assert done.stdout == "gave up\n"
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
