"""A report as the page shows it, and as the rows of its CSV file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from records.report.structure import Cell, Column, Report, Row, Section, Table, plain


class ShownCell(NamedTuple):
    column: Column
    value: Cell
    before: Cell


@dataclass(frozen=True)
class ShownTable:
    table: Table
    columns: list[Column]
    rows: list[tuple[Row, list[ShownCell]]]
    # The figures that nothing above it has defined.
    definitions: list[Column]

    @cached_property
    def compares(self) -> bool:
        return any(cell.before for _, cells in self.rows for cell in cells)


class ShownSection(NamedTuple):
    section: Section
    charts: list[ShownTable]
    tables: list[ShownTable]


def shown_sections(report: Report) -> Iterator[ShownSection]:
    """Without the figures, columns, tables and sections that hold nothing in either period."""
    defined: set[Column] = set()
    for whole in report.sections:
        figures = [each for each in whole.figures if _holds(each.value) or _holds(each.before)]
        section = replace(whole, figures=figures)
        defined |= {each.column for each in figures}
        tables = [_shown_table(each, defined) for each in section.tables if each.rows]
        if figures or tables or section.notes or section.alerts:
            charts = [each for each in tables if each.table.chart]
            yield ShownSection(section, charts, [each for each in tables if not each.table.chart])


def _holds(cell: Cell) -> bool:
    return bool(cell) or isinstance(cell, timedelta)


def _shown_table(table: Table, defined: set[Column]) -> ShownTable:
    def is_used(key: str) -> bool:
        return any(_holds(row.cells[key]) or _holds(row.before.get(key)) for row in table.rows)

    columns = [each for each in table.columns if is_used(each.key)]
    rows = [
        (row, [ShownCell(each, row.cells[each.key], row.before.get(each.key)) for each in columns])
        for row in table.rows
    ]
    definitions = [each for each in columns if each.meaning and each not in defined]
    if not table.chart:
        defined.update(definitions)
    return ShownTable(table, columns, rows, definitions)


def csv_rows(report: Report, address: str) -> Iterator[Sequence[object]]:
    """One block beneath the other, each with its own heading. Rows link to pages at `address`."""
    scope, (period, before) = report.scope, report.scope.periods
    yield "Tenant", scope.tenant.name
    yield "Period", period.first_day, period.last_day
    yield "Period before", before.first_day, before.last_day
    yield "Time zone", report.time_zone
    yield "Made by", scope.person.username, report.made_at
    yield from (("Note", note) for note in report.notes)
    yield from (("Alert", alert) for alert in report.alerts)
    defined: set[Column] = set()
    for section in report.sections:
        defined |= {each.column for each in section.figures}
        yield from ((), (section.title, section.about))
        yield from (("Note", note) for note in section.notes)
        if section.figures:
            yield "Figure", "This period", "Period before", "Meaning"
        for column, value, was in section.figures:
            yield _label(column, [value, was]), plain(value), plain(was), column.meaning
        for table in (each for each in section.tables if each.rows):
            yield from ((), (f"{section.title}: {table.title}", table.note))
            yield from _table_rows(table, address)
            new = [each for each in table.columns if each.meaning and each not in defined]
            defined.update(new)
            yield from (("Meaning", f"{each.label}: {each.meaning}") for each in new)


def _table_rows(table: Table, address: str) -> Iterator[Sequence[object]]:
    columns = table.columns
    compared = [each for each in columns if each.key in table.rows[0].before]
    labels = {
        each: _label(each, [c.get(each.key) for row in table.rows for c in (row.cells, row.before)])
        for each in columns
    }
    page = ["Page"] if any(row.url for row in table.rows) else []
    yield *labels.values(), *(f"{labels[each]}, before" for each in compared), *page
    for row in table.rows:
        cells = [*(row.cells[each.key] for each in columns), *(row.before[e.key] for e in compared)]
        yield *map(plain, cells), *(row.url and address + row.url for _ in page)


def _label(column: Column, cells: Sequence[Cell]) -> str:
    return column.label + " (seconds)" * any(isinstance(each, timedelta) for each in cells)
