"""A list of references as people paste it from a spreadsheet or a mail."""

import csv
import io
import re
from typing import NamedTuple

from checkpoints.content.display.phrases import cut
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold

# With several columns, the first subject in this order is read. A case comes before a customer,
# whose reference would also match their other cases.
_SUBJECTS = (
    *("case", "complaint", "dispute", "alert", "run"),
    *("reference", "ref", "customer", "client", "user", "id"),
)
_HEADING_WORDS = {*_SUBJECTS, "number", "no", "nr", "name", "our", "your"}
_CELL = re.compile(r'"(?:[^"\n]|"")*"|[^\t,;\n ][^\t,;\n]*')
# A comma with a space after it belongs to a list in a mail, which may run over several lines.
_COLUMN_BREAK = re.compile(r"\t|[,;]\S")
_LOWEST_HEADER = 10
_FIX = "Paste only the column of references."
_QUOTED = re.compile(r"""=?["'“”‘’„](.*)["'“”‘’]|'(.*)""")


class Pasted(NamedTuple):
    references: list[str]
    """Each once, as it was first spelled."""
    column: str
    """The heading of the column that was read, if the list has a header."""


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    column: int
    has_column_breaks: bool

    @property
    def heading(self) -> str:
        return self.cells[self.column]

    @property
    def likelihood(self) -> tuple[bool, int, int]:
        """A title can look like a header too, but has prose commas, fewer cells or fewer names."""
        names = sum(_column([cell]) == 0 for cell in self.cells)
        return self.has_column_breaks, sum(map(bool, self.cells)), names


def read_pasted(text: str) -> Pasted:
    """Raises `ValueError` where it cannot be told which column is meant."""
    lines = [each for each in text.replace("\ufeff", "").splitlines() if fold(each)]
    if header := _header_of(lines):
        cells, heading = _column_under(header, lines), header.heading
    elif sum(map(_has_columns, lines)) > 1:
        raise ValueError(
            f"This has several columns, and no heading such as “Case” tells which to read. {_FIX}"
        )
    else:
        cells = [_clean(cell) for cell in _CELL.findall("\n".join(lines))]
        heading = cells.pop(0) if _column(cells[:1]) == 0 else ""
    first_spellings: dict[str, str] = {}
    for cell in cells:
        first_spellings.setdefault(fold(cell), cell)
    return Pasted([cell for folded, cell in first_spellings.items() if folded], heading)


def _has_columns(line: str) -> bool:
    return _COLUMN_BREAK.search(line.strip()) is not None


def _header_of(lines: list[str]) -> _Header | None:
    """The header of several columns, which may stand below a title."""
    candidates = []
    for at, line in enumerate(lines[:_LOWEST_HEADER]):
        delimiter = next((each for each in "\t;" if each in line), ",")
        cells = [_clean(cell) for cell in line.split(delimiter)]
        # A row of data can hold a word such as "Complaint" too, beside a reference with digits.
        is_wording = not any(char.isdigit() for char in line)
        if len(cells) > 1 and is_wording and (column := _column(cells)) is not None:
            candidates.append(_Header(at, delimiter, cells, column, _has_columns(line)))
    return max(candidates, key=lambda header: header.likelihood, default=None)


def _column_under(header: _Header, lines: list[str]) -> list[str]:
    table = io.StringIO("\n".join(lines[header.line + 1 :]))
    try:
        rows = [*csv.reader(table, delimiter=header.delimiter, skipinitialspace=True, strict=True)]
    except csv.Error:
        raise ValueError(
            f"A quotation mark is out of place, so the columns cannot be told apart. {_FIX}"
        ) from None
    if short := next((row for row in rows if len(row) <= header.column), None):
        line = cut(mask_text(" ".join(short)), 60)
        raise ValueError(f"The line “{line}” does not reach the column “{header.heading}”. {_FIX}")
    return [_clean(row[header.column]) for row in rows]


def _column(header: list[str]) -> int | None:
    ranked = []
    for column, cell in enumerate(header):
        words = {word.removesuffix("s") for word in re.findall(r"[^\W_]+", fold(cell))}
        if words <= _HEADING_WORDS and (subjects := words.intersection(_SUBJECTS)):
            # "Customer reference" is about customers, and "Customer name" is the last resort.
            specific = subjects - {"reference", "ref", "id"} or subjects
            ranked.append((min(map(_SUBJECTS.index, specific)), "name" in words, column))
    return min(ranked)[-1] if ranked else None


def _clean(cell: str) -> str:
    if quoted := _QUOTED.fullmatch(cell.strip()):
        return (quoted[1] or quoted[2] or "").replace('""', '"').strip()
    return cell.strip()
