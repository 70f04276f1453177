"""Compared actions side by side, for `content/action_pair.html`. Everything here is masked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from checkpoints.content.diffs.actions import Attempt, Decided, Pair, Reading, Verdict
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.phrases import cut, parameter_label, plain
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.titles import title_from
from checkpoints.content.masking.masker import PairMasker
from checkpoints.content.parsing.values import Value, same_meaning

# Among more rows than this, those that differ come first.
_FEW_ROWS = 8
_MOST_ROWS = 40
_LONGEST = 300


class Row(NamedTuple):
    """One parameter. A side that lacks it has an empty text."""

    path: Path
    label: str
    before: str
    edited: str
    after: str
    differs: bool
    # For a page that knows where each side's value came from.
    sources: Sequence[object] = ()


@dataclass(frozen=True)
class ShownPair:
    verdict: Verdict
    reading: Reading | None
    title: str
    original: Attempt | None
    """For its id, its tries and what was decided. Its name and parameters are not masked."""
    candidate: Attempt | None
    rows: list[Row]
    more_rows: int

    @property
    def is_edited(self) -> bool:
        return bool(self.original and self.original.decided == Decided.EDITED)

    @property
    def changed_rows(self) -> list[Row]:
        return [row for row in self.rows if row.differs]


def show_pairs(
    pairs: Iterable[Pair], *, known: Iterable[str], whole: bool = False
) -> list[ShownPair]:
    """Unless it is to be `whole`, a long value is cut, and so is a long list of values."""
    pairs = list(pairs)
    attempts = [each for pair in pairs for each in (pair.original, pair.candidate) if each]
    masker = PairMasker(*([each.params, each.edited] for each in attempts), known=known)
    return [_show(pair, masker, whole) for pair in pairs]


def _show(pair: Pair, masker: PairMasker, whole: bool) -> ShownPair:
    old, new = pair.original, pair.candidate
    first = old or new
    assert first is not None
    is_edited = first.decided == Decided.EDITED and first is old
    before, edited, after = (
        dict(_parts(masker.mask(params), ())) if is_there else {}
        for is_there, params in [
            (old, first.params),
            (is_edited, first.edited),
            (new, new.params if new else None),
        ]
    )

    def differs(path: Path) -> bool:
        is_on_both = path in before and path in after
        return pair.verdict == Verdict.CHANGED and (
            not same_meaning(before[path], after[path])
            if is_on_both
            else path in before or path in after
        )

    paths = [*(before | edited | after)]
    if len(paths) > _FEW_ROWS:
        paths.sort(key=differs, reverse=True)
    rows = [
        Row(
            path,
            parameter_label(path),
            *_texts(path, (before, edited, after), whole),
            differs=differs(path),
        )
        for path in (paths if whole else paths[:_MOST_ROWS])
    ]
    title = title_from(masker.mask_text(first.name), masker.mask(first.params))
    return ShownPair(pair.verdict, pair.reading, title, old, new, rows, len(paths) - len(rows))


def _parts(value: Value, path: Path) -> Iterator[tuple[Path, Value]]:
    """The single values, and the empty lists and objects too, since an action can clear one."""
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(item, (*path, key))
    elif path or value != {}:
        yield path, value


def _texts(path: Path, sides: Sequence[dict[Path, Value]], whole: bool) -> tuple[str, str, str]:
    """Where the sides hold values of several kinds, text is quoted, so that "1" is not 1."""
    values = [side[path] for side in sides if path in side]
    is_mixed = not all(isinstance(each, str) for each in values)

    def text(side: dict[Path, Value]) -> str:
        if path not in side:
            return ""
        shown = visible(plain(side[path])) if whole else cut(plain(side[path]), _LONGEST)
        return f"“{shown}”" if is_mixed and isinstance(side[path], str) else shown

    before, edited, after = map(text, sides)
    return before, edited, after
