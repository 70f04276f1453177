"""Statements that are built once and run often.

The ORM takes several times longer to build a query than the database takes to answer it, and an
agent waits for a dozen at each step. Use these where that has been measured to matter, and the
ORM everywhere else. They send no signals.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import DateTimeField, JSONField, Model, QuerySet, Value
from django.db.models.base import ModelState

from audit.database import can_join_writes, run_prepared

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)

# As a field's value, it stands for the id that an earlier row of the same `write` is given.
NEW_ID: Any = object()

# The driver takes these types as they are for these fields, so Django need not prepare them.
_NATIVE_TYPES: dict[type, type] = {
    models.BigIntegerField: int,
    models.BinaryField: bytes,
    models.BooleanField: bool,
    models.CharField: str,
    models.PositiveIntegerField: int,
    models.TextField: str,
    models.UUIDField: UUID,
}


class _Slot(Value):
    """Stands for an argument while a query is built."""

    def __init__(self, position: int, example: object) -> None:
        super().__init__(example)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Builder:
    """Makes a model's instance, and those joined to it, from a row of a query.

    `Model.from_db` takes several times as long, since it sets each field through its descriptor.
    """

    def __init__(self, info: dict[str, Any], select: Sequence[Any]) -> None:
        self._info, own = info, info["select_fields"]
        self._columns = slice(own[0], own[-1] + 1)
        self._names = [column.target.attname for column, *_ in select[self._columns]]
        self._key = own[self._names.index(info["model"]._meta.pk.attname)]
        self._joined = [_Builder(each, select) for each in info.get("related_klass_infos", ())]

    def build(self, values: Sequence[Any]) -> Any:
        """None where an outer join found no row."""
        if values[self._key] is None:
            return None
        row = object.__new__(self._info["model"])
        row._state = state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(row).update(zip(self._names, values[self._columns], strict=True))
        for joined in self._joined:
            other = joined.build(values)
            joined._info["local_setter"](row, other)
            if other is not None:
                joined._info["remote_setter"](other, row)
        return row


class _Select(Generic[Row]):
    def __init__(self, rows: QuerySet[Row]) -> None:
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
        self._builder = _Builder(compiler.klass_info, compiler.select)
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
        row: Row = self._builder.build(values)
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
    # For each `NEW_ID`: its position in `params`, and the row and attribute that hold it.
    awaiting_id: Sequence[tuple[int, Model, str]] = ()


def write(*writes: Write | None) -> int:
    """Run the writes in as few round trips as possible. Returns the row count of a single write.

    The writes do not see each other's changes, so no two may touch the same row. Only one may get
    its id from the database. The caller's transaction makes them atomic.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    given = [each for each in writes if each]
    assert sum(bool(each.numbered) for each in given) <= 1
    numbered, count = next((each.numbered for each in given if each.numbered), None), 0
    if len(given) > 1 and can_join_writes(connection):
        count = _run(connection, _joined(given), numbered)
    else:
        for each in given:
            params = [numbered and numbered.pk if it is NEW_ID else it for it in each.params]
            sql = f"{each.sql} RETURNING id" if each.numbered and _returns(connection) else each.sql
            count = _run(connection, (sql, params), each.numbered)
    for each in given:
        for _, row, name in each.awaiting_id:
            assert numbered is not None
            setattr(row, name, numbered.pk)
    return count


def _returns(connection: Any) -> bool:
    return bool(connection.features.can_return_columns_from_insert)


def _run(connection: Any, statement: tuple[str, list[Any]], numbered: Model | None) -> int:
    with run_prepared(connection, *statement) as cursor:
        if numbered:
            numbered.pk = cursor.fetchall()[0][0] if _returns(connection) else cursor.lastrowid
        return int(cursor.rowcount)


def _joined(writes: list[Write]) -> tuple[str, list[Any]]:
    shapes = [
        (each.sql, bool(each.numbered), tuple(at for at, _, _ in each.awaiting_id))
        for each in writes
    ]
    return _joined_sql(*shapes), [it for each in writes for it in each.params if it is not NEW_ID]


@lru_cache(maxsize=256)
def _joined_sql(*shapes: tuple[str, bool, tuple[int, ...]]) -> str:
    """Each shape is a write's SQL, whether its row is numbered, and where it has `NEW_ID`."""
    parts, result = [], "SELECT"
    for number, (sql, is_numbered, awaiting_id) in enumerate(shapes):
        slots = range(sql.count("%s"))
        filled = sql % tuple(f"({result})" if at in awaiting_id else "%s" for at in slots)
        parts.append(f"write_{number} AS ({filled}{' RETURNING id' * is_numbered})")
        if is_numbered:
            result = f"SELECT id FROM write_{number}"  # noqa: S608
    return f"WITH {', '.join(parts)} {result}"


def inserting(*rows: Model, ignore_conflicts: bool = False) -> Write | None:
    """New rows of one model. `ignore_conflicts` skips those that a unique index has already."""
    if not rows:
        return None
    start, slots, fields = _insert_sql(type(rows[0]))
    sql = start + ", ".join([slots] * len(rows)) + (" ON CONFLICT DO NOTHING" * ignore_conflicts)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    is_numbered = len(rows) == 1 and rows[0]._meta.auto_field and not ignore_conflicts
    params, awaiting_id = _values(rows, fields, new=True)
    return Write(sql, params, rows[0] if is_numbered else None, awaiting_id)


def updating(row: Model, **changes: object) -> Write | None:
    """Sets these fields on the row at once, and writes just them."""
    if not changes:
        return None
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update_sql(type(row), *changes)
    params, awaiting_id = _values([row], fields, new=False)
    return Write(sql, params, None, awaiting_id)


class _Column(NamedTuple):
    field: Any
    attribute: str
    native_type: type | None


def _column(field: Any) -> _Column:
    stored_as = field
    while stored_as.is_relation:
        stored_as = stored_as.target_field
    native = _NATIVE_TYPES.get(type(stored_as))
    if native is UUID and not connections[DEFAULT_DB_ALIAS].features.has_native_uuid_field:
        native = None
    return _Column(field, field.attname, native)


def _values(
    rows: Sequence[Model], columns: Sequence[_Column], *, new: bool
) -> tuple[list[Any], list[tuple[int, Model, str]]]:
    connection = connections[DEFAULT_DB_ALIAS]
    params: list[Any] = []
    awaiting_id = []
    for row in rows:
        for field, attribute, native_type in columns:
            value = getattr(row, attribute)
            if value is NEW_ID:
                awaiting_id.append((len(params), row, attribute))
            elif type(value) is not native_type:
                value = field.get_db_prep_save(field.pre_save(row, new), connection)
            params.append(value)
    return params, awaiting_id


@cache
def _insert_sql(model: type[Model]) -> tuple[str, str, list[_Column]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    start = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES '  # noqa: S608
    return start, f"({slots})", [*map(_column, fields)]


@cache
def _update_sql(model: type[Model], *names: str) -> tuple[str, list[_Column]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s'  # noqa: S608
    return sql, [*map(_column, [*fields, meta.pk])]
