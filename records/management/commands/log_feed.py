from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from audit.actors import COMMAND_LINE
from audit.recording import installation_stream
from records.management.logs import add_log_choice, chosen_log
from records.services.feed import Cursor, log_feed_read, next_batch
from tenants.management.base import RefusingCommand


class Command(RefusingCommand):
    help = "Print a log's sealed entries as JSON Lines, without their content."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_log_choice(parser)
        start = parser.add_mutually_exclusive_group()
        start.add_argument("--cursor", default="", help="go on after the line with this cursor")
        start.add_argument(
            "--cursor-file", type=Path, metavar="PATH", help="keep the cursor here between calls"
        )

    def handle(
        self, *, tenant: str | None, cursor: str, cursor_file: Path | None, **options: Any
    ) -> None:
        log, is_news = chosen_log(tenant), False
        try:
            if cursor_file and cursor_file.exists():
                cursor = cursor_file.read_text(errors="replace")
            position = Cursor.parse(cursor)
            while (batch := next_batch(log, position, log.entries.all())).lines:
                self.stdout.write("".join(batch.lines), ending="")
                self.stdout.flush()
                position, is_news = batch.cursor, is_news or batch.is_news
                if cursor_file:
                    _save_cursor(position, cursor_file)
        except OSError as error:
            raise CommandError(f"{error.filename or 'The output'}: {error.strerror}.") from None
        finally:
            if is_news:
                stream = installation_stream() if tenant is None else log.tenant.stream
                log_feed_read(stream, position, actor=COMMAND_LINE)


def _save_cursor(cursor: Cursor, path: Path) -> None:
    """Save atomically, after the lines are printed, so a crash may repeat lines but loses none."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(f"{cursor}\n")
    draft.replace(path)
