"""A part of a record in few lines, to be taken in at a glance: `outline(value)`.

Every text here has been through `visible`. What is left out is counted, and nothing is masked.
"""

from dataclasses import dataclass
from typing import NamedTuple

from checkpoints.content.display.phrases import humanise, plain
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.parsing.values import Value

_MOST_LINES = 20
_MOST_PAIRS = 12
_MOST_COLUMNS = 6
_LONGEST_TEXT = 300
_LONGEST_CELL = 24


class Pair(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Outline:
    lines: list[list[Pair]]
    is_table: bool = False
    """Every line has the same names, in the same order."""
    more: int = 0
    """The lines that were left out."""

    def height(self, width: int) -> int:
        """About how many lines it takes where `width` characters fit on one."""
        if self.is_table:
            return len(self.lines) + 1
        lengths = (sum(len(name) + len(text) + 3 for name, text in line) for line in self.lines)
        return sum(1 + length // width for length in lengths)


def outline(value: Value) -> Outline:
    """A line for each of the objects that `value` holds, or else one line."""
    items: list[tuple[str, Value]] = []
    if isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        items = [("", each) for each in value]
    elif isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
        items = [*value.items()]
    if not items:
        return Outline([_line("", value)])
    lines = [_line(key, each) for key, each in items[:_MOST_LINES]]
    table = _as_table(lines)
    return Outline(table or lines, bool(table), len(items) - len(lines))


def _as_table(lines: list[list[Pair]]) -> list[list[Pair]]:
    """The lines with the same names in each, if there are few names and the texts are short."""
    names = dict.fromkeys(pair.name for line in lines for pair in line)
    rows = [dict(line) for line in lines]
    is_narrow = all(len(pair.text) <= _LONGEST_CELL for line in lines for pair in line)
    # Two keys can have one readable name, and neither value may be lost.
    is_whole = all(len(row) == len(line) for row, line in zip(rows, lines, strict=True))
    if len(lines) < 2 or len(names) > _MOST_COLUMNS or "" in names or not (is_narrow and is_whole):
        return []
    return [[Pair(name, row.get(name, "")) for name in names] for row in rows]


def _line(key: str, value: Value) -> list[Pair]:
    if not value or not isinstance(value, dict):
        return [Pair(humanise(key) if key else "", _text(value))]
    pairs = [Pair(humanise(name), _text(each)) for name, each in [*value.items()][:_MOST_PAIRS]]
    if len(value) > _MOST_PAIRS:
        pairs.append(Pair("", f"and {len(value) - _MOST_PAIRS:,} more"))
    # Objects are often filed under their own id, which need not be said twice.
    return [Pair("", _text(key)), *pairs] if key and key not in value.values() else pairs


def _text(value: Value) -> str:
    return visible(shorten(_flat(value), _LONGEST_TEXT))


def _flat(value: Value) -> str:
    if not value or not isinstance(value, dict | list):
        return plain(value)
    if isinstance(value, list):
        return ", ".join(map(_nested, value))
    return ", ".join(f"{key} {_nested(each)}" for key, each in value.items())


def _nested(value: Value) -> str:
    return f"({_flat(value)})" if value and isinstance(value, dict | list) else _flat(value)
