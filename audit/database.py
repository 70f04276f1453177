"""Everything that differs between PostgreSQL and SQLite."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import InterfaceError, InternalError, OperationalError, connection, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.signals import connection_created
from django.db.backends.utils import CursorWrapper
from django.db.models import QuerySet
from django.utils.text import slugify
from psycopg.pq import Format

from audit import scrubbing
from audit.prepared_statements import PreparedCursor, PreparedStatements

MIGRATION_LOCK = "migrations"
# Errors worth a retry. PostgreSQL reports some failed writes as internal, such as a file too large.
OUTAGES = (OperationalError, InterfaceError, InternalError)

# How long a transaction may wait for its process, before PostgreSQL rolls it back.
STALLED_SECONDS = 30

_TABLE = "audit_entry"
_MESSAGE = "Log entries can only be appended"

# Kept in SQLite's `user_version`, which is in the file's header and so outlasts any process.
_SCRUB_DUE = 1

_INSTALL = {
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION {_TABLE}_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END $$""",
        f"""CREATE TRIGGER {_TABLE}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {_TABLE}
            FOR EACH STATEMENT EXECUTE FUNCTION {_TABLE}_refuse()""",
        # Default privileges cannot leave one table out, so they are taken back here.
        f"""DO $$ DECLARE other regrole; BEGIN
            FOR other IN SELECT DISTINCT grantee FROM pg_class, aclexplode(relacl)
                WHERE oid = '{_TABLE}'::regclass AND grantee NOT IN (0, relowner)
            LOOP EXECUTE 'REVOKE UPDATE, DELETE, TRUNCATE, TRIGGER ON {_TABLE} FROM ' || other;
            END LOOP; END $$""",  # noqa: S608
    ],
    "sqlite": [
        f"""CREATE TRIGGER {_TABLE}_no_{verb} BEFORE {verb} ON {_TABLE}
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"""
        for verb in ("update", "delete")
    ],
}
_DROP = {
    "postgresql": [f"DROP TRIGGER IF EXISTS {_TABLE}_append_only ON {_TABLE}"],
    "sqlite": [f"DROP TRIGGER IF EXISTS {_TABLE}_no_{verb}" for verb in ("update", "delete")],
}


def install_triggers(**signal: Any) -> None:
    if _TABLE in connection.introspection.table_names():
        with transaction.atomic():
            drop_triggers()
            _execute(_INSTALL[connection.vendor])


def drop_triggers() -> None:
    _execute(_DROP[connection.vendor])


def may_migrate() -> bool:
    """False for a PostgreSQL role that neither owns the tables nor may create them."""
    if connection.vendor == "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT coalesce(
                (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass(%s)),
                has_schema_privilege(current_schema(), 'CREATE'))""",
            [_TABLE],
        )
        return bool(cursor.fetchall()[0][0])


def _execute(statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def set_timeouts(*, lock_seconds: int = 0) -> None:
    """Set timeouts on new connections, for idle transactions and for lock waits (0 is none).

    Otherwise a frozen process keeps its locks, and each request that needs one keeps its thread.
    Timeouts set in the `options` of DATABASE_URL are left as they are.
    """
    limits = {
        "lock_timeout": f"{lock_seconds}s",
        "idle_in_transaction_session_timeout": f"{STALLED_SECONDS}s",
        # The session of a machine that lost its power would keep its advisory locks for hours.
        "tcp_keepalives_idle": f"{STALLED_SECONDS}s",
        "tcp_keepalives_interval": "10s",
        "tcp_keepalives_count": "3",
    }

    def set_limits(connection: Any, **signal: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    """SELECT set_config(name, wanted, false) FROM pg_settings
                    JOIN unnest(%s::text[], %s::text[]) AS limits(name, wanted) USING (name)
                    WHERE source <> 'client'""",
                    [list(limits), list(limits.values())],
                )

    connection_created.connect(set_limits, weak=False, dispatch_uid="limits")


def turn_jit_off(connection: Any, **signal: Any) -> None:
    """PostgreSQL overrates the cost of a query with subqueries for each row, such as the queue's.

    It would then spend seconds on compiling what it runs in milliseconds.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")


