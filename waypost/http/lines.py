"""A line for each caller, so that a caller's requests wait for each other and not for others."""

import threading
from collections import deque
from collections.abc import Hashable

from audit.outages import Busy


class Lines:
    """Of each caller's requests, the first `at_once` go ahead, and up to `longest` are in line."""

    def __init__(self, *, at_once: int, longest: int) -> None:
        self._at_once, self._longest = at_once, longest
        self._lock = threading.Lock()
        self._ahead: dict[Hashable, int] = {}
        self._waiting: dict[Hashable, deque[threading.Event]] = {}

    def enter(self, caller: Hashable, seconds: float = 0) -> None:
        """Raises `Busy` if the line is full, or if the turn does not come in time."""
        with self._lock:
            if (ahead := self._ahead.get(caller, 0)) < self._at_once:
                self._ahead[caller] = ahead + 1
                return
            waiting = self._waiting.setdefault(caller, deque())
            if seconds <= 0 or ahead + len(waiting) >= self._longest:
                raise Busy
            waiting.append(turn := threading.Event())
        turn.wait(seconds)
        with self._lock:
            if not turn.is_set():
                waiting.remove(turn)
                raise Busy

    def leave(self, caller: Hashable) -> None:
        with self._lock:
            if waiting := self._waiting.get(caller):
                waiting.popleft().set()
            elif self._ahead[caller] > 1:
                self._ahead[caller] -= 1
            else:
                del self._ahead[caller]
                self._waiting.pop(caller, None)
