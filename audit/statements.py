"""Statements that are built once and run often.

The ORM takes several times longer to build a query than the database takes to answer it, and an
agent waits for a dozen at each step. Use these where that has been measured to matter, and the
ORM everywhere else. They send no signals.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model, QuerySet, Value
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

from audit.database import run_prepared

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)

# Each number of rows makes a statement of its own, which the database then keeps.
_ROWS_AT_ONCE = 16


class _Slot(Value):
    """Stands for an argument while a query is built."""

    def __init__(self, position: int, example: object) -> None:
        super().__init__(example)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Select(Generic[Row]):
    def __init__(self, rows: QuerySet[Row]) -> None:
        self._model = rows.model
        self._locks = rows.query.select_for_update
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._params = compiler.as_sql()
        self._converters = compiler.get_converters([column for column, *_ in compiler.select])
        own = compiler.klass_info["select_fields"]
        self._own = slice(own[0], own[-1] + 1)
        self._names = [column.target.attname for column, *_ in compiler.select[self._own]]
        self._related = get_related_populators(
            compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
        )
        self._annotations = compiler.annotation_col_map

    def run(self, arguments: Sequence[object]) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        assert connection.in_atomic_block or not self._locks
        params = [
            each.output_field.get_db_prep_value(arguments[each.position], connection)
            if isinstance(each, _Slot)
            else each
            for each in self._params
        ]
        with run_prepared(connection, self._sql, params) as cursor:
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

    `build` runs once for each number of arguments, with stand-ins for them. So it may only hand
    them to filters, and whatever varies, the time too, must be one of them. None is no argument.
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


def insert(row: Model) -> None:
    """As `save(force_insert=True)`."""
    connection, meta = connections[DEFAULT_DB_ALIAS], row._meta
    sql, fields = _insert_sql(type(row), 1)
    returns = meta.auto_field and connection.features.can_return_columns_from_insert
    sql += f' RETURNING "{meta.pk.column}"' if returns else ""
    with run_prepared(connection, sql, _values(row, fields, connection, new=True)) as cursor:
        if meta.auto_field:
            row.pk = cursor.fetchone()[0] if returns else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def insert_missing(rows: Sequence[Model]) -> int:
    """As `bulk_create(ignore_conflicts=True)`. Returns how many were new."""
    connection, added = connections[DEFAULT_DB_ALIAS], 0
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        batch = rows[start : start + _ROWS_AT_ONCE]
        sql, fields = _insert_sql(type(batch[0]), len(batch))
        params = [value for row in batch for value in _values(row, fields, connection, new=True)]
        with run_prepared(connection, f"{sql} ON CONFLICT DO NOTHING", params) as cursor:
            added += cursor.rowcount
    return added


def update(row: Model, **changes: object) -> None:
    """Set these fields, and write just them."""
    connection = connections[DEFAULT_DB_ALIAS]
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update_sql(type(row), *changes)
    with run_prepared(connection, sql, _values(row, fields, connection, new=False)) as cursor:
        if not cursor.rowcount:
            raise row.DoesNotExist(row.pk)


def _values(row: Model, fields: Sequence[Field[Any, Any]], connection: Any, new: bool) -> list[Any]:
    return [field.get_db_prep_save(field.pre_save(row, new), connection) for field in fields]


@cache
def _insert_sql(model: type[Model], count: int) -> tuple[str, list[Field[Any, Any]]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {rows}', fields  # noqa: S608


@cache
def _update_sql(model: type[Model], *names: str) -> tuple[str, list[Any]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s'  # noqa: S608
    return sql, [*fields, meta.pk]
