"""A list of references as people paste it from a spreadsheet or a mail."""

import csv
import io
import re
from typing import NamedTuple

from checkpoints.reading.terms import fold

# Of several columns the first in this order is read: a customer would bring in other cases too.
_SUBJECTS = (
    *("case", "complaint", "dispute", "alert", "run"),
    *("reference", "ref", "customer", "client", "user", "id"),
)
_HEADING_WORDS = {*_SUBJECTS, "number", "no", "nr", "name", "our", "your"}
_CELL = re.compile(r'"(?:[^"\n]|"")*"|[^\t,;\n ][^\t,;\n]*')
_QUOTED = re.compile(r"""=?["'“”‘’„](.*)["'“”‘’]|'(.*)""")


class Pasted(NamedTuple):
    references: list[str]
    """Each once, as it was first spelled."""
    column: str
    """The heading of the column that was read, if the list has a header."""


def read_pasted(text: str) -> Pasted:
    """Raises `ValueError` where it cannot be told which column is meant."""
    lines = [each for each in text.replace("\ufeff", "").splitlines() if fold(each)]
    if not lines:
        return Pasted([], "")
    delimiter = next((each for each in "\t;" if each in lines[0]), ",")
    header = [_clean(cell) for cell in lines[0].split(delimiter)]
    column = _column(header)
    if column is None or len(header) == 1 or any(char.isdigit() for char in lines[0]):
        cells = [_clean(cell) for cell in _CELL.findall("\n".join(lines))]
        heading = cells.pop(0) if _column(cells[:1]) == 0 else ""
    else:
        cells, heading = _column_of(lines[1:], delimiter, column), header[column]
    first_spellings: dict[str, str] = {}
    for cell in cells:
        first_spellings.setdefault(fold(cell), cell)
    return Pasted([cell for folded, cell in first_spellings.items() if folded], heading)


def _column_of(lines: list[str], delimiter: str, column: int) -> list[str]:
    rows = csv.reader(
        io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        return [_clean(row[column]) for row in rows if len(row) > column]
    except csv.Error:
        raise ValueError(
            "A quotation mark is out of place, so the columns cannot be told apart. "
            "Paste only the column of references."
        ) from None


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
