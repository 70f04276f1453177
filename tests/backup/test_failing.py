"""A recovery that fails, at whatever step, leaves what was there."""

import json
import os
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.core.management import CommandError
from django.db import connection

from audit.dumps import dumper
from checkpoints.gate.services import after_recovery
from records.backup import archive
from records.backup.target import awaits_recovery
from tests.records.story import command, damage, seal


@pytest.fixture
def is_as_before(backup, agent, run):
    """Takes a backup and goes on working. Gives a check that all of that work is still there."""
    seal()
    backup.take()
    later = agent.start("after")

    def is_as_before():
        agent.save(later, {"step": 2}).expect(201)
        seal()
        return not (awaits_recovery() or dumper().has_replaced() or damage())

    return is_as_before


def change_dump(backup, tmp_path, change):
    """As if the dump had been so when the backup was taken."""
    with ZipFile(backup.path) as file:
        manifest = archive.Manifest(**json.loads(file.read("waypost-backup.json")))
        (dump := tmp_path / "dump").write_bytes(file.read("database"))
    change(dump)
    backup.path.unlink()
    archive.write(backup.path, manifest, [("database", dump)])


def test_a_dump_that_is_cut_short_changes_nothing(backup, is_as_before, tmp_path):
    change_dump(backup, tmp_path, lambda dump: os.truncate(dump, dump.stat().st_size - 5000))

    with pytest.raises(CommandError, match=r"was damaged|pg_restore failed"):
        backup.recover()

    assert is_as_before()


@pytest.mark.parametrize("error", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_the_last_step_puts_back_what_was_there(
    backup, is_as_before, monkeypatch, error
):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(after_recovery, "mark_run_recovered", fail)

    with pytest.raises((CommandError, KeyboardInterrupt)):
        backup.recover()

    assert is_as_before()


def test_after_a_killed_recovery_the_next_puts_back_what_was_there(backup, is_as_before, tmp_path):
    with ZipFile(backup.path) as file:
        (dump := tmp_path / "dump").write_bytes(file.read("database"))
    dumper().restore(dump)
    assert awaits_recovery()

    with pytest.raises(CommandError, match="holds data"):
        command("recover", str(backup.path))

    assert is_as_before()


# Defined only there, since no test may skip.
if connection.vendor == "sqlite":

    def test_a_backup_that_cannot_be_migrated_changes_nothing(backup, is_as_before, tmp_path):
        def forget_a_migration(dump):
            with closing(sqlite3.connect(dump)) as database, database:
                database.execute("DELETE FROM django_migrations WHERE app = 'sessions'")

        change_dump(backup, tmp_path, forget_a_migration)

        with pytest.raises(CommandError, match="already exists"):
            backup.recover()

        assert is_as_before()

else:

    def test_a_dump_that_the_server_refuses_changes_nothing(backup, is_as_before, tmp_path):
        with connection.cursor() as cursor:
            own = cursor.execute("SELECT pg_backend_pid()").fetchone()[0]
            cursor.execute(f"CREATE TABLE zz (n int CHECK (pg_backend_pid() = {own}))")
            cursor.execute("INSERT INTO zz VALUES (1)")
            backup.take()
            cursor.execute("DROP TABLE zz")

        with pytest.raises(CommandError, match="violates check constraint"):
            backup.recover()

        assert is_as_before()

    def test_client_programs_that_are_newer_than_the_server_work(backup, agent, run, monkeypatch):
        if not (newer := os.environ.get("WAYPOST_TEST_NEWER_POSTGRES")):
            pytest.skip("WAYPOST_TEST_NEWER_POSTGRES does not name a folder with a newer pg_dump")
        monkeypatch.setenv("PATH", newer)
        backup.take()
        agent.start("after")

        backup.recover()

        assert [each.name for each in agent.get("runs").results] == [run.name]
        assert not damage()
