"""Let `recover` see a node that is idle, and so has no connection to the database."""

import fcntl
import threading
import time
from contextlib import suppress
from typing import IO, Any

import psycopg
from django.db import connection

_CHECK_EVERY_SECONDS = 2

_held: list[IO[str]] = []


def register_node() -> None:
    """Hold a session or a file lock until the process ends, even while it is frozen."""
    if connection.vendor == "sqlite":
        _held.append(open(_sqlite_file(), "a"))  # noqa: SIM115
        fcntl.flock(_held[-1], fcntl.LOCK_SH)
        return
    params: dict[str, Any] = connection.get_connection_params() | {"autocommit": True}

    def stay_connected(session: psycopg.Connection) -> None:
        while True:
            time.sleep(_CHECK_EVERY_SECONDS)
            with suppress(psycopg.Error):
                session = psycopg.connect(**params) if session.closed else session
                session.execute("SELECT 1")

    first = psycopg.connect(**params)
    threading.Thread(target=stay_connected, args=[first], name="presence", daemon=True).start()


def a_node_is_running() -> bool:
    """Whether a node holds the SQLite presence file. On PostgreSQL, look at the sessions
    instead."""
    with open(_sqlite_file(), "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _sqlite_file() -> str:
    return f"{connection.settings_dict['NAME']}.nodes"
