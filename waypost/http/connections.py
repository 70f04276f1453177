"""Spare a busy database connection the query that checks it before each request."""

import select
import time
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

_BUSY_WITHIN_SECONDS = 1


def skip_health_check_if_busy(**signal: Any) -> None:
    """Skip the health check if the connection was just used and its socket has nothing to read.

    A server that shuts down makes the socket readable. Only idle connections are dropped silently.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    before, database.requested_at = getattr(database, "requested_at", 0), time.monotonic()
    if database.vendor != "postgresql" or not database.connection or database.connection.closed:
        return
    if database.requested_at - before < _BUSY_WITHIN_SECONDS:
        socket = select.poll()
        socket.register(database.connection.fileno(), select.POLLIN)
        database.health_check_done = not socket.poll(0)
