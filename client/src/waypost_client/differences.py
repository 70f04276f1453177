"""Send a state as its difference from the last one that the server acknowledged."""

import hashlib
import logging
import threading
import uuid
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, TypeAlias

import httpx
import msgspec

from waypost_client.connection import Connection
from waypost_client.errors import Invalid, StaleBase

logger = logging.getLogger("waypost_client")

FIELD = "state_difference"
MOST_PARTS = 1000
# Below this, a difference saves less than it costs.
SMALLEST_STATE = 8 * 1024
REMEMBERED_BYTES = 32 * 1024 * 1024
_ANCHOR_BYTES = 48
# An anchor is sought this many times as far away as it lies past the last match.
_REACH = 32

Part: TypeAlias = str | tuple[int, int]


class _Acknowledged(NamedTuple):
    """Bytes and not the value, which the caller may go on to change in place."""

    content: bytes
    sha256: str


class Sender:
    """Remembers the last state of each `slot`, such as a run. Threads may share one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._states: OrderedDict[Hashable, _Acknowledged] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    async def post(
        self,
        path: str,
        body: Mapping[str, Any],
        state: bytes,
        *,
        slot: Hashable,
        keyed: bool = True,
    ) -> httpx.Response:
        """Post the body with `state`, which is JSON text, or else with its difference."""
        base, whole = self._take(slot), {**body, "state": msgspec.Raw(state)}
        if len(state) < SMALLEST_STATE:
            return await self._connection.post(path, whole, keyed=keyed)
        sent = _Acknowledged(state, hashlib.sha256(state).hexdigest())
        # Both forms share a key, so that a difference delayed on its way cannot be saved as well.
        key, response = str(uuid.uuid4()), None
        if base and (parts := parts_of(state, base.content)):
            difference = {"base": base.sha256, "sha256": sent.sha256, "parts": parts}
            try:
                response = await self._connection.post(
                    path, {**body, FIELD: difference}, keyed=keyed, key=key
                )
            except (StaleBase, Invalid) as refusal:
                if isinstance(refusal, Invalid) and FIELD not in refusal.errors:
                    raise
                logger.info("Sending the whole state, as its difference got %s.", refusal.code)
        if response is None:
            response = await self._connection.post(path, whole, keyed=keyed, key=key)
        self._keep(slot, sent)
        return response

    def remember(self, slot: Hashable, state: bytes) -> None:
        """Build the next difference on these exact bytes, which were read from the server."""
        if len(state) >= SMALLEST_STATE:
            self._keep(slot, _Acknowledged(state, hashlib.sha256(state).hexdigest()))

    def _take(self, slot: Hashable) -> _Acknowledged | None:
        with self._lock:
            if taken := self._states.pop(slot, None):
                self._bytes -= len(taken.content)
            return taken

    def _keep(self, slot: Hashable, state: _Acknowledged) -> None:
        with self._lock:
            if replaced := self._states.pop(slot, None):
                self._bytes -= len(replaced.content)
            self._states[slot] = state
            self._bytes += len(state.content)
            while self._bytes > REMEMBERED_BYTES:
                self._bytes -= len(self._states.popitem(last=False)[1].content)


def parts_of(state: bytes, base: bytes) -> list[Part] | None:
    """New text and (start, length) in the base, which make the state. None if most of it is new.

    After each mismatch it takes anchors ever further on, until one is found in the base nearby. A
    change thus costs about its own length, and the rest is only compared.
    """
    parts: list[Part] = []
    done = expected = gap = new_bytes = 0
    while done + gap + _ANCHOR_BYTES <= len(state):
        if new_bytes > len(state) // 2 or len(parts) + 3 > MOST_PARTS:
            return None
        at = done + gap
        source = _find(state[at : at + _ANCHOR_BYTES], base, expected, _REACH * gap + 2048)
        if source < 0:
            gap = 2 * gap + 16
            continue
        start = at - _shared(state, at, base, source, -min(gap, source))
        end = at + _shared(state, at, base, source, min(len(state) - at, len(base) - source))
        # New text must be whole characters.
        while _continues_a_character(state, start):
            start += 1
        while _continues_a_character(state, end):
            end -= 1
        if start > done:
            parts.append(state[done:start].decode())
        parts.append((source + start - at, end - start))
        new_bytes += start - done
        done, expected, gap = end, source + end - at, 0
    if new_bytes + len(state) - done > len(state) // 2:
        return None
    return [*parts, state[done:].decode()] if done < len(state) else parts


def _find(anchor: bytes, base: bytes, expected: int, reach: int) -> int:
    found = base.find(anchor, expected, expected + reach)
    if found < 0:
        found = base.rfind(anchor, max(expected - reach, 0), expected + len(anchor))
    return found


def _shared(state: bytes, at: int, base: bytes, source: int, most: int) -> int:
    """How many bytes agree from the two positions on, or back from them if `most` is negative."""
    view, agreed, step = memoryview(base), 0, 256
    while step and agreed < abs(most):
        step = min(step, abs(most) - agreed)
        offset = agreed if most > 0 else -agreed - step
        if state.startswith(view[source + offset : source + offset + step], at + offset):
            agreed, step = agreed + step, step * 2
        else:
            # The mismatch is within this step, so each further one halves what is left.
            most, step = (agreed + step - 1) * (1 if most > 0 else -1), step // 2
    return agreed


def _continues_a_character(text: bytes, at: int) -> bool:
    return at < len(text) and text[at] & 0xC0 == 0x80
