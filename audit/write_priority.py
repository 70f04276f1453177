"""On SQLite, let requests and urgent jobs have the write lock before background work.

SQLite keeps no queue: a writer that finds the lock taken sleeps for up to 100 ms and tries again.
A job that runs one transaction after another would almost always have taken it back by then.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.backends.signals import connection_created

_TAKES_THE_LOCK = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
# Longer than a waiting writer sleeps, yet background work goes on under any load.
LONGEST_YIELD_SECONDS = 0.15
_LOOK_EVERY_SECONDS = 0.01


def set_write_priority(*, goes_first: bool) -> None:
    """For every connection that this process opens from now on."""
    if connection.vendor != "sqlite":
        return
    path = Path(f"{connection.settings_dict['NAME']}.waiting")
    path.touch()
    take_turn = going_first if goes_first else going_last

    def in_turn(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if rest[-1]["connection"].in_atomic_block or not sql.startswith(_TAKES_THE_LOCK):
            return execute(sql, *rest)
        with take_turn(path):
            return execute(sql, *rest)

    def install(connection: Any, **signal: Any) -> None:
        if in_turn not in connection.execute_wrappers:
            # In front, since `execute_wrapper` removes the last one when its block ends.
            connection.execute_wrappers.insert(0, in_turn)

    connection_created.connect(install, weak=False, dispatch_uid="write priority")


@contextmanager
def going_first(path: Path) -> Iterator[None]:
    """Show that a writer waits, by a shared lock on the file. This never waits itself."""
    file = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield
    finally:
        os.close(file)


@contextmanager
def going_last(path: Path) -> Iterator[None]:
    deadline = time.monotonic() + LONGEST_YIELD_SECONDS
    while _someone_waits(path) and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY_SECONDS)
    yield


def _someone_waits(path: Path) -> bool:
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
