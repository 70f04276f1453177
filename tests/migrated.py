"""An empty, migrated database for tests to copy, since migrating one takes seconds.

It holds no installation, so each copy makes a name and keys of its own. It is kept for later runs,
under a name that changes with the migrations.
"""

import hashlib
import os
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psycopg

ROOT = Path(__file__).resolve().parent.parent
SQLITE_FILE = "waypost.sqlite3"
# What the tables' definitions come from.
_SOURCES = ("*/migrations/*.py", "audit/database.py", "audit/references.py", "constraints.txt")


def sqlite_template():
    """The path of its file."""
    path = ROOT / ".test-cache" / f"{_name()}.sqlite3"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            _migrate(folder, database_url="")
            Path(folder, SQLITE_FILE).replace(path)
    return path


def postgres_template():
    """The name of its database, on the server of DATABASE_URL."""
    name, draft = _name(), f"waypost_test_{uuid.uuid4().hex}"
    if not administer(f"SELECT 1 FROM pg_database WHERE datname = '{name}'"):
        administer(f"CREATE DATABASE {draft}")
        try:
            with TemporaryDirectory() as folder:
                _migrate(folder, postgres_url(draft))
            # Another test process may have been quicker.
            with suppress(psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation):
                administer(f"ALTER DATABASE {draft} RENAME TO {name}")
        finally:
            administer(f"DROP DATABASE IF EXISTS {draft}")
    return name


def postgres_url(database):
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{database}").geturl()


def administer(statement):
    """Run it on the server of DATABASE_URL, and return whether it gave any rows."""
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        return connection.execute(statement).rowcount > 0


def plain_environment():
    """This process's environment without its settings, for a process that runs this checkout."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("WAYPOST_", "DJANGO_"))}
    return kept | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(ROOT)}


def _name():
    files = sorted(path for pattern in _SOURCES for path in ROOT.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"waypost_template_{digest.hexdigest()[:16]}"


def _migrate(folder, database_url):
    subprocess.run(
        [sys.executable, "-m", "waypost", "migrate", "--verbosity=0", "--skip-checks"],
        env=plain_environment() | {"WAYPOST_DATA_DIR": folder, "DATABASE_URL": database_url},
        check=True,
    )
