"""What every process does first. Whatever an operator must put right ends it with one message."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from audit.database import migration_lock
from audit.encryption import Damaged


def read_environment() -> None:
    try:
        settings.MASTER_KEY  # noqa: B018 (the first access runs the settings module)
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def load_settings() -> None:
    read_environment()
    django.setup()


def open_database() -> None:
    """Bring the database up to date under the right master key, one process at a time."""
    from audit.recording import installation_stream

    with _database_errors(), migration_lock():
        # The installation's stream is made last, so a first start that was cut short is redone.
        if not check_master_key() or _migrations_due():
            call_command("migrate", interactive=False, verbosity=0)
            installation_stream()
    # The caller may fork next, or never use this thread's connection again.
    connection.close()


def check_master_key() -> bool:
    """Exit if the database was made under another master key. False if it has none yet."""
    from audit.models import Stream
    from audit.recording import INSTALLATION

    with _database_errors():
        if Stream._meta.db_table not in connection.introspection.table_names():
            return False
        # Other columns may still await their migration.
        stream = Stream.objects.filter(id=INSTALLATION).only("wrapped_key").first()
    try:
        return bool(stream and stream.key)
    except Damaged:
        sys.exit(
            f"The master key does not match the database {_database_name()}. Give the key that it "
            "was first started with, in WAYPOST_MASTER_KEY or WAYPOST_MASTER_KEY_FILE. "
            "If Waypost made that key, it is master.key in the data folder of that time."
        )


def _migrations_due() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _database_errors() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, OSError) as error:
        cause = str(error).partition("\n")[0]
        sys.exit(f"The database {_database_name()} cannot be used: {cause}")


def _database_name() -> str:
    return str(connection.settings_dict["NAME"])
