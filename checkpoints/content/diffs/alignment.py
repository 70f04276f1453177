"""Which item of one list became which item of another."""

import json
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from checkpoints.content.parsing.values import Value

_WINDOW = 5000
_SIMILAR = 60
_MOST_COMPARISONS = 900
_SAMPLE = 150

# This writes 1 and "1" alike, so items that it pairs must still be compared afterwards.
alignment_key = json.JSONEncoder(
    sort_keys=True, check_circular=False, default=attrgetter("text")
).encode


def common_ends(old: Sequence[Value], new: Sequence[Value]) -> tuple[int, int]:
    """How many items at the start, and how many more at the end, are the same."""
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[~at] != new[~at]), shorter - head)
    return head, tail


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Positions of equal items, in order. A window at a time, so that the work stays linear."""
    i = j = 0
    while i < len(old) and j < len(new):
        codes: dict[Hashable, int] = {}
        first = [codes.setdefault(item, len(codes)) for item in old[i : i + _WINDOW]]
        second = [codes.setdefault(item, len(codes)) for item in new[j : j + _WINDOW]]
        reached = 0, 0
        for block in Indel.editops(first, second).as_matching_blocks():
            for step in range(block.size):
                yield i + block.a + step, j + block.b + step
                reached = block.a + step + 1, block.b + step + 1
        if max(reached) < _WINDOW // 4:
            reached = _WINDOW, _WINDOW
        i, j = i + reached[0], j + reached[1]


def pairs(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of items whose JSON is equal, and of similar items between those."""
    i = j = 0
    for next_i, next_j in [*matches(old, new), (len(old), len(new))]:
        if next_i > i and next_j > j:
            for a, b in _alike(old[i:next_i], new[j:next_j]):
                yield i + a, j + b
        if next_i < len(old):
            yield next_i, next_j
        i, j = next_i + 1, next_j + 1


def _alike(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    if len(old) == len(new) == 1 and not {old[0][0], new[0][0]} & {"{", "["}:
        return [(0, 0)]
    if len(old) * len(new) > _MOST_COMPARISONS:
        return [(at, at) for at, both in enumerate(zip(old, new, strict=False)) if _likeness(*both)]
    # The pairing that keeps the order and has the greatest likeness in all.
    above: list[tuple[float, list[tuple[int, int]]]] = [(0, [])] * (len(new) + 1)
    for i, first in enumerate(old):
        row = above[:1]
        for j, second in enumerate(new):
            best = max(row[j], above[j + 1])
            if (likeness := _likeness(first, second)) and above[j][0] + likeness > best[0]:
                best = above[j][0] + likeness, [*above[j][1], (i, j)]
            row.append(best)
        above = row
    return above[-1][1]


def _likeness(first: str, second: str) -> float:
    return fuzz.ratio(first, second, processor=_sample, score_cutoff=_SIMILAR)


def _sample(text: str) -> str:
    return text if len(text) <= 2 * _SAMPLE else text[:_SAMPLE] + text[-_SAMPLE:]
