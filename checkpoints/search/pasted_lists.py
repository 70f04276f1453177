"""A list of references, codes or names, as people paste it from a spreadsheet or a mail."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from checkpoints.content.parsing.search_terms import fold

# Besides a column's number, these say how a list is to be read.
WHOLE_LINES, EVERY_CELL = "lines", "cells"
LOWEST_HEADER = 10

# With several columns, the first subject in this order is suggested. A case comes before a
# customer, whose reference would also match their other cases.
_CASES = ("case", "complaint", "dispute", "alert", "ticket", "run")
_SUBJECTS = (*_CASES, "booking", "reference", "ref", "customer", "client", "user", "id", "name")
_HEADING_WORDS = {*_SUBJECTS, "number", "no", "nr", "code", "our", "your"}
_DELIMITERS = "\t;,"
_MOST_LINES_IN_A_ROW = 50
_IN_QUOTES = re.compile(r'"[^"]*"')
_QUOTED = re.compile(r"""=?["'“”‘’„](.*)["'“”‘’]|'(.*)""")
# Excel's line that names the delimiter, and the fence around a block that was copied from a chat.
_MARKUP = re.compile(r"sep=.|```\w*")
_BULLET = re.compile(r"\s*(?:[-–•*·]|\d{1,4}[.)])\s+")


@dataclass(frozen=True)
class Pasted:
    lines: list[str]
    """The text of each row."""
    rows: list[list[str]]
    """The cells of each row. In a list that is no table, they are the entries on that line."""
    is_table: bool
    header: int
    """The number of the row of headings, from 1, or 0 if there is none."""
    column: str
    """A column's number from 1, `WHOLE_LINES` or `EVERY_CELL`, or empty if none was chosen."""

    @property
    def heading(self) -> str:
        if not self.header or (self.is_table and not self.column.isdigit()):
            return ""
        return _cell(self.rows[self.header - 1], int(self.column) if self.is_table else 1)

    @property
    def is_about_cases(self) -> bool:
        return not _words(self.heading).isdisjoint(_CASES)

    @cached_property
    def references(self) -> list[str]:
        """Each once, as it was first spelled."""
        first_spellings: dict[str, str] = {}
        for line, row in self._body():
            for entry in self._entries(line, row):
                first_spellings.setdefault(fold(entry), entry)
        return [entry for folded, entry in first_spellings.items() if folded]

    @property
    def left_out(self) -> list[str]:
        """The rows that have nothing in the column."""
        return [line for line, row in self._body() if not any(self._entries(line, row))]

    @property
    def short_lines(self) -> list[str]:
        """The rows that end before the column, and so may hold its value in another."""
        column = int(self.column) if self.column.isdigit() else 0
        return [line for line, row in self._body() if len(row) < column]

    def _body(self) -> Iterator[tuple[str, list[str]]]:
        rows = zip(self.lines[self.header :], self.rows[self.header :], strict=True)
        # A report that was printed on several pages repeats its headings.
        return (each for each in rows if not self.header or each[1] != self.rows[self.header - 1])

    def _entries(self, line: str, row: list[str]) -> list[str]:
        if self.column.isdigit():
            return [_cell(row, int(self.column))]
        if self.column == WHOLE_LINES:
            return [_clean(line)]
        if self.is_table:
            return row if self.column else []
        return _split(line, _DELIMITERS) if self.column else row


def read_pasted(text: str, *, column: str = "", header: int | None = None) -> Pasted:
    """What the person did not choose is told from the text, if it can be."""
    lines = text.replace("\ufeff", "").splitlines()
    lines = _without_bullets([line for line in lines if not _MARKUP.fullmatch(line)])
    if delimiter := _delimiter_of(lines):
        records = [each for each in _records(lines, delimiter) if any(each[1])]
        lines, rows = [line for line, _ in records], [row for _, row in records]
        header = _header_of_table(rows) if header is None else min(header, len(rows))
        column = column or (_suggested_column(rows[header - 1]) if header else "")
        return Pasted(lines, rows, True, header, column)
    filled = [at for at, line in enumerate(lines) if fold(line).strip(' ",;')]
    # A title ends with an empty line, or its lines begin with "#".
    tops = [at == 0 or not lines[at - 1].strip() or lines[at - 1][0] == "#" for at in filled]
    lines = [lines[at] for at in filled]
    rows = [_entries_on(line, is_alone=len(lines) == 1) for line in lines]
    if rows and len(rows[0]) > 1 and sum(map(_is_heading, rows[0])) == _is_heading(rows[0][0]) == 1:
        rows[0] = rows[0][1:]
    header = _header_of_list(rows, tops) if header is None else min(header, len(rows))
    return Pasted(lines, rows, False, header, "" if column.isdigit() else column)


def is_code(text: str) -> bool:
    """Such as `FR-1` or an email address, which is no heading and no part of a name."""
    return " " not in text and any(char.isdigit() or char == "@" for char in text)


def _without_bullets(lines: list[str]) -> list[str]:
    is_bulleted = sum(bool(_BULLET.match(line)) for line in lines) > 1
    return [
        line[bullet.end() :] if is_bulleted and (bullet := _BULLET.match(line)) else line
        for line in lines
    ]


def _delimiter_of(lines: list[str]) -> str:
    """Empty if the lines are no table."""
    bare = [_IN_QUOTES.sub("x", line).strip(f" {_DELIMITERS}") for line in lines]
    bare = [line for line in bare if line]
    # A comma with a space after it belongs to a name or to a list in a mail.
    breaks = {"\t": "\t", ";": r";\S", ",": r",\S"}
    counts = {
        each: sum(bool(re.search(breaks[each], line)) for line in bare) for each in _DELIMITERS
    }
    best = max(counts, key=lambda each: counts[each])
    if counts[best] > 1:
        return best
    for each in _DELIMITERS:
        rows = [row for line in bare[: LOWEST_HEADER + 1] if len(row := _split(line, each)) > 1]
        header = _named_header(rows)
        if header and any(is_code(cell) for row in rows[header:] for cell in row):
            return each
    return ""


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's text and cells. A stray quotation mark is text, and takes in no other row."""
    at = 0
    while at < len(lines):
        ahead = [f"{line}\n" for line in lines[at : at + _MOST_LINES_IN_A_ROW]]
        reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, taken = next(reader), reader.line_num
        except csv.Error:
            cells, taken = _cells_of(lines[at], delimiter), 1
        widths = {line.count(delimiter) for line in ahead[:taken]}
        if taken > 1 and len(widths) == 1 and len(cells) <= ahead[0].count(delimiter) + 1:
            cells, taken = _cells_of(lines[at], delimiter), 1
        yield " ".join(lines[at : at + taken]), [*map(_clean, cells)]
        at += taken


def _cells_of(line: str, delimiter: str) -> list[str]:
    has_quoted_cells = delimiter != "\t" and line.count('"') % 2 == 0
    if not has_quoted_cells or len(line) > csv.field_size_limit():
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _split(line: str, delimiters: str) -> list[str]:
    cells = [line]
    for delimiter in delimiters:
        cells = [
            part
            for cell in cells
            for part in (_cells_of(cell, delimiter) if delimiter in cell else [cell])
        ]
    return [cleaned for cell in cells if (cleaned := _clean(cell))]


def _entries_on(line: str, *, is_alone: bool) -> list[str]:
    """A name such as "Müller, Jürgen" is one entry, and "FR-1, FR-2" is two."""
    entries = []
    for cell in re.split("[\t;]", line) if line.count('"') != 2 else [line]:
        cell = cell.strip(f" {_DELIMITERS}")
        parts = _split(cell, _DELIMITERS)
        codes = sum(map(is_code, parts))
        has_words = not all(is_code(part) or part.isupper() or _is_heading(part) for part in parts)
        is_list = codes > has_words or (len(parts) > 2 and (is_alone or not has_words))
        entries += parts if is_list or len(parts) < 2 else [_clean(cell)]
    return entries


def _header_of_list(rows: list[list[str]], tops: list[bool]) -> int:
    """The heading of one column. `tops` says which rows begin the text or follow a title."""
    header = 0
    for at, row in enumerate(rows[:LOWEST_HEADER]):
        if not row or any(map(is_code, row)):
            break
        below = [cell for each in rows[at + 1 : at + 1 + LOWEST_HEADER] for cell in each]
        heads_codes = 2 * sum(map(is_code, below)) > len(below)
        # A word such as "Client" or "Case" may also be a person's name.
        if _is_heading(row[0]) and (tops[at] or heads_codes):
            return at + 1
        if at == 0 and heads_codes and not _words(row[0]).isdisjoint(_SUBJECTS):
            header = 1
    return header


def _header_of_table(rows: list[list[str]]) -> int:
    """Failing a heading that we know, the first full row, if it has no code and most below do."""
    if named := _named_header(rows):
        return named
    top = rows[:LOWEST_HEADER]
    at = max(range(len(top)), key=lambda each: sum(map(bool, top[each])), default=0)
    first, *below = [any(map(is_code, row)) for row in rows[at : at + LOWEST_HEADER]] or [True]
    return at + 1 if not first and 2 * sum(below) > len(below) else 0


def _named_header(rows: list[list[str]]) -> int:
    """A title can look like a header too, but has fewer cells or fewer headings that we know."""
    candidates = []
    for at, row in enumerate(rows[:LOWEST_HEADER]):
        names, filled = sum(map(_is_heading, row)), sum(map(bool, row))
        # A row of data can hold a word such as "Complaint" too, beside a code.
        if filled > 1 and names > any(map(is_code, row)):
            candidates.append((filled, names, -at))
    return 1 - max(candidates)[-1] if candidates else 0


def _suggested_column(header: list[str]) -> str:
    """Empty if the likeliest heading is only partly known, as "Fraud case" is."""
    ranked = []
    for column, cell in enumerate(header, 1):
        if subjects := _words(cell).intersection(_SUBJECTS):
            # "Customer reference" is about customers, and "Customer name" is the last resort.
            specific = subjects - {"reference", "ref", "id"} or subjects
            rank = min(map(_SUBJECTS.index, specific))
            ranked.append((rank, not _is_heading(cell), "name" in subjects, column))
    return str(min(ranked)[-1]) if ranked and not min(ranked)[1] else ""


def _is_heading(cell: str) -> bool:
    words = _words(cell)
    return words <= _HEADING_WORDS and not words.isdisjoint(_SUBJECTS)


def _words(heading: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading[:200])
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", fold(spaced))}


def _cell(row: list[str], number: int) -> str:
    return row[number - 1] if 0 < number <= len(row) else ""


def _clean(cell: str) -> str:
    cell = " ".join(cell.split())
    if quoted := _QUOTED.fullmatch(cell):
        return (quoted[1] or quoted[2] or "").replace('""', '"').strip()
    return cell
