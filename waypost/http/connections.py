"""Spare a busy database connection the query that checks it before each request."""

import select
import time
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

_BUSY_WITHIN_SECONDS = 1


def trust_if_busy(**signal: Any) -> None:
    """A server that has gone leaves something to read. Only an idle link is cut without a word."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    before, database.requested_at = getattr(database, "requested_at", 0), time.monotonic()
    if database.vendor != "postgresql" or not database.connection or database.connection.closed:
        return
    if database.requested_at - before < _BUSY_WITHIN_SECONDS:
        socket = select.poll()
        socket.register(database.connection.fileno(), select.POLLIN)
        database.health_check_done = not socket.poll(0)