def end_session_if_left_idle() -> None:
    """Make PostgreSQL end this session if it idles, so a frozen process frees its
    `process_lock`."""
    if connection.vendor == "postgresql":
        # Generous, since a migration may compute for a while between two statements.
        _execute(["SET idle_session_timeout = '2min'"])


def end_stalled_sessions(seconds: float = STALLED_SECONDS) -> int:
    """End this role's writing transactions whose process stopped in the middle of a statement.

    A process that freezes halfway through sending a large state, or receiving one, leaves its
    session "active", where none of PostgreSQL's timeouts applies. Returns how many were ended.
    """
    if connection.vendor == "sqlite":
        return 0
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = session_user
            AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
            AND backend_xid IS NOT NULL AND query_start < now() - make_interval(secs => %s)""",
            [seconds],
        )
        return len(cursor.fetchall())


def run_prepared(database: Any, sql: str, params: list[Any], binary: bool = False) -> CursorWrapper:
    """Run the SQL as a prepared statement on PostgreSQL, which then caches its plan.

    `binary` avoids sending blobs in hex, but Django can read JSON and times only from text rows.
    """
    cursor: CursorWrapper
    if database.vendor == "sqlite":
        cursor = database.cursor()
    else:
        database.close_if_health_check_failed()
        database.ensure_connection()
        statements = getattr(database, "prepared_statements", None)
        if statements is None or statements.driver is not database.connection:
            statements = database.prepared_statements = PreparedStatements(database.connection)
        wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
        cursor = wrap(PreparedCursor(statements, binary=binary))
    cursor.execute(sql, params)
    return cursor


def plain_rows(rows: QuerySet[Any, Any]) -> list[Any]:
    """A long `values_list` of numbers and bytes, without Django's work on each row."""
    try:
        sql, params = rows.query.sql_with_params()
    except EmptyResultSet:
        return []
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.cursor.format = Format.BINARY
        cursor.execute(sql, params)
        return cursor.fetchall()


def can_join_writes(database: Any) -> bool:
    """Whether one statement can write several tables. SQLite has no round trips to save."""
    return bool(database.vendor == "postgresql")


def store_uncompressed(editor: BaseDatabaseSchemaEditor, table: str, column: str) -> None:
    """Stop PostgreSQL from spending time on compressing ciphertext."""
    if editor.connection.vendor == "postgresql":
        editor.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")


def store_in_row(editor: BaseDatabaseSchemaEditor, table: str, column: str) -> None:
    """Stop PostgreSQL from moving a value of a few kilobytes to another table, a look-up away."""
    if editor.connection.vendor == "postgresql":
        editor.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE MAIN")


def declare_common_values(table: str, column: str) -> None:
    """Tell SQLite that thousands of the table's rows share each value of the column.

    Without statistics it expects ten, and would read all of a tenant's rows by their index before
    it looked up a few by id. Fixed figures keep plans the same in tests and at any size.
    """
    if connection.vendor != "sqlite":
        return
    with transaction.atomic(), connection.cursor() as cursor:
        # The first makes the table of statistics, and the second reads it.
        cursor.execute("ANALYZE sqlite_schema")
        cursor.execute("DELETE FROM sqlite_stat1 WHERE tbl = %s", [table])
        cursor.execute(
            """INSERT INTO sqlite_stat1 SELECT %s, each.name, '1000000 10000'
            FROM pragma_index_list(%s) AS each, pragma_index_info(each.name) AS part
            WHERE NOT each.partial AND part.seqno = 0 AND part.name = %s""",
            [table, table, column],
        )
        cursor.execute("ANALYZE sqlite_schema")


