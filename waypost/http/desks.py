"""A desk is the right to run Django's code, and comes with a database connection.

A web process has many threads, so that receiving a body or waiting for a turn keeps nobody out.
Only those at a desk work, which bounds the process's connections and its memory.
"""

import time
from queue import Empty, LifoQueue

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from audit.outages import Overloaded

DESKS = 7
STUCK_AFTER_SECONDS = 5


class Desks:
    def __init__(self) -> None:
        # The connection that was used last is the likeliest to be open and to have its plans.
        self._free: LifoQueue[BaseDatabaseWrapper] = LifoQueue()
        self._last_taken = time.monotonic()
        for _ in range(DESKS):
            self._add()

    def take(self) -> None:
        """Wait for a desk for as long as others get one. Raises `Overloaded` once none does."""
        while True:
            try:
                connections[DEFAULT_DB_ALIAS] = self._free.get(timeout=self._seconds_left())
            except Empty:
                if not self._seconds_left():
                    raise Overloaded from None
            else:
                self._last_taken = time.monotonic()
                return

    def leave(self) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        self._free.put(database)

    def leave_with_connection(self) -> BaseDatabaseWrapper:
        """The thread keeps its connection and must close it. The desk gets a new one."""
        self._add()
        return connections[DEFAULT_DB_ALIAS]

    def _add(self) -> None:
        database = connections.create_connection(DEFAULT_DB_ALIAS)
        database.inc_thread_sharing()
        self._free.put(database)

    def _seconds_left(self) -> float:
        return max(self._last_taken + STUCK_AFTER_SECONDS - time.monotonic(), 0)
