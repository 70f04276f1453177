"""Copy the whole database to a file and back, each kind with its own tools."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from psycopg.conninfo import make_conninfo
from psycopg.pq import Conninfo

DEBIAN_FOLDER = Path("/usr/lib/postgresql")


class DumpFailed(Exception):
    """Its message is for the operator."""


class SQLite:
    def __init__(self) -> None:
        self.file = Path(connection.settings_dict["NAME"])
        # A file can only be renamed into place from the same disk.
        self.scratch = self.file.parent

    def dump(self, to: Path, *, emptied: Collection[str]) -> None:
        """In one step, which reads one moment and holds up no writer."""
        connection.ensure_connection()
        with closing(sqlite3.connect(to, isolation_level=None)) as copy:
            connection.connection.backup(copy)
            copy.executescript("PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON")
            for table in emptied:
                copy.execute(f"DELETE FROM {table}")  # noqa: S608 (a model's table)

    def is_in_use(self) -> bool:
        connection.close()
        with closing(sqlite3.connect(self.file, timeout=1)) as database:
            try:
                # In this mode even an idle connection of another process is in the way.
                database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
            except sqlite3.DatabaseError as error:
                return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def check(self, dump: Path) -> None:
        """Every version of SQLite reads the same files."""

    def restore(self, dump: Path, *, marker: str) -> None:
        connection.close()
        for suffix in ("-wal", "-shm"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)
        dump.replace(self.file)


class PostgreSQL:
    def __init__(self) -> None:
        self.scratch: Path = settings.DATA_DIR

    def dump(self, to: Path, *, emptied: Collection[str]) -> None:
        without_rows = [f"--exclude-table-data={table}" for table in emptied]
        # The archive around it compresses.
        _run("pg_dump", _address(), "--format=custom", "-Z0", f"--file={to}", *without_rows)

    def is_in_use(self) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
                AND usename = session_user AND pid <> pg_backend_pid()"""
            )
            return bool(cursor.fetchall())

    def check(self, dump: Path) -> None:
        _run("pg_restore", "--list", str(dump))

    def restore(self, dump: Path, *, marker: str) -> None:
        """The table `marker` stays, empty, so that a half-replaced database is not a new one."""
        with transaction.atomic(), connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                name = connection.ops.quote_name(table)
                cursor.execute(
                    f"TRUNCATE {name}" if table == marker else f"DROP TABLE {name} CASCADE"
                )
        portable = ("--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces")
        whole_or_nothing = ("--single-transaction", "--clean", "--if-exists")
        _run("pg_restore", _address(), *portable, *whole_or_nothing, str(dump))


def dumper() -> SQLite | PostgreSQL:
    return SQLite() if connection.vendor == "sqlite" else PostgreSQL()


def _address() -> str:
    """Without passwords, since anyone on the machine can read a command line."""
    public = {
        option.keyword.decode() for option in Conninfo.get_defaults() if option.dispchar != b"*"
    }
    given = connection.get_connection_params()
    return "--dbname=" + make_conninfo(**{name: given[name] for name in public & given.keys()})


def _run(name: str, *arguments: str) -> None:
    password = connection.get_connection_params().get("password")
    done = subprocess.run(  # noqa: S603
        [_find(name), "--no-password", *arguments],
        env={**os.environ, **({"PGPASSWORD": password} if password else {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise DumpFailed(f"{name} failed: {done.stderr.strip()}")


def _find(name: str) -> str:
    version = connection.get_database_version()[0]
    if found := shutil.which(name) or shutil.which(name, path=DEBIAN_FOLDER / f"{version}/bin"):
        return found
    raise DumpFailed(
        f"{name} is neither on the PATH nor in {DEBIAN_FOLDER}/{version}/bin. Install the client "
        f"programs of PostgreSQL {version}, such as Debian's postgresql-client-{version}."
    )
