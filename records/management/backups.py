import sqlite3
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import DatabaseError

from audit.dumps import DumpFailed
from audit.keys.encryption import Damaged
from records.backup.archive import Unusable
from records.journal.signing import LaterJournal
from tenants.management.base import RefusingCommand


def file_path(typed: str) -> Path:
    return Path(typed).expanduser().resolve()


class BackupCommand(RefusingCommand):
    """Turns each error that an operator can fix into a one-line `CommandError`."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (DumpFailed, LaterJournal, Unusable) as error:
            raise CommandError(str(error)) from None
        except (Damaged, DatabaseError, sqlite3.Error) as error:
            raise CommandError(f"The database cannot be used: {error}") from None
        except OSError as error:
            raise CommandError(f"{error.filename or options['path']}: {error.strerror}.") from None
