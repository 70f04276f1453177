"""Bytes that are kept as views of other bytes, so that a chain of splices is copied only once."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

# Handling more pieces than this would take longer than copying them.
_MOST_PIECES = 500


class Rope:
    def __init__(self, pieces: Iterable[bytes | memoryview] = ()) -> None:
        self._pieces = [piece for piece in pieces if piece]
        if len(self._pieces) > _MOST_PIECES:
            self._pieces = [bytes(self)]
        self._starts = [0, *accumulate(map(len, self._pieces))]

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)

    def cut(self, start: int, length: int) -> list[bytes | memoryview]:
        """The pieces that hold this range. Like a slice, it stops at the end."""
        end = min(start + length, self._starts[-1])
        if start >= end:
            return []
        first, last = (bisect_right(self._starts, at) - 1 for at in (start, end - 1))
        pieces = self._pieces[first : last + 1]
        pieces[-1] = memoryview(pieces[-1])[: end - self._starts[last]]
        pieces[0] = memoryview(pieces[0])[start - self._starts[first] :]
        return pieces
