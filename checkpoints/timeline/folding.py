"""Which rows of a long timeline are shown at first. Positions count from 1."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

SHORT = 100
"""A timeline of this many rows is not folded."""

_OPENING = 12
_CLOSING = 24
_LANDMARKS = 40
# Between a conversation's two ends, a row says little without the turns around it.
_LANDMARKS_IN_A_CHAT = 6
_AROUND = 10


class RowRange(NamedTuple):
    first: int
    last: int

    @property
    def positions(self) -> range:
        return range(self.first, self.last + 1)


EVERY_ROW = RowRange(1, sys.maxsize)


def initial_positions(
    importance: Sequence[int], *, sought: int | None = None, is_chat: bool = False
) -> list[int]:
    """The start, the end, the rows around `sought`, and the rows between that matter most, the
    newest first among equals."""
    total = len(importance)
    if total <= SHORT:
        return list(range(1, total + 1))
    between = range(_OPENING + 1, total - _CLOSING + 1)
    ranked = sorted((importance[at - 1], at) for at in between if importance[at - 1])
    kept = {at for _, at in ranked[-(_LANDMARKS_IN_A_CHAT if is_chat else _LANDMARKS) :]}
    if sought:
        kept.update(at for at in range(sought - _AROUND, sought + _AROUND + 1) if at in between)
    return [*range(1, between.start), *sorted(kept), *range(between.stop, total + 1)]


def with_gaps(shown: Iterable[int], within: RowRange) -> Iterator[int | RowRange]:
    """The shown positions in order, and between them the ranges that are left out."""
    expected = within.first
    for position in shown:
        if position > expected:
            yield RowRange(expected, position - 1)
        yield position
        expected = position + 1
    if expected <= within.last:
        yield RowRange(expected, within.last)
