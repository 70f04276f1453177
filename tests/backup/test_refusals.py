"""A backup or a recovery that cannot be right says why, and changes nothing."""

import json
import secrets
import subprocess
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.core.management import CommandError
from django.db import connection, connections

from audit import dumps
from audit.installation import Installation
from audit.models import Log
from audit.recording import INSTALLATION
from audit.seals import folder, signed_notes
from records.backup import archive
from records.backup.target import awaits_recovery
from records.erasing import journal
from tests.records.story import command, damage, seal


def rewritten(path, change):
    """A well-formed ZIP, with each member as `change(name, content)` gives it, or without it."""
    with ZipFile(path) as old, ZipFile(path.with_name("changed"), "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return path.with_name("changed").read_bytes()


@pytest.fixture
def refusal(backup, agent, run, settings):
    """Takes a backup and goes on working. Gives a function that expects `recover` to refuse."""
    seal()
    backup.take()
    agent.start("after")

    def refusal(*options):
        before = sorted(settings.SEALS_DIR.rglob("*"))
        with pytest.raises(CommandError) as refused:
            command("recover", str(backup.path), *options)
        assert len(agent.get("runs").results) == 2
        assert sorted(settings.SEALS_DIR.rglob("*")) == before
        return str(refused.value)

    return refusal


def test_a_damaged_file_is_refused(backup, refusal):
    whole, path = backup.path.read_bytes(), backup.path
    for damaged in [
        b"",
        b"SQLite format 3\0",
        whole[:-200],
        whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:],
        rewritten(path, lambda name, content: content + b"\0" * (name == "database")),
        rewritten(path, lambda name, content: None if name.endswith(".seal") else content),
        rewritten(
            path, lambda name, content: content.replace(b'"taken_at": "2', b'"taken_at": "1')
        ),
    ]:
        path.write_bytes(damaged)
        assert "is damaged or cut short, or is not a Waypost backup" in refusal("--replace")
    path.unlink()
    assert "No such file" in refusal("--replace")


def test_data_is_replaced_only_when_asked_and_not_in_use(refusal):
    assert "holds data. Recover into an empty one" in refusal()

    with closing(connections.create_connection("default")) as server, server.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM audit_log")
        cursor.fetchall()
        assert "Stop every Waypost process" in refusal("--replace")


def test_what_is_another_installations_is_refused(backup, refusal, key_file):
    own = key_file.keys
    key_file.restart_with(secrets.token_hex(32))
    with pytest.raises(CommandError, match=f"fingerprint {Installation.current().master_key}"):
        backup.recover()
    key_file.restart_with(*own)

    origin = Log.objects.get(id=INSTALLATION).origins.get()
    folder.write(origin, 2, folder.read(origin, 1).replace("time 2", "time 1"))
    assert "the folder is another installation's" in refusal("--replace")

    Installation.objects.update(name=INSTALLATION)
    assert "of another installation than the database" in refusal("--replace")


def test_a_backup_that_does_not_fit_this_version_or_database_is_refused(backup, refusal):
    with ZipFile(backup.path) as file:
        fields = json.loads(file.read("waypost-backup.json"))

    for change, said in [
        ({"database": "Oracle"}, "a database of the same kind"),
        ({"migrations": ["audit.9999_later"]}, "newer version"),
        ({"format": 2}, "newer version"),
    ]:
        backup.path.unlink()
        archive.write(backup.path, archive.Manifest(**fields | change), [])
        assert said in refusal("--replace")


def test_a_seal_of_a_later_format_is_refused(tenant, refusal, monkeypatch):
    origin = tenant.log.origins.get()
    said = tenant.log.verifier_key.open(folder.read(origin, 1))
    monkeypatch.setattr(signed_notes, "SEAL_FORMAT", 2)
    folder.write(origin, 2, signed_notes.sign(said, tenant.log.key_name, tenant.log.signing_key))
    monkeypatch.undo()

    assert refusal("--replace").endswith("is in format 2, which takes a newer version of Waypost.")
    assert "is in format 2" in damage()


def test_a_journal_of_a_later_format_is_refused(backup, tenant, agent, monkeypatch):
    backup.take()
    run = agent.start()
    with monkeypatch.context() as later:
        later.setattr(journal, "FORMAT", 2)
        journal.write_journal(tenant.log, [])

    with pytest.raises(CommandError, match="is in format 2, which takes a newer version"):
        backup.recover()
    assert not awaits_recovery()
    agent.run(run)


def test_a_backup_replaces_only_a_backup_and_only_when_whole(
    backup, reviewer, key_file, settings, monkeypatch
):
    seal()
    for path, said in [
        (key_file.path, "exists and is not a Waypost backup"),
        (key_file.path.parent, "is a folder"),
        (key_file.path.parent / "none" / "backup", "There is no folder"),
        (settings.SEALS_DIR / "backup", "is in the seals folder"),
    ]:
        with pytest.raises(CommandError, match=said):
            command("backup", str(path))
    backup.take()
    earlier, files = backup.path.read_bytes(), set(backup.path.parent.iterdir())
    assert backup.path.stat().st_mode & 0o077 == 0
    with ZipFile(backup.path) as file:
        assert reviewer.client.session.session_key.encode() not in file.read("database")

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", disk_full)
        with pytest.raises(CommandError, match="No space left"):
            backup.take()
    assert (backup.path.read_bytes(), set(backup.path.parent.iterdir())) == (earlier, files)

    settings.SEALS_DIR /= "elsewhere"
    with pytest.raises(CommandError, match="lacks seals that the database lists"):
        backup.take()


# Defined only there, since no test may skip.
if connection.vendor == "postgresql":

    def test_pg_dump_is_looked_for_and_gets_no_password_as_an_argument(
        backup, tenant, monkeypatch, tmp_path
    ):
        password = connection.settings_dict["PASSWORD"] or "pa ss'word"
        monkeypatch.setitem(connection.settings_dict, "PASSWORD", password)
        calls, run = [], subprocess.Popen

        def watched(arguments, **options):
            calls.append((arguments, options["env"]))
            return run(arguments, **options)

        monkeypatch.setattr(dumps, "Popen", watched)
        backup.take()
        [(arguments, environment)] = calls
        assert "password=" not in " ".join(arguments)
        assert environment["PGPASSWORD"] == password

        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(dumps, "DEBIAN_FOLDER", tmp_path)
        with pytest.raises(CommandError, match="pg_dump is neither on the PATH nor in"):
            backup.take()
