"""Two states in two columns: `side_by_side(comparison, pointer="", offset=0)`.

Each `Row` is a field, and each of its `Line`s has a `before` and an `after` `Cell`, or None for
"Not present". `SideBySide.more` fetches further rows. `Row.more` fetches the same row again,
alone, with its further lines. See `comparison.compare` for the argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from checkpoints.content.diffs.comparison import Comparison, Difference
from checkpoints.content.diffs.in_words import SHORT_TEXT
from checkpoints.content.diffs.word_diff import diff_words
from checkpoints.content.display.page_pointers import More, Path, follow, step
from checkpoints.content.display.phrases import (
    Part,
    count,
    cut,
    gist,
    html_size,
    humanise,
    path_label,
    plain,
    raw_path,
)
from checkpoints.content.display.pretty import pretty
from checkpoints.content.display.visible_text import visible
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import with_media_described
from checkpoints.content.parsing.values import Value

_PAGE_BYTES = 70_000
_MARKUP_OF_A_LINE = 450
_MARKUP_OF_A_PART = 40
_LINES, _LINES_ALONE = 12, 100
_CONTEXT_ITEMS = 2
_CONTEXT_CHARACTERS = 150
_CELL_CHARACTERS = 600
_MOST_UNCHANGED = 30


@dataclass(frozen=True, slots=True)
class Cell:
    parts: tuple[Part, ...]
    pointer: str | None = None
    """Set if the cell is an excerpt: where `document` finds all of it, in this side's state."""


@dataclass(frozen=True, slots=True)
class Line:
    kind: Literal["changed", "added", "removed", "same", "gap"]
    before: Cell | None = None
    after: Cell | None = None
    note: str = ""
    """For a gap, such as "36 other items"."""


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    path: str
    lines: tuple[Line, ...]
    more: More | None


@dataclass(frozen=True, slots=True)
class Unchanged:
    name: str
    summary: str
    pointer: str
    """For `document`, in the later state."""
    is_whole: bool
    """Whether `summary` shows the whole value, so that no link is needed."""


@dataclass(frozen=True, slots=True)
class SideBySide:
    rows: tuple[Row, ...]
    more: More | None
    unchanged: tuple[Unchanged, ...] = ()
    """The first few unchanged fields. Only the first page has them."""
    unchanged_total: int = 0


def side_by_side(comparison: Comparison, pointer: str = "", offset: int = 0) -> SideBySide:
    """`pointer` and `offset` come from a `More`. Raises `LookupError` for an unknown pointer."""
    with unfolding(comparison.unfolder):
        return _page(comparison, pointer, max(offset, 0))


def _page(comparison: Comparison, pointer: str, offset: int) -> SideBySide:
    if pointer:
        number = pointer.removeprefix("/")
        if not number.isdecimal() or len(number) > 9:
            raise LookupError(pointer)
        return SideBySide((_row(comparison, int(number), offset, _LINES_ALONE, _PAGE_BYTES),), None)
    rows: list[Row] = []
    total, left = len(comparison.differences), _PAGE_BYTES
    while left > 0 and offset + len(rows) < total:
        row = _row(comparison, offset + len(rows), 0, _LINES, left)
        rows.append(row)
        left -= html_size(row.name, row.path) + sum(map(_line_size, row.lines))
    end = offset + len(rows)
    more = More("", end, count(total - end, "more change")) if end < total else None
    if offset:
        return SideBySide(tuple(rows), more)
    return SideBySide(tuple(rows), more, *_unchanged(comparison))


def _row(comparison: Comparison, number: int, offset: int, most: int, left: int) -> Row:
    difference = comparison.differences[number]
    lines: list[Line] = []
    more = None
    for line in islice(_lines(comparison, difference), min(offset, 10**9), None):
        if len(lines) == most or left <= 0:
            more = More(f"/{number}", offset + len(lines), "More of this field")
            break
        lines.append(line)
        left -= _line_size(line)
    return Row(path_label(difference.path), raw_path(difference.path), tuple(lines), more)


def _line_size(line: Line) -> int:
    return _MARKUP_OF_A_LINE + sum(
        3 * html_size(cell.pointer or "")
        + sum(html_size(part.text) + _MARKUP_OF_A_PART for part in cell.parts)
        for cell in (line.before, line.after)
        if cell
    )


def _lines(comparison: Comparison, difference: Difference) -> Iterator[Line]:
    change, path = difference.changes[0], difference.path
    if difference.is_list:
        yield from _list_lines(comparison, difference)
        return
    was = "" if change.op == "add" else follow(comparison.before, comparison.path_before(path))[1]
    now = "" if change.op == "remove" else follow(comparison.after, path)[1]
    before, after = change.before, change.after
    if change.op == "add":
        yield from (Line("added", None, cell) for cell in _cells(after, now))
    elif change.op == "remove":
        yield from (Line("removed", cell, None) for cell in _cells(before, was))
    elif isinstance(before, str) and isinstance(after, str) and len(before + after) > SHORT_TEXT:
        old_text, new_text = with_media_described(before), with_media_described(after)
        if (old_text is before and new_text is after) or (
            old_text != new_text and max(len(old_text), len(new_text)) > SHORT_TEXT
        ):
            yield from _text_lines(old_text, new_text, was, now)
        else:
            yield Line("changed", _cell(before, was, "old"), _cell(after, now, "new"))
    elif type(before) is not type(after) and gist(before) == gist(after):
        # 1 and "1" read alike, so here they are spelled as JSON.
        old, new = Part(pretty(before, 200), "old"), Part(pretty(after, 200), "new")
        yield Line("changed", Cell((old,)), Cell((new,)))
    else:
        yield Line("changed", _cell(before, was, "old"), _cell(after, now, "new"))


