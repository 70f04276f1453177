"""One try at one case: what the candidate may do in it, and why it was stopped, if it was.

Tools and requests find their trial through a context variable. A thread that was started without
the context cannot be told from the candidate's own, so during a replay it may do neither.
"""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from json import dumps
from typing import Any, NoReturn

from waypost_client.replays.results import ReplayCase
from waypost_client.unwinding import Unwind

MOST_CALLS = 500

_current: ContextVar["Trial | None"] = ContextVar("waypost_trial")
_replays: list[None] = []
_running: set["Trial"] = set()


class NotRun(Unwind):
    """The case cannot go on. The message is recorded as the cause."""


@dataclass(eq=False)
class Trial:
    """`authorization` is the header with the replay's key, the only one that may be sent."""

    replay_id: str
    case: ReplayCase
    allowed: Collection[str]
    authorization: str = field(repr=False)
    claims: int = 0
    live_calls: set[str] = field(default_factory=set)
    # Raised again by each later call, in case the candidate or its framework swallowed it.
    unwound: Unwind | None = None
    # Why the fork was finished as failed.
    cause: str | None = None
    _calls: int = 0
    _lookups: Counter[str] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _current.set(self)
        _running.add(self)
        try:
            yield
        finally:
            _running.discard(self)
            _current.reset(token)

    def stop(self, unwind: Unwind) -> NoReturn:
        self.unwound = self.unwound or unwind
        raise self.unwound

    def count_call(self) -> None:
        """Call this before each step, node, tool call and claim."""
        if self.unwound:
            raise self.unwound
        if self not in _running:
            raise NotRun("The case has ended.")
        with self._lock:
            self._calls += 1
        if self._calls > MOST_CALLS:
            self.stop(NotRun(f"It had not ended after {MOST_CALLS} steps and calls."))

    def occurrence(self, name: str, arguments: Any) -> int:
        """How often this look-up has been made, this time included."""
        slot = dumps([name, arguments], sort_keys=True, default=str)
        with self._lock:
            self._lookups[slot] += 1
            return self._lookups[slot]


@contextmanager
def replaying() -> Iterator[None]:
    token = _current.set(None)
    _replays.append(None)
    try:
        yield
    finally:
        _replays.pop()
        _current.reset(token)


def current_trial(what: str) -> Trial | None:
    """The trial that the caller belongs to. `what` names the call, in case it must be refused."""
    try:
        return _current.get()
    except LookupError:
        if not _replays:
            return None
    stray = NotRun(
        f"{what} came from a thread without the replay's context. Start threads with "
        "contextvars.copy_context(), and give a replay a process of its own."
    )
    for trial in _running.copy():
        trial.unwound = trial.unwound or stray
    raise stray


def refuse_other_keys(authorization: str) -> None:
    """The candidate's code may hold a client with a production key, which must send nothing."""
    if any(authorization == trial.authorization for trial in _running.copy()):
        return
    if trial := current_trial("A request to Waypost"):
        trial.stop(NotRun("It called Waypost with a key that is not the replay's."))
