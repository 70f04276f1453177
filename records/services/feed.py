"""The log as JSON Lines, in the order of its tree, so that no entry is skipped or repeated."""

import json
import re
from dataclasses import dataclass
from typing import Self

from django.db.models import QuerySet

from audit.actors import Actor
from audit.models import Entry, Leaf, Log, Stream
from audit.recording import record
from audit.refusals import Invalid
from audit.seals import merkle, signed_notes, trees
from audit.transactions import service
from records.events import Event
from records.queries.log import visible_entries
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant

FORMAT = 1
MOST_LINES = 1000


@dataclass(frozen=True)
class Cursor:
    """An origin's number, and how many of its leaves have been read."""

    origin: int = 1
    read: int = 0

    @classmethod
    def parse(cls, typed: str) -> Self:
        if not (typed := typed.strip("\ufeff \t\r\n")):
            return cls()
        if parts := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,18})", typed):
            return cls(int(parts[1]), int(parts[2]))
        raise Invalid.field("cursor", "Give the cursor of the last line read, such as 1:250.")

    def __str__(self) -> str:
        return f"{self.origin}:{self.read}"


@dataclass(frozen=True)
class Batch:
    lines: list[str]
    cursor: Cursor
    # False if the batch has only feed reads. Logging that read would make an idle log grow for
    # ever.
    is_news: bool = False


def read_feed(tenant: Tenant, *, actor: Caller, cursor: str = "", limit: int = MOST_LINES) -> Batch:
    """A restricted run's entries keep their lines, with nothing in them but the leaf's hash."""
    require(actor, Right.READ_LOG, tenant.id)
    assert isinstance(actor, Person)
    batch = next_batch(tenant.log, Cursor.parse(cursor), visible_entries(actor, tenant), limit)
    if batch.is_news:
        log_feed_read(actor.stream_in(tenant), batch.cursor, actor=actor)
    return batch


@service
def log_feed_read(stream: Stream, cursor: Cursor, *, actor: Actor) -> None:
    record(stream, Event.FEED_READ, actor=actor, content={"cursor": str(cursor)})


def next_batch(log: Log, cursor: Cursor, shown: QuerySet[Entry], limit: int = MOST_LINES) -> Batch:
    """Only sealed entries, since a leaf's place is not final before that. Empty at the end."""
    reached = (0, 0)
    for origin in log.origins.filter(number__gte=cursor.origin).order_by("number"):
        seal = trees.last_seal(origin)
        start, size = cursor.read if origin.number == cursor.origin else 0, seal.size if seal else 0
        reached = (origin.number, size)
        sealed = origin.leaves.filter(index__gte=start, index__lt=size)
        if leaves := list(sealed.order_by("index")[:limit]):
            ids = [leaf.entry_id for leaf in leaves]
            entries = shown.defer("encrypted_content").in_bulk(ids)
            present = set(log.entries.filter(id__in=ids).values_list("id", flat=True))
            return Batch(
                [
                    _line(leaf, entries.get(leaf.entry_id), leaf.entry_id in present)
                    for leaf in leaves
                ],
                Cursor(origin.number, leaves[-1].index + 1),
                any(entry.event != Event.FEED_READ for entry in entries.values()),
            )
    if (cursor.origin, cursor.read) > reached:
        problem = "This is past the end of the log. If the feed gave it, run `waypost verify_log`."
        raise Invalid.field("cursor", problem)
    return Batch([], cursor)


def _line(leaf: Leaf, entry: Entry | None, is_present: bool) -> str:
    line = {
        "format": FORMAT,
        "cursor": str(Cursor(leaf.origin.number, leaf.index + 1)),
        "origin": leaf.origin.name,
        "index": leaf.index,
        "leaf": signed_notes.base64(bytes(leaf.hashes[: merkle.HASH_BYTES])),
        "entry": entry and json.loads(entry.canonical()),
    }
    if entry is None:
        line["absent"] = "withheld" if is_present else "missing"
    return json.dumps(line, separators=(",", ":")) + "\n"
