"""Let a request say that it is about to hold a large state, which its body did not show."""

from collections.abc import Callable
from contextvars import ContextVar

# A request holds over ten times its state in memory, and a web process serves seven at once.
LARGE_BYTES = 2 * 1024 * 1024

# The web process sets this for each request. Its argument is `before_any_commit`.
on_large: ContextVar[Callable[[bool], None] | None] = ContextVar("on_large", default=None)


def expect_bytes(size: int, *, before_any_commit: bool = False) -> None:
    """Take the caller's turn at large requests, if the size needs one.

    If the turn is taken, the request is rolled back and begun again when it is free. That is done
    only to a GET, or where the caller knows that the request has committed no change so far.
    """
    if size > LARGE_BYTES and (take_turn := on_large.get()):
        take_turn(before_any_commit)
