"""The journal of erased ids, in the seals folder, where it outlives any copy of the database.

LOG/erased/DAY/TIME-RANDOM.journal. As with seals, a file is made once and never changed.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from audit.models import Log
from audit.seals.folder import write_once
from records.journal.signing import sign, verify
from records.models import JournalDue

FORMAT = 1
_PURPOSE = b"erasure journal\n"


def write_journal(log: Log, due: Iterable[JournalDue]) -> None:
    now = timezone.now()
    ids: dict[str, list[str]] = defaultdict(list)
    for each in due:
        ids[each.kind].append(str(each.subject))
    fields = {"format": FORMAT, "log": str(log.id), "at": now.isoformat(), **ids}
    name = f"{now:%Y-%m-%d}/{now:%H%M%S}-{secrets.token_hex(8)}.journal"
    write_once(_folder_of(log) / name, sign(log, _PURPOSE, fields))


def journal_files(log: Log) -> list[Path]:
    """`Path.glob` would pass over a folder that it may not read."""
    days = filter(Path.is_dir, top.iterdir()) if (top := _folder_of(log)).exists() else ()
    return sorted(path for day in days for path in day.iterdir() if path.suffix == ".journal")


def read_journal(log: Log, path: Path) -> Iterator[tuple[JournalDue.Kind, UUID]]:
    """Raises `ValueError` unless Waypost wrote the file."""
    listed = verify(log, _PURPOSE, path.read_bytes(), known=FORMAT, name=path)
    return ((kind, UUID(each)) for kind in JournalDue.Kind for each in listed.get(kind, ()))


def _folder_of(log: Log) -> Path:
    return settings.SEALS_DIR / str(log.id) / "erased"
