from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from audit.actors import COMMAND_LINE
from records.backup.create import seals_are_missing, take_backup
from records.management.backups import BackupCommand, file_path


class Command(BackupCommand):
    help = "Write the database and the seals to one file. The server may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=file_path, metavar="PATH", help="the file to write")

    def handle(self, *, path: Path, **options: Any) -> None:
        if not path.parent.is_dir():
            raise CommandError(f"There is no folder {path.parent}.")
        manifest = take_backup(path, actor=COMMAND_LINE)
        self.stdout.write(
            f"Wrote {path}, {path.stat().st_size:,} bytes. Recovering it needs the master key "
            f"{' and '.join(manifest.master_keys)}, which is not in it."
        )
        if seals_are_missing():
            raise CommandError(
                f"{settings.SEALS_DIR} lacks seals that the database lists, so the backup does "
                "too. Check WAYPOST_SEALS_DIR."
            )