def _cell(
    value: Value, pointer: str, style: Literal["plain", "old", "new"] = "plain", label: str = ""
) -> Cell:
    if value and isinstance(unfold(value), dict | list):
        return Cell((Part(label + gist(value, _CELL_CHARACTERS // 2)),), pointer)
    text = cut(with_media_described(plain(value)), _CELL_CHARACTERS)
    return Cell((Part(label + text, style),), pointer if len(text) > _CELL_CHARACTERS else None)


def _cells(value: Value, pointer: str) -> Iterator[Cell]:
    """The cells of an added or removed value, one for each of its entries."""
    inner = unfold(value)
    if inner and isinstance(inner, dict):
        for position, (key, item) in enumerate(inner.items()):
            yield _cell(item, step(pointer, key, position), label=f"{humanise(key)}: ")
    elif inner and isinstance(inner, list):
        yield from (_cell(item, f"{pointer}/{at}") for at, item in enumerate(inner))
    else:
        yield _cell(value, pointer)


def _list_lines(comparison: Comparison, difference: Difference) -> Iterator[Line]:
    old, was = follow(comparison.before, comparison.path_before(difference.path))
    new, now = follow(comparison.after, difference.path)
    old, new = unfold(old), unfold(new)
    assert isinstance(old, list)
    assert isinstance(new, list)

    def context(i: int, j: int, length: int, head: int, tail: int) -> Iterator[Line]:
        skipped = length - head - tail
        shown = (
            [*range(head), None, *range(length - tail, length)] if skipped > 1 else range(length)
        )
        for at in shown:
            if at is None:
                yield Line("gap", note=count(skipped, "other item"))
            else:
                first, second = old[i + at], new[j + at]
                yield Line(
                    "same" if first == second else "changed",
                    _cell(first, f"{was}/{i + at}"),
                    _cell(second, f"{now}/{j + at}"),
                )

    i = j = 0
    for change in difference.changes:
        between = int(change.path[-1]) - j
        yield from context(i, j, between, _CONTEXT_ITEMS if i or j else 0, _CONTEXT_ITEMS)
        i, j = i + between, j + between
        if change.op == "add":
            yield Line("added", None, _cell(change.after, f"{now}/{j}"))
            j += 1
        else:
            yield Line("removed", _cell(change.before, f"{was}/{i}"), None)
            i += 1
    yield from context(i, j, len(new) - j, _CONTEXT_ITEMS, 0)


def _text_lines(before: str, after: str, was: str, now: str) -> Iterator[Line]:
    """A line for each passage that changed, with the words around it."""
    old: list[Part] = []
    new: list[Part] = []
    size, excerpt = 0, False

    def line() -> Line:
        left, right = (was, now) if excerpt else (None, None)
        return Line("changed", Cell(tuple(old), left), Cell(tuple(new), right))

    found = diff_words(before, after)
    for at, (first, second) in enumerate(found):
        if first != second:
            old += [Part(cut(first, _CELL_CHARACTERS), "old")] if first else []
            new += [Part(cut(second, _CELL_CHARACTERS), "new")] if second else []
            excerpt |= any(len(part.text) > _CELL_CHARACTERS for part in old[-1:] + new[-1:])
            size += min(max(len(first), len(second)), _CELL_CHARACTERS) + 10
            continue
        if len(first) > 3 * _CONTEXT_CHARACTERS:
            excerpt = True
            if old or new:
                ending = [Part(visible(first[:_CONTEXT_CHARACTERS])), Part("…", "gap")]
                old, new = old + ending, new + ending
                yield line()
                if at == len(found) - 1:
                    return
            old, new, size = [Part("…", "gap")], [Part("…", "gap")], 0
            first = first[-_CONTEXT_CHARACTERS:]
        elif size > _CELL_CHARACTERS and at < len(found) - 1:
            yield line()
            old, new, size = [], [], 0
        old.append(Part(visible(first)))
        new.append(old[-1])
        size += len(first)
    yield line()


def _is_whole(value: Value) -> bool:
    return not (value and isinstance(value, dict | list)) and gist(value, 80) == plain(value)


def _unchanged(comparison: Comparison) -> tuple[tuple[Unchanged, ...], int]:
    """The fields that are the same, at the top and beside the changed ones one level down."""
    touched = {difference.path[:2] for difference in comparison.differences}
    opened = {path[0] for path in touched if len(path) == 2}
    same: list[Path] = []
    if isinstance(comparison.before, dict) and isinstance(comparison.after, dict):
        for key in comparison.after:
            if key in opened and isinstance(item := comparison.after[key], dict):
                same += [(key, k) for k in item if (key, k) not in touched]
            elif key not in opened and (key,) not in touched:
                same.append((key,))
    named = []
    for path in same[:_MOST_UNCHANGED]:
        item, pointer = follow(comparison.after, path)
        named.append(Unchanged(path_label(path), gist(item, 80), pointer, _is_whole(item)))
    return tuple(named), len(same)
