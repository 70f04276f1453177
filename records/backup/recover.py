"""Replace the database with a backup, and make it safe to serve.

The old database is kept until all steps have worked, and is put back if one fails. No process can
start on the backup before the last step, and every earlier step can be repeated.
"""

import os
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader

from audit.actors import Actor
from audit.database import MIGRATION_LOCK, process_lock
from audit.dumps import PostgreSQL, SQLite, dumper
from audit.installation import Installation
from audit.keys.encryption import Damaged
from audit.models import Log
from audit.seals.sealing import CannotSeal, seal_now, start_origin
from checkpoints.gate.services import after_recovery
from checkpoints.models import GapEvent, Recovery
from records.backup import target
from records.backup.archive import Backup, Manifest, Unusable
from records.backup.create import seal_files
from records.erasing.cleanup import journal_erasures
from records.journal.files import Line, lost_lines
from records.journal.replay import replay_lines
from records.journal.writing import current_origin_number, write_lines_due
from records.models import JournalDue
from records.services.erasure_replay import erased_runs, replay_journal
from records.services.recoveries import log_recovery
from tenants.access import people_with
from tenants.models import Role, Tenant

_SCRATCH = ".waypost-recovering."


@dataclass
class Recovered:
    backup_at: datetime
    had_later_files: bool = False
    entries_lost: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    erased_again: int = 0
    runs: int = 0
    reopened: int = 0
    jobs_cancelled: int = 0
    recoveries: list[Recovery] = field(default_factory=list)
    # What the operator must look into.
    troubles: list[str] = field(default_factory=list)


def recover(path: Path, *, actor: Actor, replace: bool = False) -> Recovered:
    with path.open("rb") as file:
        backup = Backup(path, file)
        manifest, tools = backup.manifest, dumper()
        _require_compatible(manifest)
        done = Recovered(datetime.fromisoformat(manifest.taken_at))
        with process_lock(MIGRATION_LOCK):
            _undo_unfinished(tools)
            try:
                _restore(backup, tools, replace=replace)
                done.had_later_files = _has_later_files(backup, done.backup_at)
                call_command("migrate", interactive=False, verbosity=0)
                Installation.objects.create(**manifest.installation | {"recovering": True})
                _make_safe(done, actor)
            except BaseException:
                if tools.has_replaced():
                    tools.put_back()
                raise
            tools.discard_replaced()
            Installation.objects.update(recovering=False)
    for log in Log.objects.all():
        try:
            seal_now(log)
        except CannotSeal as trouble:
            done.troubles.append(f"Log {log.id} was not sealed: {trouble}.")
    return done


def _require_compatible(manifest: Manifest) -> None:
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


def _undo_unfinished(tools: SQLite | PostgreSQL) -> None:
    """Clear up after a recovery that was killed."""
    # This may hold content that is to be erased.
    for leftover in tools.scratch.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover)
    if not tools.has_replaced():
        return
    if connection.introspection.table_names() and not target.awaits_recovery():
        raise Unusable(
            "An earlier recovery did not finish, and left the database of that time in "
            f"{tools.replaced}. Another has taken its place since. Remove one of the two."
        )
    _require_unused(tools)
    tools.put_back()


def _require_unused(tools: SQLite | PostgreSQL) -> None:
    if users := tools.other_users():
        raise Unusable(
            f"The database is in use by {' and '.join(users)}. Stop every Waypost process first, "
            "and close any other connection to it."
        )


def _restore(backup: Backup, tools: SQLite | PostgreSQL, *, replace: bool) -> None:
    """Everything that can be refused comes before the first change."""
    with TemporaryDirectory(dir=tools.scratch, prefix=_SCRATCH) as scratch:
        dump = Path(scratch, "dump")
        backup.check_and_unpack_database(dump)
        tools.check(dump)
        target.refuse_to_overwrite(backup.manifest, replace=replace)
        target.refuse_foreign_seals(backup.manifest)
        _require_unused(tools)
        _complete_journals(backup.manifest)
        for name in backup.seal_names():
            _restore_file(settings.SEALS_DIR / name, backup.read_seal(name))
        os.sync()
        tools.restore(dump)


