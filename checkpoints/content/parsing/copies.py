"""Which bytes of a text were copied from an earlier one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_SHORTEST = 48
_REACH = 8 * 1024
_MOST_NEW_BYTES = 16 * 1024
_MOST_COPIES = 100


class Copy(NamedTuple):
    """`length` bytes, found at `source` in the earlier text. Lists of these are ordered by `at`."""

    at: int
    source: int
    length: int


def find_copies(text: bytes, earlier: bytes) -> list[Copy] | None:
    """None unless the text differs in a few small places, so that giving up costs little."""
    copies: list[Copy] = []
    view, at, source, length, new_bytes = memoryview(text), 0, 0, _SHORTEST, 0
    while at < len(text):
        block = view[at : at + length]
        if earlier.startswith(block, source):
            last = copies[-1] if copies else None
            if last and (last.at + last.length, last.source + last.length) == (at, source):
                copies[-1] = Copy(last.at, last.source, last.length + len(block))
            else:
                copies.append(Copy(at, source, len(block)))
            at, source, length = at + len(block), source + len(block), length * 2
        elif length > _SHORTEST:
            length //= 2
        elif (found := earlier.find(block, source, source + _REACH)) >= 0:
            source = found
        else:
            at, new_bytes = at + length, new_bytes + length
        if new_bytes > _MOST_NEW_BYTES or len(copies) > _MOST_COPIES:
            return None
    return copies


def compose(earlier: Sequence[Copy], later: Sequence[Copy]) -> Iterator[Copy]:
    """The copies from a first text to a third, given those to the second and from it."""
    ends = [at + length for at, _, length in earlier]
    for at, source, length in later:
        for index in range(bisect_right(ends, source), len(earlier)):
            through = earlier[index]
            start, end = max(source, through.at), min(source + length, ends[index])
            if start >= end:
                break
            yield Copy(at + start - source, through.source + start - through.at, end - start)
