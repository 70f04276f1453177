"""What a list of messages has kept of the list before it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress, count, islice, repeat
from operator import eq, ne
from typing import Any, NamedTuple

from checkpoints.content.diffs.alignment import matches

# How many places to try for the old list's last item, if the new one holds it many times.
_MOST_PLACES = 50


class Overlap(NamedTuple):
    """`size` items from position `old` of one list are at position `new` of the other."""

    old: int
    new: int
    size: int


def common_start(old: Iterable[Any], new: Iterable[Any]) -> int:
    """How many items at the start are equal. No Python code runs for each item."""
    differs = [*map(ne, old, new), True]
    return differs.index(True)


def overlaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Overlap]:
    """Where items repeat, this prefers the reading in which the newest old ones were kept."""
    start = common_start(old, new)
    if start == len(old):
        return _without_empty([Overlap(0, 0, start)])
    ends = (_keeping_the_end(old, new, start, at) for at in _places(old[-1], new))
    found: list[Overlap] = []
    if best := max(ends, key=total_size, default=None):
        first, last = best
        found = [first, *_between(old[: last.old], new[: last.new], first.size), last]
        if set(new[last.new + last.size :]).isdisjoint(old[: last.old]):
            return _without_empty(found)
    from_the_start = [Overlap(0, 0, start), *_between(old, new, start)]
    # One item in common, at neither end, is more likely to have been said twice.
    if start or total_size(from_the_start) > 1:
        found = max(found, from_the_start, key=partial(_weight, old))
    return _without_empty(found)


def _weight(old: Sequence[Hashable], found: list[Overlap]) -> tuple[int, int]:
    """An item that was said once tells more than any number of those that repeat."""
    times = Counter(old)
    kept = [item for each in found for item in old[each.old : each.old + each.size]]
    return sum(times[item] == 1 for item in kept), len(kept)


def gaps(found: Iterable[Overlap], old_size: int, new_size: int) -> Iterator[tuple[range, range]]:
    """The positions in each list that lie before, between and after the overlaps."""
    i = j = 0
    for each in [*found, Overlap(old_size, new_size, 0)]:
        if each.old > i or each.new > j:
            yield range(i, each.old), range(j, each.new)
        i, j = each.old + each.size, each.new + each.size


def total_size(found: Iterable[Overlap]) -> int:
    return sum(each.size for each in found)


def _places(item: Hashable, items: Sequence[Hashable]) -> Iterator[int]:
    return islice(compress(count(), map(eq, items, repeat(item))), _MOST_PLACES)


def _keeping_the_end(
    old: Sequence[Hashable], new: Sequence[Hashable], start: int, at: int
) -> tuple[Overlap, Overlap]:
    size = common_start(reversed(old), reversed(new[: at + 1]))
    last = Overlap(len(old) - size, at + 1 - size, size)
    return Overlap(0, 0, min(start, last.old, last.new)), last


def _between(old: Sequence[Hashable], new: Sequence[Hashable], start: int) -> list[Overlap]:
    found: list[Overlap] = []
    for i, j in matches(old[start:], new[start:]):
        i, j = i + start, j + start
        if found and (last := found[-1]).old + last.size == i and last.new + last.size == j:
            found[-1] = Overlap(last.old, last.new, last.size + 1)
        else:
            found.append(Overlap(i, j, 1))
    return found


def _without_empty(found: list[Overlap]) -> list[Overlap]:
    return [each for each in found if each.size]
