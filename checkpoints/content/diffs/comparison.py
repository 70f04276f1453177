"""Two states compared once, for `in_words` and `side_by_side`. It is masked unless `reveal`.

For a run's first checkpoint, compare with `{}`.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from checkpoints.content.diffs.diff import Change, diff
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.masking.masker import PairMasker
from checkpoints.content.parsing.embedded_json import Unfolder, unfold, unfolding
from checkpoints.content.parsing.values import Value

_MOST_UNFOLDED = 200
_MOST_SPREAD = 20


@dataclass(frozen=True, slots=True)
class Difference:
    """One changed field, or all the items that were added to and removed from one list."""

    path: Path
    changes: list[Change]

    @property
    def is_list(self) -> bool:
        return self.changes[0].path != self.path


@dataclass(frozen=True)
class Comparison:
    before: Value
    after: Value
    differences: list[Difference]
    """Its length is the "6 changes" that a page reports."""
    mask_text: Callable[[str], str]
    """For a text beside the comparison, such as a label, which may repeat a secret."""
    unfolder: Unfolder
    """Paths can lead into JSON inside strings, so following one needs this same unfolder."""

    @cached_property
    def _positions(self) -> dict[tuple[Path, str], list[int]]:
        positions = defaultdict(list)
        for difference in self.differences:
            for change in difference.changes if difference.is_list else ():
                positions[difference.path, str(change.op)].append(int(change.path[-1]))
        return positions

    def path_before(self, path: Path) -> Path:
        """Where the value now at `path` used to be, before items came and went ahead of it."""
        earlier = list(path)
        for depth, key in enumerate(path):
            if isinstance(key, int):
                removed, added = (self._positions[path[:depth], op] for op in ("remove", "add"))
                earlier[depth] = key + bisect_right(removed, key) - bisect_right(added, key)
        return tuple(earlier)


@unfolding()
def compare(
    before: Value, after: Value, *, reveal: bool = False, known: Iterable[str] = ()
) -> Comparison:
    masker = None if reveal else PairMasker(before, after, known=known)
    if masker:
        before, after = masker.lazily(before), masker.lazily(after)
    differences: list[Difference] = []
    lists: dict[Path, Difference] = {}
    for found in diff(before, after):
        for change in _finer(found) if len(differences) < _MOST_UNFOLDED else [found]:
            parent = change.path[:-1]
            if change.op == "replace" or isinstance(change.path[-1], str):
                differences.append(Difference(change.path, [change]))
            elif parent in lists:
                lists[parent].changes.append(change)
            else:
                lists[parent] = Difference(parent, [change])
                differences.append(lists[parent])
    with unfolding() as unfolder:
        return Comparison(before, after, differences, masker.mask_text if masker else str, unfolder)


def _finer(change: Change) -> Iterator[Change]:
    """Look inside JSON in strings, and inside a new object that only groups other things."""
    inner: list[Change] = []
    if isinstance(change.before, str) and isinstance(change.after, str):
        old, new = unfold(change.before), unfold(change.after)
        # Once unfolded, two masks that look alike could no longer be told apart.
        if isinstance(old, dict | list) and type(old) is type(new) and "•" not in change.after:
            inner = diff(old, new)
    elif change.op == "add" and isinstance(change.path[-1], str) and _only_groups(change.after):
        inner = diff({}, change.after)
    for one in inner:
        yield Change(one.op, change.path + one.path, one.before, one.after)
    if not inner:
        yield change


def _only_groups(value: Value) -> bool:
    return (
        isinstance(value, dict)
        and len(value) <= _MOST_SPREAD
        and all(" " in key or isinstance(item, dict) for key, item in value.items())
    )
