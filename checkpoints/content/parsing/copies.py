"""Which bytes of a text were copied from an earlier one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Copy(NamedTuple):
    """`length` bytes, found at `source` in the earlier text. Lists of these are ordered by `at`."""

    at: int
    source: int
    length: int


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
