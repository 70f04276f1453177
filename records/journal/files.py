"""LOG/journal-ORIGIN/DAY/ENTRY-COMMITMENT.journal: one line, in a file that is made once.

ORIGIN is the installation's, so it counts recoveries. With the entry's id, it orders the lines
of all logs without trusting any node's clock.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from django.conf import settings

from audit.models import Entry, Log
from audit.seals.folder import write_once
from records.journal.signing import sign, verify

FORMAT = 1
FOLDER = "journal-"
_PURPOSE = b"safety journal\n"
_NAMES_AT_ONCE = 500


@dataclass(frozen=True)
class Line:
    log: str
    origin: int
    entry: int
    commitment: str
    event: str
    at: str
    person: str | None
    subject: str | None
    facts: dict[str, Any]

    def signed(self, log: Log) -> bytes:
        return sign(log, _PURPOSE, {"format": FORMAT, **asdict(self)})

    @classmethod
    def verified(cls, log: Log, signed: bytes, *, name: object) -> Self:
        fields = verify(log, _PURPOSE, signed, known=FORMAT, name=name)
        return cls(**{each: fields[each] for each in cls.__annotations__})

    @property
    def name(self) -> str:
        return _name(self.entry, self.commitment)

    @property
    def path(self) -> Path:
        day = settings.SEALS_DIR / self.log / f"{FOLDER}{self.origin}" / self.at[:10]
        return Path(day / f"{self.name}.journal")


def write_line(line: Line, signed: bytes) -> None:
    """Safe to repeat. If the existing file was cut short, this writes a second one next to it."""
    try:
        write_once(line.path, signed)
    except FileExistsError:
        if line.path.read_bytes() != signed:
            write_once(line.path.with_suffix(f".{secrets.token_hex(4)}.journal"), signed)


def lost_lines(log: Log, since_origin: int) -> tuple[list[Line], list[str]]:
    """Return the lines whose entries the database lacks, and a message for each skipped file.

    Lines from before `since_origin` are ignored, since an earlier recovery replayed them.
    """
    lines: dict[tuple[int, str], Line] = {}
    unreadable = []
    for day in _days(log, since_origin):
        for paths in _copies_of_lost_lines(log, day):
            troubles = []
            for path in paths:
                try:
                    line = Line.verified(log, path.read_bytes(), name=path)
                except ValueError as trouble:
                    troubles.append(str(trouble))
                    continue
                # Moved or renamed, an old line could undo what was done after it.
                if line.path.parent == day and line.name == _stem(path):
                    lines[line.origin, line.name] = line
                    break
                troubles.append(f"{path} is not where Waypost wrote it")
            else:
                unreadable += troubles
    return list(lines.values()), unreadable


def _days(log: Log, since_origin: int) -> Iterator[Path]:
    """`Path.glob` would pass over a folder that it may not read."""
    top = settings.SEALS_DIR / str(log.id)
    for folder in top.iterdir() if top.exists() else ():
        number = folder.name.removeprefix(FOLDER)
        if number != folder.name and number.isdecimal() and int(number) >= since_origin:
            yield from sorted(filter(Path.is_dir, folder.iterdir()))


def _copies_of_lost_lines(log: Log, day: Path) -> Iterator[list[Path]]:
    copies = defaultdict(list)
    for path in sorted(day.iterdir()):
        if path.suffix == ".journal":
            copies[_stem(path)].append(path)
    remaining = iter(copies)
    while names := list(islice(remaining, _NAMES_AT_ONCE)):
        ids = [name[:12] for name in names if name[:12].isdecimal()]
        entries = Entry.objects.filter(log=log, id__in=ids).values_list("id", "commitment")
        kept = {_name(entry_id, commitment.hex()) for entry_id, commitment in entries}
        yield from (copies[name] for name in names if name not in kept)


def _name(entry_id: int, commitment: str) -> str:
    return f"{entry_id:012}-{commitment[:16]}"


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]
