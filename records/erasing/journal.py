"""The journal of erased ids, in the seals folder, where it outlives any copy of the database.

LOG/erased/DAY/TIME-RANDOM.journal. As with seals, a file is made once and never changed.
"""

import hmac
import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from audit.folder import write_once
from audit.models import Log
from records.models import JournalDue

FORMAT = 1
_PURPOSE = b"erasure journal\n"


class LaterJournal(Exception):
    """The file is genuine, so passing over it would bring back what was erased."""


def write_journal(log: Log, due: Iterable[JournalDue]) -> None:
    now = timezone.now()
    ids: dict[str, list[str]] = defaultdict(list)
    for each in due:
        ids[each.kind].append(str(each.subject))
    line = json.dumps({"format": FORMAT, "log": str(log.id), "at": now.isoformat(), **ids}).encode()
    name = f"{now:%Y-%m-%d}/{now:%H%M%S}-{secrets.token_hex(8)}.journal"
    write_once(_folder_of(log) / name, line + b"\n" + _mac(log, line) + b"\n")


def journal_files(log: Log) -> list[Path]:
    return sorted(_folder_of(log).glob("*/*.journal"))


def read_journal(log: Log, path: Path) -> Iterator[tuple[JournalDue.Kind, UUID]]:
    """Raises `ValueError` unless Waypost wrote the file: a forged one would erase runs."""
    line, _, mac = path.read_bytes().partition(b"\n")
    if not hmac.compare_digest(mac.strip(), _mac(log, line)):
        raise ValueError(f"{path} is cut short, or was not written by Waypost")
    listed = json.loads(line)
    if listed["format"] != FORMAT:
        raise LaterJournal(
            f"{path} is in format {listed['format']}, which takes a newer version of Waypost. "
            "Install that, and recover again."
        )
    return ((kind, UUID(each)) for kind in JournalDue.Kind for each in listed.get(kind, ()))


def _mac(log: Log, line: bytes) -> bytes:
    return log.mac(_PURPOSE + line).hex().encode()


def _folder_of(log: Log) -> Path:
    return settings.SEALS_DIR / str(log.id) / "erased"