def scrub_files() -> None:
    """Leave nothing that was deleted in SQLite's files, while saves go on.

    Raises `OperationalError` if a long read is in the way. The caller then tries again later.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA user_version={_SCRUB_DUE}")
        cursor.execute("SELECT * FROM pragma_auto_vacuum, pragma_page_count, pragma_journal_mode")
        [(auto_vacuum, pages, mode)] = cursor.fetchall()
        # The first two bring pages that the scrubber would misread. Half leaves room to grow.
        if auto_vacuum or pages > scrubbing.MOST_PAGES // 2 or mode != "wal":
            cursor.execute("VACUUM")
            is_busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
            trouble = "A reader still needs the write-ahead log" if is_busy else ""
        else:
            program = [sys.executable, "-IS", scrubbing.__file__, connection.settings_dict["NAME"]]
            done = subprocess.run(program, capture_output=True, text=True, check=False)  # noqa: S603
            trouble = (done.stderr.strip() or "Scrubbing was ended") if done.returncode else ""
        if trouble:
            raise OperationalError(trouble)
        cursor.execute("PRAGMA user_version=0")


def finish_scrubbing() -> None:
    """Do a scrub again that was cut short."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            is_due = cursor.execute("PRAGMA user_version").fetchall()[0][0] == _SCRUB_DUE
        if is_due:
            scrub_files()


def rewrite_tables(tables: list[str]) -> None:
    """Remove old versions of the tables' rows from disk. Call this before serving requests."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        # The planner's statistics hold a column's most common values too.
        _execute([f"VACUUM (FULL, ANALYZE) {', '.join(tables)}"])
    scrub_files()


@contextmanager
def process_lock(name: str, *, wait: bool = True, temporary: bool = False) -> Iterator[None]:
    """A named lock across processes and threads, which is released if its holder dies.

    With `wait=False`, this raises `BlockingIOError` if the lock is taken. On SQLite the lock is a
    file, which is removed afterwards if its name is `temporary`.
    """
    if connection.vendor == "sqlite":
        path = f"{connection.settings_dict['NAME']}.{slugify(name)}.lock"
        while True:
            with open(path, "a") as file:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not os.fstat(file.fileno()).st_nlink:
                    # The last holder removed it, and the next one may have made another.
                    continue
                try:
                    yield
                finally:
                    if temporary:
                        os.unlink(path)
                return
    take = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {take}(hashtext('waypost {name}'))")
        if cursor.fetchall()[0][0] is False:
            raise BlockingIOError(name)
    try:
        yield
    finally:
        _execute([f"SELECT pg_advisory_unlock(hashtext('waypost {name}'))"])


def lock_until_commit(names: Iterable[UUID], *, shared: bool = False) -> None:
    """Lock things that have no row, always in one order. On SQLite writers take turns anyway."""
    assert connection.in_atomic_block
    keys = sorted({int.from_bytes(name.bytes[8:], signed=True) for name in names})
    if keys and connection.vendor == "postgresql":
        take = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        sql = f"SELECT count({take}(key)) FROM unnest(%s::bigint[]) AS key"  # noqa: S608
        run_prepared(connection, sql, [keys]).close()


def wait_for_readers(table: str) -> None:
    """Return once each writing transaction that has read the table so far has ended.

    On SQLite writers take turns, so those had ended before the caller's last write.
    """
    if connection.vendor == "sqlite":
        return

    def readers() -> set[tuple[str]]:
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT virtualtransaction FROM pg_locks WHERE relation = to_regclass(%s)
                AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                AND pid IS DISTINCT FROM pg_backend_pid()""",
                [table],
            )
            return set(cursor.fetchall())

    earlier = readers()
    while earlier := earlier & readers():
        time.sleep(0.05)


_in_snapshot = ContextVar("in_snapshot", default=False)


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one consistent moment of the database, without holding up any writer."""
    if connection.in_atomic_block:
        yield
        return
    # Django's own transactions on SQLite take the write lock.
    begin = {"postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "sqlite": "BEGIN"}
    _execute([begin[connection.vendor]])
    token = _in_snapshot.set(True)
    try:
        if connection.vendor == "postgresql":
            # It locks no row, and checking or exporting a large run may take long between queries.
            _execute(["SET LOCAL idle_in_transaction_session_timeout = '1h'"])
        yield
    finally:
        _in_snapshot.reset(token)
        _execute(["ROLLBACK"])


def in_snapshot() -> bool:
    """Whether the caller is inside `snapshot`, where nothing can be written."""
    return _in_snapshot.get()
