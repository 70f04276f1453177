"""Put a backup in the database's place, and make it safe to serve.

No process starts on it before the last step, and every step before that can be done again.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from audit.actors import Actor
from audit.database import MIGRATION_LOCK, process_lock
from audit.dumps import dumper
from audit.encryption import Damaged
from audit.installation import Installation
from audit.models import Log
from audit.sealing import CannotSeal, seal_now, start_origin
from checkpoints.services import reopening
from records.backup import target
from records.backup.archive import Backup, Manifest, Unusable
from records.services.replaying import replay_journal

_SCRATCH = ".waypost-recovering."


@dataclass
class Recovered:
    backup_at: datetime
    had_later_seals: bool
    entries_lost: int = 0
    erased_again: int = 0
    runs: int = 0
    reopened: int = 0
    jobs_cancelled: int = 0
    # What the operator must look into.
    troubles: list[str] = field(default_factory=list)


def recover(path: Path, *, actor: Actor, replace: bool = False) -> Recovered:
    with path.open("rb") as file:
        backup = Backup(path, file)
        manifest = backup.manifest
        _require_fitting(manifest)
        with process_lock(MIGRATION_LOCK):
            _restore(backup, replace=replace)
            live_files = sum(path.is_file() for path in settings.SEALS_DIR.rglob("*"))
            taken_at = datetime.fromisoformat(manifest.taken_at)
            done = Recovered(taken_at, had_later_seals=live_files > len(backup.seal_names()))
            call_command("migrate", interactive=False, verbosity=0)
            Installation.objects.create(**manifest.installation | {"recovering": True})
            _make_safe(done, actor)
            Installation.objects.update(recovering=False)
    for log in Log.objects.all():
        try:
            seal_now(log)
        except CannotSeal as trouble:
            done.troubles.append(f"Log {log.id} was not sealed: {trouble}.")
    return done


def _require_fitting(manifest: Manifest) -> None:
    if manifest.database != connection.display_name:
        raise Unusable(
            f"The backup is of {manifest.database}, and this database is "
            f"{connection.display_name}. Set DATABASE_URL to a database of the same kind."
        )
    known = {".".join(name) for name in MigrationLoader(None).graph.nodes}
    if unknown := set(manifest.migrations) - known:
        raise Unusable(
            f"The backup was made by a newer version of Waypost, with the migration {min(unknown)}."
        )


def _restore(backup: Backup, *, replace: bool) -> None:
    """Everything that can be refused comes before the first change."""
    tools = dumper()
    # What a recovery that was killed left behind may hold content that is to be erased.
    for leftover in tools.scratch.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover)
    with TemporaryDirectory(dir=tools.scratch, prefix=_SCRATCH) as scratch:
        dump = Path(scratch, "dump")
        backup.check_and_unpack_database(dump)
        tools.check(dump)
        target.refuse_to_overwrite(backup.manifest, replace=replace)
        target.refuse_foreign_seals(backup.manifest)
        if tools.is_in_use():
            raise Unusable("The database is in use. Stop every Waypost process first.")
        for name in backup.seal_names():
            _supply(settings.SEALS_DIR / name, backup.read_seal(name))
        os.sync()
        tools.restore(dump, marker=Installation._meta.db_table)


def _supply(path: Path, content: bytes) -> None:
    """The live folder's file wins, unless it is what a recovery that was killed left of this."""
    path.parent.mkdir(parents=True, exist_ok=True)
    live = path.read_bytes() if path.exists() else None
    if live != content and content.startswith(live or b""):
        with path.open("ab") as file:
            file.write(content.removeprefix(live or b""))


def _make_safe(done: Recovered, actor: Actor) -> None:
    for log in Log.objects.all():
        origin = start_origin(log, actor=actor, backup_at=done.backup_at)
        ended = log.entries.get(leaf__origin=origin).content["ended"]
        done.entries_lost += sum(max(each["sealed"] - each["kept"], 0) for each in ended)
    done.troubles += [
        f"The seals folder has the log {log_id}, of a tenant made after the backup. It is lost."
        for log_id in _logs_in_folder() - set(Log.objects.values_list("id", flat=True))
    ]
    replayed = replay_journal()
    done.erased_again = replayed.runs
    done.troubles += [f"An erasure may not be redone: {each}." for each in replayed.unreadable]
    done.jobs_cancelled = reopening.cancel_approved_jobs(actor=actor)
    for run in reopening.unfinished_runs():
        try:
            done.reopened += reopening.doubt_run(run, backup_at=done.backup_at, actor=actor)
            done.runs += 1
        except Damaged as damage:
            run.change(lease=None)
            done.troubles.append(f"Run {run.id} is damaged, so stop it: {damage}.")


def _logs_in_folder() -> set[UUID]:
    found = set()
    for path in settings.SEALS_DIR.glob("*"):
        with suppress(ValueError):
            found.add(UUID(path.name))
    return found