def _complete_journals(manifest: Manifest) -> None:
    """Write out the journal lines that are still queued in the database about to be replaced.

    Errors are ignored, since that database may be empty, damaged or of an earlier version.
    """
    logs = []
    with suppress(DatabaseError):
        logs = list(Log.objects.filter(id__in=manifest.logs).only("wrapped_mac_key"))
    for log in logs:
        with suppress(Damaged, DatabaseError):
            journal_erasures(log, list(JournalDue.objects.filter(log=log)))
        with suppress(Damaged, DatabaseError):
            write_lines_due(log)


def _has_later_files(backup: Backup, taken_at: datetime) -> bool:
    """Whether the seals folder is more than a copy of the backup's."""
    held = set(backup.seal_names())
    live = (name for log_id in _logs_in_folder() for name, _ in seal_files(log_id, taken_at))
    return any(name not in held for name in live)


def _restore_file(path: Path, content: bytes) -> None:
    """Write a missing file, or complete one that a killed recovery cut short. Others are kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    live = path.read_bytes() if path.exists() else None
    if live != content and content.startswith(live or b""):
        with path.open("ab") as file:
            file.write(content.removeprefix(live or b""))


def _make_safe(done: Recovered, actor: Actor) -> None:
    since_origin = current_origin_number()
    lines: list[Line] = []
    recoveries = {}
    for log in Log.objects.all():
        origin = start_origin(log, actor=actor, backup_at=done.backup_at)
        ended = log.entries.get(leaf__origin=origin).content["ended"]
        entries_lost = sum(max(each["sealed"] - each["kept"], 0) for each in ended)
        lost, unreadable = lost_lines(log, since_origin)
        lines += lost
        done.entries_lost += entries_lost
        done.troubles += [f"A line of the journal was passed over: {each}." for each in unreadable]
        for tenant in Tenant.objects.filter(log=log):
            recoveries[log.id] = tenant.recoveries.create(
                backup_at=done.backup_at,
                had_later_files=done.had_later_files,
                entries_lost=entries_lost,
                unreadable_files=len(unreadable),
            )
    done.troubles += [
        f"The seals folder has the log {log_id}, of a tenant made after the backup. It is lost."
        for log_id in _logs_in_folder() - set(Log.objects.values_list("id", flat=True))
    ]
    # A hold placed after the backup may also have been erased since, so replay erasures last.
    with transaction.atomic():
        done.troubles += replay_lines(lines, recoveries, erased=erased_runs())
    replayed = replay_journal()
    done.erased_again = replayed.runs
    done.troubles += [f"An erasure may not be redone: {each}." for each in replayed.unreadable]
    done.recoveries = list(recoveries.values())
    for recovery in done.recoveries:
        _begin_recovered_state(recovery, done, actor)
    events = GapEvent.objects.filter(recovery__in=done.recoveries)
    done.outcomes.update(events.values_list("outcome", flat=True).iterator())
    done.jobs_cancelled = after_recovery.cancel_approved_jobs(actor=actor)
    for run in after_recovery.unfinished_runs():
        try:
            done.reopened += after_recovery.mark_run_recovered(
                run, backup_at=done.backup_at, actor=actor
            )
            done.runs += 1
        except Damaged as damage:
            run.end_lease()
            done.troubles.append(f"Run {run.id} is damaged, so stop it: {damage}.")


def _begin_recovered_state(recovery: Recovery, done: Recovered, actor: Actor) -> None:
    tenant = recovery.tenant
    log_recovery(recovery, actor=actor)
    lost_its_admins = recovery.events.filter(facts__has_key="roles").exists()
    if lost_its_admins and not people_with(tenant, Role.ADMIN).exists():
        done.troubles.append(
            f"The tenant {tenant.slug} has no admin now, since whoever joined after the backup is "
            "lost. `waypost create_user` names one."
        )


def _logs_in_folder() -> set[UUID]:
    found = set()
    for path in settings.SEALS_DIR.glob("*"):
        with suppress(ValueError):
            found.add(UUID(path.name))
    return found
