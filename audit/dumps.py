"""Dump the whole database to a file and restore it, with each database's own tools.

`restore` keeps the old database until `discard_replaced` deletes it or `put_back` reinstates it.
"""

import os
import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.db import connection, transaction
from psycopg.conninfo import make_conninfo
from psycopg.pq import Conninfo

from audit.presence import a_node_is_running

DEBIAN_FOLDER = Path("/usr/lib/postgresql")
REPLACED_SCHEMA = "waypost_before_recovery"

_SQLITE_SUFFIXES = ("-wal", "-shm", "")
# An installation's tables, with their indexes, sequences and triggers, and the triggers' function.
_OBJECTS = """
    SELECT 'TABLE ' || format('%%I.%%I', nspname, relname) FROM pg_class
    JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = %(schema)s AND relkind = 'r'
    UNION ALL
    SELECT 'FUNCTION ' || format('%%I.%%I()', nspname, proname) FROM pg_proc
    JOIN pg_namespace ON pg_namespace.oid = pronamespace
    WHERE nspname = %(schema)s AND proname = 'audit_entry_refuse'"""


class DumpFailed(Exception):
    """Its message is for the operator."""


class SQLite:
    def __init__(self) -> None:
        self.file = Path(connection.settings_dict["NAME"])
        self.replaced = Path(f"{self.file}.before-recovery")
        # A file can only be renamed into place from the same disk.
        self.scratch = self.file.parent

    def dump(self, to: Path, *, emptied: Collection[str]) -> None:
        """Copy in one step, which reads a consistent snapshot and blocks no writer."""
        connection.ensure_connection()
        with closing(sqlite3.connect(to, isolation_level=None)) as copy:
            connection.connection.backup(copy)
            copy.executescript("PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON")
            for table in emptied:
                copy.execute(f"DELETE FROM {table}")  # noqa: S608 (a model's table)

    def other_users(self) -> list[str]:
        connection.close()
        with closing(sqlite3.connect(self.file, timeout=1)) as database:
            try:
                # In this mode even an idle connection of another process is in the way.
                database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    return ["another process"]
        return ["a Waypost process"] if a_node_is_running() else []

    def check(self, dump: Path) -> None:
        with closing(sqlite3.connect(dump)) as database:
            try:
                [[found]] = database.execute("PRAGMA quick_check(1)")
            except sqlite3.DatabaseError as error:
                found = str(error)
        if found != "ok":
            raise DumpFailed(f"The database was damaged when the backup was taken: {found}")

    def restore(self, dump: Path) -> None:
        self._move(self.file, self.replaced)
        dump.replace(self.file)

    def has_replaced(self) -> bool:
        return self.replaced.exists()

    def put_back(self) -> None:
        self._move(self.replaced, self.file)

    def discard_replaced(self) -> None:
        for suffix in reversed(_SQLITE_SUFFIXES):
            Path(f"{self.replaced}{suffix}").unlink(missing_ok=True)

    def _move(self, source: Path, target: Path) -> None:
        """Move the write-ahead log too, since closing a damaged database does not checkpoint it."""
        connection.close()
        for suffix in _SQLITE_SUFFIXES:
            if (part := Path(f"{source}{suffix}")).exists():
                part.replace(f"{target}{suffix}")
            else:
                Path(f"{target}{suffix}").unlink(missing_ok=True)


