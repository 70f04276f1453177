from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from audit.actors import COMMAND_LINE
from records.backup.recovering import Recovered, recover
from records.management.backups import BackupCommand, file_path
from records.services.retaining import PAUSE_AFTER_RECOVERY

_UNKNOWN = f"""\
All that was done after the backup is undone. Run `waypost verify_log`, start Waypost, and then:
  Revoke keys, suspend agents, remove people and change passwords again, before agents connect.
  Repeat holds, restrictions, stops and changes of policy and retention.
  Do so within {PAUSE_AFTER_RECOVERY.days} days: until then, retention removes nothing.
  Tell reviewers to check the other system before they approve.
  Look there for actions that need no approval too, since agents may do those a second time.
  Take a new backup, and tell your auditor of the new origin."""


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
        "Runs erased again": done.erased_again,
        "Unfinished runs, now without a lease": done.runs,
        "Unused approvals put back before a person": done.reopened,
        "Approved jobs cancelled": done.jobs_cancelled,
    }
    lines = [f"Recovered the backup of {done.backup_at:%Y-%m-%d %H:%M:%S} UTC."]
    lines += [f"  {what}: {count:,}" for what, count in counts.items()]
    if not done.had_later_seals:
        lines.append(
            f"{settings.SEALS_DIR} has nothing later than the backup, so later seals and erasures "
            "are unknown. If the live folder is elsewhere, set WAYPOST_SEALS_DIR to it and "
            "recover again with --replace."
        )
    return "\n".join([*lines, _UNKNOWN])
