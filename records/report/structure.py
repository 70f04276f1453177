"""What a report is made of. The page, the download and the API all show just this.

Each section masks its own text. Nothing here is shortened.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeVar
from uuid import UUID

from django.db.models import Q

from checkpoints.models.run import visible_runs
from checkpoints.oversight.charts import ColumnChart
from records.report.periods import Period
from tenants.models import Person, Tenant

Cell: TypeAlias = int | Decimal | timedelta | datetime | str | None
Cells: TypeAlias = Mapping[str, Cell]
T = TypeVar("T")


@dataclass(frozen=True)
class Scope:
    person: Person
    tenant: Tenant
    period: Period
    # Whether amounts and warnings are wanted, for which every action must be decrypted.
    reads_content: bool = True
    # The runs that the report names, for the log of this read.
    named_runs: set[UUID] = field(default_factory=set)

    @property
    def periods(self) -> tuple[Period, Period]:
        return self.period, self.period.before

    def runs(self, through: str = "") -> Q:
        """The runs that count. A fork only rehearses, so none does, and no replay either."""
        ours = {f"{through}tenant": self.tenant, f"{through}origin": None}
        return visible_runs(self.person, through) & Q(**ours)


class Column(NamedTuple):
    key: str
    label: str
    # The definition of a figure, in one line. A column of text has none.
    meaning: str = ""


class Figure(NamedTuple):
    column: Column
    value: Cell
    before: Cell


@dataclass(frozen=True)
class Row:
    cells: Cells
    # The same figures for the period before. A list of what happened has none.
    before: Cells = field(default_factory=dict)
    url: str = ""
    is_total: bool = False


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    note: str = ""
    # The page shows the chart, and folds the rows away beneath it.
    chart: ColumnChart | None = None


@dataclass
class Section:
    key: str
    title: str
    # Which things its figures are about.
    about: str = ""
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    # What a signer must not miss. These also stand at the head of the report.
    alerts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def compare(self, columns: Iterable[Column], now: Cells, before: Cells) -> None:
        self.figures += [Figure(each, now[each.key], before[each.key]) for each in columns]


@dataclass(frozen=True)
class Report:
    scope: Scope
    made_at: datetime
    time_zone: str
    # What it covers, and what it does not.
    notes: list[str]
    sections: list[Section]

    @property
    def alerts(self) -> list[str]:
        return [alert for section in self.sections for alert in section.alerts]


def compared_rows(
    columns: Sequence[Column], now: Mapping[Any, Cells], before: Mapping[Any, Cells]
) -> list[Row]:
    """A row for each key of either period. A key is a tuple of the cells that are text."""
    texts = [each.key for each in columns if not each.meaning]
    figures = [each.key for each in columns if each.meaning]

    def filled(cells: Cells | None, other: Cells) -> Cells:
        """A period without this row has counts and sums of 0, and no times."""
        if cells is not None:
            return {key: cells[key] for key in figures}
        return {key: _nothing_like(other[key]) for key in figures}

    rows = []
    for key in {**now, **before}:
        ours, theirs = now.get(key), before.get(key)
        some = ours or theirs or {}
        names = dict(zip(texts, key, strict=True))
        rows.append(Row({**names, **filled(ours, some)}, filled(theirs, some)))
    return rows


def _nothing_like(cell: Cell) -> Cell:
    return type(cell)(0) if isinstance(cell, int | Decimal) else None


def plain(cell: Cell) -> object:
    """For a program: an amount with all its digits, and a length of time in whole seconds."""
    if isinstance(cell, timedelta):
        return int(cell.total_seconds())
    return f"{cell:f}" if isinstance(cell, Decimal) else cell


def batches(rows: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    rest = iter(rows)
    while batch := list(islice(rest, size)):
        yield batch