class PostgreSQL:
    def __init__(self) -> None:
        self.scratch: Path = settings.DATA_DIR
        self.replaced = f"the schema {REPLACED_SCHEMA}"

    def dump(self, to: Path, *, emptied: Collection[str]) -> None:
        without_rows = [f"--exclude-table-data={table}" for table in emptied]
        # The dump is not compressed, since the backup's ZIP file is.
        _run("pg_dump", _address(), "--format=custom", "-Z0", f"--file={to}", *without_rows)

    def other_users(self) -> list[str]:
        """The roles of other sessions. PostgreSQL's own background sessions have no role."""
        roles = _column(
            """SELECT DISTINCT usename FROM pg_stat_activity WHERE datname = current_database()
            AND usename IS NOT NULL AND pid <> pg_backend_pid() ORDER BY usename"""
        )
        return [f"the role {role}" for role in roles]

    def check(self, dump: Path) -> None:
        _run("pg_restore", "--list", str(dump))

    def restore(self, dump: Path) -> None:
        """One transaction sets the tables aside and makes the backup's, or changes nothing."""
        set_aside = [f"CREATE SCHEMA {REPLACED_SCHEMA}", *self._moves(None, REPLACED_SCHEMA)]
        portable = ("--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces")
        as_sql = ("--clean", "--if-exists", "--file=-", str(dump))
        # A longer message would quote the row that failed.
        strict = ("--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse")
        with _running("psql", _address(), *strict, stdin=PIPE) as psql:
            assert psql.stdin
            psql.stdin.writelines(f"{statement};\n".encode() for statement in ["BEGIN", *set_aside])
            with _running("pg_restore", *portable, *as_sql, stdout=PIPE) as script:
                assert script.stdout
                psql.stdin.writelines(_settings_that_the_server_knows(script.stdout))
                shutil.copyfileobj(script.stdout, psql.stdin)
            # Left to itself, psql would commit a script that was cut short.
            psql.stdin.write(b"COMMIT;\n")

    def has_replaced(self) -> bool:
        return bool(_column("SELECT 1 FROM pg_namespace WHERE nspname = %s", [REPLACED_SCHEMA]))

    def put_back(self) -> None:
        [own] = _column("SELECT current_schema()")
        drops = [f"DROP {each} CASCADE" for each in _column(_OBJECTS, {"schema": own})]
        moves = self._moves(REPLACED_SCHEMA, own)
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in [*drops, *moves, f"DROP SCHEMA {REPLACED_SCHEMA}"]:
                cursor.execute(statement)

    def discard_replaced(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(f"DROP SCHEMA IF EXISTS {REPLACED_SCHEMA} CASCADE")

    def _moves(self, source: str | None, target: str) -> list[str]:
        """Statements that move Waypost's objects. A `source` of None means the current schema."""
        objects = _column(_OBJECTS, {"schema": source or _column("SELECT current_schema()")[0]})
        return [f"ALTER {each} SET SCHEMA {connection.ops.quote_name(target)}" for each in objects]


def dumper() -> SQLite | PostgreSQL:
    return SQLite() if connection.vendor == "sqlite" else PostgreSQL()


def _column(sql: str, params: list[str] | dict[str, str] | None = None) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return [value for (value,) in cursor.fetchall()]


def _settings_that_the_server_knows(script: IO[bytes]) -> Iterator[bytes]:
    """Filter the script's header, where a newer `pg_restore` sets timeouts that old servers
    lack."""
    known = set(_column("SELECT name FROM pg_settings"))
    for line in script:
        setting = re.match(rb"SET (\w+) = ", line)
        if not setting or setting[1].decode() in known:
            yield line
        if line.startswith((b"ALTER ", b"CREATE ", b"DROP ")):
            return


def _address() -> str:
    """The connection string without passwords, since anyone can read a command line."""
    public = {
        option.keyword.decode() for option in Conninfo.get_defaults() if option.dispchar != b"*"
    }
    given = connection.get_connection_params()
    return "--dbname=" + make_conninfo(**{name: given[name] for name in public & given.keys()})


def _run(name: str, *arguments: str) -> None:
    with _running(name, *arguments):
        pass


@contextmanager
def _running(
    name: str, *arguments: str, stdin: int = DEVNULL, stdout: int = DEVNULL
) -> Iterator[Popen[bytes]]:
    """Start the program. On exit, wait for it and raise `DumpFailed` if it failed."""
    password = connection.get_connection_params().get("password")
    with TemporaryFile() as stderr:
        program = Popen(  # noqa: S603
            [_find(name), "--no-password", *arguments],
            env={**os.environ, **({"PGPASSWORD": password} if password else {})},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )
        # A broken pipe means that the program failed, which is reported below with its stderr.
        with suppress(BrokenPipeError) if stdin == PIPE else nullcontext(), program:
            yield program
        if program.returncode:
            stderr.seek(0)
            raise DumpFailed(f"{name} failed: {stderr.read().decode(errors='replace').strip()}")


def _find(name: str) -> str:
    version = connection.get_database_version()[0]
    if found := shutil.which(name) or shutil.which(name, path=DEBIAN_FOLDER / f"{version}/bin"):
        return found
    raise DumpFailed(
        f"{name} is neither on the PATH nor in {DEBIAN_FOLDER}/{version}/bin. Install the client "
        f"programs of PostgreSQL {version}, such as Debian's postgresql-client-{version}."
    )
