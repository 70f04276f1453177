"""Start-up checks and setup. A configuration problem exits the process with one clear message."""

import gc
import hmac
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import django
from django.conf import settings
from django.core.cache import caches
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from django.db.backends.signals import connection_created
from django.db.migrations.executor import MigrationExecutor

from audit import database
from audit.keys.encryption import Damaged


def read_environment() -> None:
    try:
        settings.MASTER_KEYS  # noqa: B018 (the first access runs the settings module)
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def load_settings() -> None:
    with importing():
        read_environment()
        django.setup()


@contextmanager
def importing() -> Iterator[None]:
    """Code is never garbage, and searching it for some would take a third of a short command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def open_database() -> None:
    """Bring the database up to date under the right master key, one process at a time."""
    from audit.recording import installation_stream
    from checkpoints.runs.services.secrets_backfill import backfill_secrets
    from tenants.services.webhooks import encrypt_stored_tokens

    with _database_errors(), database.process_lock(database.MIGRATION_LOCK):
        database.end_session_if_left_idle()
        # The installation's stream is made last, so a first start that was cut short is redone.
        if not check_master_key() or _migrations_due():
            if database.may_migrate():
                call_command("migrate", interactive=False, verbosity=0)
            elif _migrations_due():
                require_owner("migrate")
            installation_stream()
        encrypt_stored_tokens()
        # In case an upgrade was cut short after its migrations.
        backfill_secrets()
        _join_installation()
    # The caller may fork next, or never use this thread's connection again.
    connection.close()


def finish_erasures() -> None:
    """Finish an interrupted scrub. A failure, such as a full disk, must not stop the start."""
    try:
        database.finish_scrubbing()
    except OperationalError as error:
        print(f"The database's file is scrubbed at a later start: {error}", file=sys.stderr)


def require_owner(command: str) -> None:
    with _database_errors():
        if not database.may_migrate():
            sys.exit(
                f"This role may not change the tables of the database {_database_name()}. Run "
                f"`waypost {command}` with the DATABASE_URL of the role that owns it."
            )


def require_installation() -> None:
    if not check_master_key():
        sys.exit(
            f"The database {_database_name()} holds no installation. Give the WAYPOST_DATA_DIR "
            "and DATABASE_URL that the server has."
        )


def check_master_key() -> bool:
    """Exit unless this process may use the database. False if it has no master key yet."""
    from audit.installation import Installation
    from audit.models import Stream
    from audit.recording import INSTALLATION
    from records.backup.target import awaits_recovery

    with _database_errors():
        if awaits_recovery():
            sys.exit(
                f"The database {_database_name()} holds a backup whose recovery did not finish, "
                "so its approvals may have been used already. Run `waypost recover PATH`."
            )
        tables = connection.introspection.table_names()
        # Other columns may still await their migration.
        installations = Installation.objects.only("master_key", "outgoing_key")
        if Installation._meta.db_table not in tables or not (found := installations.first()):
            return False
        stream = Stream.objects.filter(id=INSTALLATION).only("wrapped_key").first()
        if lacking := [name for name in found.needed_keys if not settings.MASTER_KEYS.find(name)]:
            both = " A rotation is under way, which needs both keys." if found.outgoing_key else ""
            sys.exit(
                f"The master key does not match the database {_database_name()}. Give the key "
                f"with the fingerprint {lacking[0]}, in WAYPOST_MASTER_KEY or "
                "WAYPOST_MASTER_KEY_FILE. If Waypost made that key, it is master.key in the data "
                f"folder of that time.{both}"
            )
        return bool(stream and stream.key)


def _join_installation() -> None:
    """Set SECRET_KEY and the Redis prefix from the database, so that all nodes agree on them."""
    from audit.installation import CannotServe, Installation
    from audit.recording import installation_stream

    name = Installation.current().name
    secret = hmac.new(installation_stream().key, b"django secret key", "sha256")
    settings.SECRET_KEY = secret.hexdigest()
    # Installations that share a Redis must not take each other's jobs.
    prefix = redis_prefix(name)
    settings.CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"] = f"{prefix}:"
    cache_options: Any = settings.CACHES["default"]
    cache_options["KEY_PREFIX"] = caches["default"].key_prefix = prefix

    def refuse_if_replaced(**signal: Any) -> None:
        """Refuse new connections if the database is being recovered, or was swapped for another."""
        with suppress(DatabaseError):
            if Installation.objects.filter(name=name, recovering=False).exists():
                return
        connection.close()
        raise CannotServe("the database is being recovered, or is not this installation's")

    connection_created.connect(refuse_if_replaced, weak=False, dispatch_uid="installation")


def redis_prefix(installation: UUID) -> str:
    return f"waypost-{installation.hex[:12]}"


def _migrations_due() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _database_errors() -> Iterator[None]:
    try:
        yield
    except (Damaged, DatabaseError, OSError) as error:
        cause = str(error).partition("\n")[0]
        sys.exit(f"The database {_database_name()} cannot be used: {cause}")


def _database_name() -> str:
    return str(connection.settings_dict["NAME"])
