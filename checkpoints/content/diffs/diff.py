"""What changed between two states: `diff`, and `masked_diff` for people who may not reveal."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from checkpoints.content.diffs.alignment import alignment_key, common_ends, pairs
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.masking.lazy import unmasked, unmasked_at
from checkpoints.content.masking.masker import PairMasker
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Value

# Characters that one diff may spend on aligning lists. Past it, a list is replaced whole.
_BUDGET = 80_000_000
_COST_OF_AN_ITEM = 300
_MANY_FIELDS = 100
# An object that gained and lost more fields than this is replaced whole.
_MOST_FIELDS_MOVED = 200_000


@dataclass(frozen=True, slots=True)
class Change:
    """As in JSON Patch, a list position counts the changes before this one as made.

    `before` is None for an addition, and `after` for a removal.
    """

    op: Literal["add", "remove", "replace"]
    path: Path
    before: Value
    after: Value

    @property
    def pointer(self) -> str:
        return pointers.join(self.path)


def diff(before: Value, after: Value) -> list[Change]:
    """Changes that, applied in order to `before`, give `after`. Key order is not a change."""
    differ = _Differ()
    differ.compare(before, after, ())
    return differ.changes


def masked_diff(before: Value, after: Value, *, known: Iterable[str] = ()) -> list[Change]:
    """Paths and values are masked. A changed secret is listed even if both masks look alike."""
    masker = PairMasker(before, after, known=known)
    return diff(masker.lazily(before), masker.lazily(after))


def exceeds_value_limit(changes: list[Change], limit: int) -> bool:
    level = [side for change in changes for side in (change.before, change.after)]
    while level:
        inside = [each.values() for each in level if isinstance(each, dict)]
        lists = [each for each in level if isinstance(each, list)]
        limit -= sum(map(len, inside)) + sum(map(len, lists))
        if limit < 0:
            return True
        level = list(chain(*inside, *lists))
    return False


class _Differ:
    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.budget = _BUDGET

    def compare(self, before: Value, after: Value, path: Path) -> None:
        if isinstance(before, dict) and isinstance(after, dict):
            self._objects(before, after, path)
        elif isinstance(before, list) and isinstance(after, list):
            self._lists(before, after, path)
        elif before != after:
            self.changes.append(Change("replace", path, before, after))

    def _objects(self, before: dict[str, Value], after: dict[str, Value], path: Path) -> None:
        if (size := len(before) + len(after)) > _MOST_FIELDS_MOVED:
            shared = sum(key in before for key in after)
            if size - 2 * shared > _MOST_FIELDS_MOVED:
                self.changes.append(Change("replace", path, before, after))
                return
        # Checking for equality first reads a value twice, which pays only in large objects.
        skips = len(after) > _MANY_FIELDS
        for key in after:
            if key not in before:
                self.changes.append(Change("add", (*path, key), None, after[key]))
            elif not skips or unmasked_at(before, key) != unmasked_at(after, key):
                self.compare(before[key], after[key], (*path, key))
        for key in before:
            if key not in after:
                self.changes.append(Change("remove", (*path, key), before[key], None))

    def _lists(self, before: list[Value], after: list[Value], path: Path) -> None:
        # The lists are aligned unmasked, so that only the changed items have to be masked.
        old, new = unmasked(before), unmasked(after)
        head, tail = common_ends(old, new)
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        if not old and not new:
            return
        cost = (len(old) + len(new)) * _COST_OF_AN_ITEM
        if cost > self.budget:
            self.changes.append(Change("replace", path, before, after))
            return
        paired: list[tuple[int, int]] = []
        if old and new:
            first, second = list(map(alignment_key, old)), list(map(alignment_key, new))
            cost += sum(map(len, first)) + sum(map(len, second))
            paired = list(pairs(first, second))
        self.budget -= cost
        i = j = 0
        for next_i, next_j in [*paired, (len(old), len(new))]:
            for item in before[head + i : head + next_i]:
                self.changes.append(Change("remove", (*path, head + j), item, None))
            for at in range(j, next_j):
                self.changes.append(Change("add", (*path, head + at), None, after[head + at]))
            if next_i < len(old) and old[next_i] != new[next_j]:
                self.compare(before[head + next_i], after[head + next_j], (*path, head + next_j))
            i, j = next_i + 1, next_j + 1
