"""The embedded broker: a Kombu transport on one table of an SQLite file, for many processes.

Kombu's own SQLAlchemy transport takes the write lock for every poll, and syncs some 70 KB to disk
for every message. Here a poll only reads, and a message costs two pages of the write-ahead log.
"""

import sqlite3
import time
from contextlib import suppress
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

LOCK_WAIT_SECONDS = 2
POLL_SECONDS = 0.2

_CREATE = """
CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY, queue TEXT, payload TEXT)
"""
# The first release used Kombu's tables, which it pruned with a task that no longer exists.
_TAKE_OVER = (
    """INSERT INTO message (queue, payload) SELECT 'celery', payload FROM kombu_message
    WHERE visible AND payload NOT LIKE '%waypost.tasks.prune_broker%' ORDER BY id""",
    "DROP TABLE kombu_message",
    "DROP TABLE kombu_queue",
)


def _open(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(
        path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    _use_write_ahead_log(database)
    # A power cut may lose the last messages but not damage the file, and beat sends jobs again.
    database.execute("PRAGMA synchronous=NORMAL")
    database.execute(_CREATE)
    if _has_kombu_tables(database):
        with database:
            database.execute("BEGIN IMMEDIATE")
            for statement in _TAKE_OVER if _has_kombu_tables(database) else ():
                database.execute(statement)
    return database


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock if two processes switch a new file at once."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _has_kombu_tables(database: sqlite3.Connection) -> bool:
    return bool(
        database.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchall()
    )


class Channel(virtual.Channel):
    @cached_property
    def _database(self) -> sqlite3.Connection:
        transport: Any = self.connection
        return _open(transport.client.virtual_host)

    def _put(self, queue: str, message: object, **options: Any) -> None:
        insert = "INSERT INTO message (queue, payload) VALUES (?, ?)"
        self._database.execute(insert, [queue, dumps(message)])

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        oldest = "SELECT id, payload FROM message WHERE queue = ? ORDER BY id LIMIT 1"
        # Another worker may take the message first, and a new one may then get its id.
        take = "DELETE FROM message WHERE id = ? AND payload = ?"
        while rows := self._database.execute(oldest, [queue]).fetchall():
            if self._database.execute(take, rows[0]).rowcount:
                return loads(rows[0][1])
        raise Empty


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "sqlite"
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        """Poll once, since a worker acknowledges and notices a shutdown only between calls."""
        transport: Any = self
        with suppress(Empty):
            transport.cycle.get(transport._deliver, timeout=timeout)
            return
        time.sleep(POLL_SECONDS)
        raise TimeoutError
