"""States and their changes as JSON, a page at a time, for the reader who wants the exact form."""

from checkpoints.content.diffs.comparison import Comparison
from checkpoints.content.diffs.diff import Change
from checkpoints.content.diffs.side_by_side import Cell, Line, Row, SideBySide
from checkpoints.content.display.nodes import Text
from checkpoints.content.display.page_pointers import More
from checkpoints.content.display.phrases import Part, count, html_size, raw_path
from checkpoints.content.display.pretty import pretty
from checkpoints.content.parsing.values import Value

_CHARACTERS, _CHARACTERS_IN_A_CELL = 30_000, 2000
_PAGE_BYTES = 70_000
_MARKUP_OF_A_ROW = 600


def raw_json(value: Value, offset: int = 0, pointer: str = "") -> Text:
    """`value` is shown as it is, so mask it first."""
    end = offset + _CHARACTERS
    text = pretty(value, end)
    return Text(text[offset:end], "string", More(pointer, end, "more") if len(text) > end else None)


def raw_changes(comparison: Comparison, offset: int = 0) -> SideBySide:
    """A row for each change, counting each item that a list gained or lost."""
    changes = [change for difference in comparison.differences for change in difference.changes]
    rows: list[Row] = []
    spent = 0
    for change in changes[offset:]:
        if spent > _PAGE_BYTES:
            break
        line, path = _line(change), raw_path(change.path)
        rows.append(Row(path or "The whole state", path, (line,), None))
        texts = (cell.parts[0].text for cell in (line.before, line.after) if cell)
        spent += _MARKUP_OF_A_ROW + html_size(path, path, *texts)
    end = offset + len(rows)
    more = More("", end, count(len(changes) - end, "more change")) if end < len(changes) else None
    return SideBySide(tuple(rows), more)


def _line(change: Change) -> Line:
    if change.op == "add":
        return Line("added", None, _cell(change.after))
    if change.op == "remove":
        return Line("removed", _cell(change.before), None)
    return Line("changed", _cell(change.before), _cell(change.after))


def _cell(value: Value) -> Cell:
    return Cell((Part(pretty(value, _CHARACTERS_IN_A_CELL)),))
