"""Compare working tables with what the log says they must hold.

To check a table, declare a `Table`. For each event that changes its rows, write a `@replays`
function that sets the columns in `Expected`. Only those columns are compared. Rows without an
entry, and entries whose row is gone, are found automatically.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from uuid import UUID

from django.db.models import F, Func, QuerySet, Value

from audit.chains import PlainEntry
from audit.columns import as_logged, column
from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Entry, Stream

Facts: TypeAlias = dict[str, Any]
Replay: TypeAlias = Callable[["Expected", PlainEntry], None]

TABLES: list["Table"] = []
REPLAYS: dict[str, list[Replay]] = defaultdict(list)

_ROWS_AT_ONCE = 500
_UNKNOWN = object()


@dataclass(eq=False)
class Table:
    noun: str
    rows: QuerySet[Any]
    # An expression for the id of the stream that logs a row.
    stream: F | Func | Value = field(default_factory=lambda: F("run__stream"))
    key: str = "id"
    # How to read a fact that is not an attribute of the row.
    derived: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    # For tables too large to hold in memory: the events that create their rows. Such a row must
    # never change, since it is compared and dropped soon after its entry.
    settled_by: tuple[str, ...] = ()
    # How many rows of any other table are fetched together.
    batch_size: int = 100
    # Makes the objects to compare, for a table whose `rows` are not models.
    load: Callable[[Iterable[Any], Mapping[UUID, Stream]], Iterable[Any]] = lambda rows, _: rows

    def __post_init__(self) -> None:
        TABLES.append(self)

    def in_streams(self, stream_ids: Iterable[UUID]) -> QuerySet[Any]:
        return self.rows.annotate(logged_in=self.stream).filter(logged_in__in=stream_ids)


def replays(*events: str) -> Callable[[Replay], Replay]:
    def register(replay: Replay) -> Replay:
        for event in events:
            REPLAYS[event].append(replay)
        return replay

    return register


def replay_columns(table: Table, *events: str) -> None:
    """For events that do no more than hold their subject's new columns under `row`."""

    @replays(*events)
    def replay(expected: Expected, entry: PlainEntry) -> None:
        expected.row(table, entry.subject_id).update(logged(entry))


def logged(entry: PlainEntry, *names: str) -> Facts:
    """These fields of the content, and the columns that the entry holds under `row`."""
    return {name: entry.content[name] for name in names} | entry.content.get("row", {})


class About:
    """Equals a time that was taken just before or after the entry's."""

    def __init__(self, entry: PlainEntry) -> None:
        self.at = entry.at

    def matches(self, stored: Any) -> bool:
        # Between the two, the service may have waited for a lock.
        return stored is not None and abs((stored - self.at).total_seconds()) < 60


class Expected:
    """The rows that one stream's entries have made so far."""

    def __init__(self) -> None:
        self.tables: dict[Table, dict[str, Facts]] = defaultdict(dict)

    def row(self, table: Table, key: object) -> Facts:
        return self.tables[table].setdefault(str(key), {})

    def rows(self, table: Table) -> Iterable[Facts]:
        return self.tables[table].values()

    def only(self, table: Table) -> Facts:
        """The one row that owns the stream, or {} if its entry is gone (the chain check says
        so)."""
        return next(iter(self.rows(table)), {})


class Comparison:
    """For some streams, within one snapshot: give `replay` their entries, then ask `findings`."""

    def __init__(self, streams: Iterable[Stream]) -> None:
        self._streams = {stream.id: stream for stream in streams}
        self._expected = {stream_id: Expected() for stream_id in self._streams}
        self._matched: Counter[Table] = Counter()

    def replay(self, entry: PlainEntry) -> Iterator[Finding]:
        expected = self._expected[entry.stream_id]
        for replay in REPLAYS.get(entry.event, ()):
            try:
                replay(expected, entry)
            except (KeyError, TypeError, ValueError):
                text = f"entry {entry.seq} ({entry.event}) does not fit the entries before it"
                yield Finding(text, entry.stream_id)
        for table, rows in expected.tables.items():
            if table.settled_by and len(rows) >= _ROWS_AT_ONCE:
                found = table.rows.annotate(logged_in=table.stream).filter(id__in=list(rows))
                yield from self._compare(table, found, [entry.stream_id])

    def findings(self) -> Iterator[Finding]:
        for table in TABLES:
            rows = table.in_streams(self._expected)
            yield from self._compare(table, rows, self._expected)
            if table.settled_by and rows.count() != self._matched[table]:
                entries = Entry.objects.filter(
                    stream__in=self._expected, event__in=table.settled_by
                )
                subjects = entries.values_list("subject_id", "stream")
                for key, stream_id in rows.values_list("id", "logged_in").difference(subjects):
                    yield _without_entry(table, key, stream_id)

    def _compare(
        self, table: Table, rows: QuerySet[Any], stream_ids: Iterable[UUID]
    ) -> Iterator[Finding]:
        wanted = {
            (stream_id, key): facts
            for stream_id in stream_ids
            for key, facts in self._expected[stream_id].tables.get(table, {}).items()
        }
        for row in table.load(
            rows.iterator(_ROWS_AT_ONCE if table.settled_by else table.batch_size), self._streams
        ):
            key = str(getattr(row, table.key))
            if (facts := wanted.pop((row.logged_in, key), None)) is not None:
                self._matched[table] += 1
                if names := _differing(table, row, facts):
                    said = ", ".join(map(_in_words, names))
                    yield Finding(
                        f"{table.noun} {key} differs from the log in: {said}", row.logged_in
                    )
            elif not table.settled_by:
                yield _without_entry(table, key, row.logged_in)
        for stream_id, key in wanted:
            yield Finding(f"{table.noun} {key} is in the log, but its row is gone", stream_id)
        for stream_id in stream_ids:
            self._expected[stream_id].tables.get(table, {}).clear()


def _differing(table: Table, row: Any, facts: Facts) -> list[str]:
    """Most facts equal their column as they are, and need no closer look."""
    plain = vars(row)
    return [
        name
        for name, fact in facts.items()
        if name in table.derived or plain.get(name, _UNKNOWN) != fact
        if not _agrees(table, row, name, fact)
    ]


def _agrees(table: Table, row: Any, name: str, fact: object) -> bool:
    """A name that starts with an underscore is a replay's own bookkeeping, and is not compared."""
    if name.startswith("_"):
        return True
    if isinstance(fact, About):
        return fact.matches(getattr(row, name))
    try:
        stored = table.derived[name](row) if name in table.derived else column(row, name)
    except Damaged:
        return False
    return as_logged(stored) == as_logged(fact)


def _without_entry(table: Table, key: object, stream_id: UUID) -> Finding:
    return Finding(f"{table.noun} {key} has no entry in the log", stream_id)


def _in_words(name: str) -> str:
    return name.removesuffix("_sha256").removesuffix("_id").replace("_", " ") or name
