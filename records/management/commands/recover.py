from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from audit.actors import COMMAND_LINE
from checkpoints.models import GapEvent
from records.backup.recover import Recovered, recover
from records.management.backups import BackupCommand, file_path

_NEXT = """\
Run `waypost verify_log`, start Waypost, take a new backup, and tell your auditor of the new origin.
No rule frees an action in a tenant until its reviewers or admins end the recovered state. Its
Recovery page says what was replayed, and what they must check first:"""


class Command(BackupCommand):
    help = "Restore a backup, and make it safe to serve. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=file_path, metavar="PATH", help="a file from `backup`")
        parser.add_argument(
            "--replace", action="store_true", help="destroy the data that the database holds"
        )

    def handle(self, *, path: Path, replace: bool, **options: Any) -> None:
        done = recover(path, actor=COMMAND_LINE, replace=replace)
        self.stdout.write(_report(done))
        for trouble in done.troubles:
            self.stderr.write(trouble)


def _report(done: Recovered) -> str:
    counts = {
        "Sealed entries that are lost": done.entries_lost,
        "Changes done again from the journal": done.outcomes[GapEvent.Outcome.REDONE],
        "Changes that need a person": done.outcomes[GapEvent.Outcome.LEFT_TO_PEOPLE],
        "Releases and others that hold if an agent comes back to them": done.outcomes[
            GapEvent.Outcome.WATCHED
        ],
        "Runs erased again": done.erased_again,
        "Unfinished runs, now without a lease": done.runs,
        "Unused approvals put back before a person": done.reopened,
        "Approved jobs cancelled": done.jobs_cancelled,
    }
    lines = [f"Recovered the backup of {done.backup_at:%Y-%m-%d %H:%M:%S} UTC."]
    lines += [f"  {what}: {count:,}" for what, count in counts.items()]
    if not done.had_later_files:
        lines.append(
            f"{settings.SEALS_DIR} has nothing later than the backup, so later seals and erasures "
            "are unknown, and so is the journal. If the live folder is elsewhere, set "
            "WAYPOST_SEALS_DIR to it and recover again with --replace."
        )
    pages = [
        f"  {each.tenant.slug}: {settings.WAYPOST_URL}{each.get_absolute_url()}"
        for each in done.recoveries
    ]
    return "\n".join([*lines, _NEXT, *pages])
