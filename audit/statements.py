"""Statements that are built once and run often.

The ORM takes several times longer to build a query than the database takes to answer it, and an
agent waits for a dozen at each step. Use these where that has been measured to matter, and the
ORM everywhere else. They send no signals.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, JSONField, Model, QuerySet, Value
from django.db.models.query import get_related_populators

from audit.database import joined, run_prepared

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)


class _Slot(Value):
    """Stands for an argument while a query is built."""

    def __init__(self, position: int, example: object) -> None:
        super().__init__(example)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Select(Generic[Row]):
    def __init__(self, rows: QuerySet[Row]) -> None:
        self._model = rows.model
        self._locks = rows.query.select_for_update
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        # Constants go into the text: a plan that is kept can use a partial index only if it
        # knows them.
        quote = compiler.connection.SchemaEditorClass(compiler.connection).quote_value
        self._slots = [each for each in params if isinstance(each, _Slot)]
        self._sql = sql % tuple(
            "%s" if isinstance(each, _Slot) else quote(each).replace("%", "%%") for each in params
        )
        self._converters = compiler.get_converters([column for column, *_ in compiler.select])
        own = compiler.klass_info["select_fields"]
        self._own = slice(own[0], own[-1] + 1)
        self._names = [column.target.attname for column, *_ in compiler.select[self._own]]
        self._related = get_related_populators(  # type: ignore[call-arg]  # typed for Django 6
            compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
        )
        self._annotations = compiler.annotation_col_map
        kinds = [column.output_field for column, *_ in compiler.select]
        self._binary = not any(isinstance(kind, JSONField | DateTimeField) for kind in kinds)

    def run(self, arguments: Sequence[object]) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        assert connection.in_atomic_block or not self._locks
        params = [
            each.output_field.get_db_prep_value(arguments[each.position], connection)
            for each in self._slots
        ]
        with run_prepared(connection, self._sql, params, self._binary) as cursor:
            return [self._instance(list(values), connection) for values in cursor.fetchall()]

    def _instance(self, values: list[Any], connection: Any) -> Row:
        for index, (converters, column) in self._converters.items():
            for convert in converters:
                values[index] = convert(values[index], column, connection)
        row = self._model.from_db(DEFAULT_DB_ALIAS, self._names, values[self._own])
        for related in self._related:
            related.populate(values, row)
        for name, index in self._annotations.items():
            setattr(row, name, values[index])
        return row


def prepared(build: Callable[P, QuerySet[Row]]) -> Callable[P, list[Row]]:
    """Turn a function that builds a query into one that returns its rows.

    `build` runs once for each number of arguments, with placeholders, so it may only pass them to
    filters. Every value that varies, such as the time, must be an argument, and none may be None.
    """
    selects: dict[int, _Select[Row]] = {}
    with_slots: Callable[..., QuerySet[Row]] = build

    def fetch(*arguments: P.args, **keywords: P.kwargs) -> list[Row]:
        assert not keywords
        assert None not in arguments
        if len(arguments) not in selects:
            slots = [_Slot(position, example) for position, example in enumerate(arguments)]
            selects[len(arguments)] = _Select(with_slots(*slots))
        return selects[len(arguments)].run(arguments)

    return fetch


class Write(NamedTuple):
    sql: str
    params: list[Any]
    # A new row that gets its id from the database.
    numbered: Model | None = None


def write(*writes: Write | None) -> int:
    """Run the writes in as few round trips as possible. Returns the last one's row count.

    The writes do not see each other's changes, so no two may touch the same row. Only the last may
    get its id from the database. The caller's transaction makes them atomic.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    if not (given := [each for each in writes if each]):
        return 0
    assert not any(each.numbered for each in given[:-1])
    *earlier, (sql, params) = joined(connection, [(each.sql, each.params) for each in given])
    for statement in earlier:
        run_prepared(connection, *statement).close()
    row = given[-1].numbered
    returns = row and connection.features.can_return_columns_from_insert
    with run_prepared(connection, f"{sql} RETURNING id" if returns else sql, params) as cursor:
        if row:
            row.pk = cursor.fetchone()[0] if returns else cursor.lastrowid
        return int(cursor.rowcount)


def inserting(*rows: Model, ignore_conflicts: bool = False) -> Write | None:
    """New rows of one model. `ignore_conflicts` skips those that a unique index has already."""
    if not rows:
        return None
    start, slots, fields = _insert_sql(type(rows[0]))
    sql = start + ", ".join([slots] * len(rows)) + (" ON CONFLICT DO NOTHING" * ignore_conflicts)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    is_numbered = len(rows) == 1 and rows[0]._meta.auto_field and not ignore_conflicts
    return Write(sql, _values(rows, fields, new=True), rows[0] if is_numbered else None)


def updating(row: Model, **changes: object) -> Write | None:
    """Sets these fields on the row at once, and writes just them."""
    if not changes:
        return None
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update_sql(type(row), *changes)
    return Write(sql, _values([row], fields, new=False))


def _values(rows: Sequence[Model], fields: Sequence[Any], *, new: bool) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [
        field.get_db_prep_save(field.pre_save(row, new), connection)
        for row in rows
        for field in fields
    ]


@cache
def _insert_sql(model: type[Model]) -> tuple[str, str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ', f"({slots})", fields  # noqa: S608


@cache
def _update_sql(model: type[Model], *names: str) -> tuple[str, list[Any]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s'  # noqa: S608
    return sql, [*fields, meta.pk]
