"""An action's parameters as rows, each value beside its source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from checkpoints.content.display.document import Writer
from checkpoints.content.display.nodes import Node, Text
from checkpoints.content.display.page_pointers import More, Path, step
from checkpoints.content.display.phrases import count, humanise, parameter_label, raw_path
from checkpoints.content.grounds.outline import Outline, outline
from checkpoints.content.grounds.parameters import MOST_VALUES, Kind
from checkpoints.content.grounds.shown import Change, SourcedValue
from checkpoints.content.parsing.embedded_json import unfolding
from checkpoints.content.parsing.values import Value
from checkpoints.desk.pages.places import Origin, Places

_MOST_BYTES = 100_000
_MARKUP_OF_A_ROW = 350
_LEVELS = 3
# A longer value gets the row's whole width.
_SHORT = 48
_LIKE_ANOTHER_KIND = re.compile(r"-?[0-9]+(\.[0-9]+)?|true|false|null", re.IGNORECASE)


class Cell(NamedTuple):
    """One value. It has a `name` if it is a field of a list's item, whose row it shares."""

    name: str
    path: str
    node: Node
    # It is text, and would otherwise pass for a number or a flag.
    is_quoted: bool
    # What the record holds in its place.
    before: str


@dataclass
class ParameterRow:
    label: str
    origin: Origin
    is_long: bool
    cells: list[Cell] = field(default_factory=list)
    # Where one item's fields have different sources, it takes several rows.
    continues: bool = False
    # What the record holds in place of the list or object that ends with this row.
    replaces: Outline | None = None


class _Part(NamedTuple):
    path: Path
    pointer: str
    value: Value


@unfolding()
def parameter_rows(
    masked: Value, values: list[SourcedValue], changes: list[Change], places: Places
) -> tuple[list[ParameterRow], More | None]:
    """The rows that fit on a page, and where the rest begins.

    What is drawn comes from `masked`, so that it is what the guard against blind approval judges.
    `values` are in the same order, and give only the sources.
    """
    parts = [*_parts(masked, (), "")] if masked != {} else []
    writer, leaves, before = Writer(every_field=True), iter(values), {c.path: c for c in changes}
    rows: list[ParameterRow] = []
    last_rows: dict[Path, ParameterRow] = {}
    shown, last_item = 0, None
    for path, pointer, value in parts[:MOST_VALUES]:
        if writer.spent > _MOST_BYTES:
            break
        sourced = None if isinstance(value, dict | list) else next(leaves)
        node = writer.node(value, pointer, _LEVELS, _MOST_BYTES)
        origin = places.of_value(sourced) if sourced else Origin()
        is_long = not isinstance(node, Text) or len(node.text) > _SHORT
        in_item = len(path) > 1 and isinstance(path[-2], int) and isinstance(path[-1], str)
        item = path[:-1] if in_item and not is_long else None
        continues = item is not None and item == last_item
        if not (continues and rows[-1].origin == origin):
            label = parameter_label(item or path)
            rows.append(ParameterRow(label, origin, is_long, continues=continues))
        is_quoted = isinstance(value, str) and bool(_LIKE_ANOTHER_KIND.fullmatch(value))
        old = outline(before[path].before) if path in before else None
        is_beside = old and len(old.lines) == len(old.lines[0]) == 1 and not old.lines[0][0].name
        cell = Cell(
            humanise(path[-1]) if item else "",
            raw_path(path),
            node,
            is_quoted and not (sourced and sourced.kind == Kind.IDENTIFIER),
            old.lines[0][0].text if old and is_beside else "",
        )
        rows[-1].cells.append(cell)
        last_rows |= {path[:depth]: rows[-1] for depth in range(len(path) + (not is_beside))}
        writer.spend(rows[-1].label, cell.name, cell.path, *origin[:3])
        writer.spent += _MARKUP_OF_A_ROW
        shown, last_item = shown + 1, item
    for path, change in before.items():
        if path in last_rows:
            last_rows[path].replaces = outline(change.before)
    if shown == len(parts):
        return rows, None
    key = parts[shown].path[0]
    offset = [*masked].index(str(key)) if isinstance(masked, dict) else int(key)
    return rows, More("", offset, count(len(parts) - shown, "more value"))


def _parts(value: Value, path: Path, pointer: str) -> Iterator[_Part]:
    """The leaves, and the empty lists and objects too, since an action can clear a list."""
    if value and isinstance(value, dict | list):
        items: Iterable[tuple[str | int, Value]] = (
            value.items() if isinstance(value, dict) else enumerate(value)
        )
        for position, (key, item) in enumerate(items):
            yield from _parts(item, (*path, key), step(pointer, key, position))
    else:
        yield _Part(path, pointer, value)
