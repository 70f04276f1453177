"""Check the streams' hash chains, and each entry against the leaf that sealed it."""

import hashlib
import hmac
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from audit.columns import quick_time
from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Entry, Leaf, Stream, canonical_form, content_in, salted_content_of
from audit.seals import merkle

# Whatever destroys a stream's data key must log this in the stream first.
ERASED = "stream.erased"

_BATCH = 200
_ROWS_AT_ONCE = 1000
_COLUMNS = (
    *("id", "seq", "event", quick_time("at"), "actor_kind", "actor_id", "actor_name", "subject_id"),
    *("commitment", "encrypted_content", "previous_hash", "mac", "log_id", "leaf__hashes"),
)


@dataclass(slots=True)
class PlainEntry:
    """An entry as verification reads it. Making a model of it would take longer than its check."""

    stream: Stream
    stream_id: UUID
    id: int
    seq: int
    event: str
    at: datetime
    actor_kind: str
    actor_id: UUID | None
    actor_name: str
    subject_id: UUID | None
    commitment: bytes
    encrypted_content: bytes
    previous_hash: bytes
    mac: bytes
    log_id: UUID
    leaf_hashes: bytes | None
    content: dict[str, Any] = field(init=False)


def entries_of(stream: Stream) -> Iterator[Entry]:
    """Every entry in order, a batch in memory at a time."""
    after = -1
    while batch := list(stream.entries.filter(seq__gt=after).order_by("seq")[:_BATCH]):
        yield from batch
        if len(batch) < _BATCH:
            return
        after = batch[-1].seq


def is_erased(stream: Stream) -> bool:
    """Whether the key is gone and an erasure is logged. A missing key alone is damage."""
    return not stream.wrapped_key and stream.entries.filter(event=ERASED).exists()


def walk_chains(streams: Iterable[Stream]) -> Iterator[PlainEntry | Finding]:
    """Yield each genuine, readable entry, and a finding for each fault. It takes one query."""
    unmet = {stream.id: stream for stream in streams}
    rows = _rows(Entry.objects.filter(stream__in=[*unmet]))
    for stream_id, of_one_stream in groupby(rows, itemgetter(0)):
        yield from _walk(unmet.pop(stream_id), of_one_stream)
    for stream in unmet.values():
        yield from _walk(stream, ())


def findings_after(stream: Stream, seq: int) -> Iterator[Finding]:
    """Check the entries that follow entry `seq`, and that they follow from it."""
    last = stream.entries.filter(seq__lte=seq).order_by("seq").last()
    start = (last.seq, last.hash()) if last else (0, b"")
    walk = _walk(stream, _rows(stream.entries.filter(seq__gt=seq)), *start)
    return (met for met in walk if isinstance(met, Finding))


def _rows(entries: QuerySet[Entry]) -> Iterator[tuple[Any, ...]]:
    rows = entries.order_by("stream_id", "seq").values_list("stream_id", *_COLUMNS)
    return rows.iterator(_ROWS_AT_ONCE)


def _walk(
    stream: Stream, rows: Iterable[tuple[Any, ...]], length: int = 0, last_hash: bytes = b""
) -> Iterator[PlainEntry | Finding]:
    def fault(text: str) -> Finding:
        return Finding(text, stream.id)

    try:
        readable = not is_erased(stream) and bool(stream.key)
    except Damaged:
        readable = False
        yield fault("its data key is missing or damaged, and no erasure is on the record")
    log = stream.log
    for row in rows:
        entry = PlainEntry(stream, *row)
        name = f"entry {entry.seq} ({entry.event})"
        if entry.seq == length + 2:
            yield fault(f"entry {length + 1} is missing")
        elif entry.seq > length + 2:
            yield fault(f"entries {length + 1} to {entry.seq - 1} are missing")
        elif entry.previous_hash != last_hash:
            yield fault(f"{name} does not follow from the entry before it")
        canonical = canonical_form(entry)
        length, last_hash = entry.seq, hashlib.sha256(canonical).digest()
        sealed = entry.leaf_hashes
        if sealed is not None and sealed[: merkle.HASH_BYTES] != merkle.leaf_hash(canonical):
            leaf = Leaf.objects.get(entry=entry.id)
            text = f"entry {leaf.seq} is not the one that was sealed as leaf {leaf.index:,}"
            yield Finding(text, leaf.stream_id)
        try:
            if not hmac.compare_digest(entry.mac, log.mac(last_hash)):
                yield fault(f"{name} was changed, or was not written by Waypost")
            elif readable:
                salted = salted_content_of(entry)
                if hashlib.sha256(salted).digest() == entry.commitment:
                    entry.content = content_in(salted)
                    yield entry
                else:
                    yield fault(f"the content of {name} was changed")
        except Damaged as damage:
            yield fault(f"{name} cannot be checked: {damage}")
    if length != stream.length:
        yield fault(f"the chain has {length} entries, but {stream.length} were written")
    elif last_hash != stream.last_hash:
        yield fault("the chain does not end in the entry that was written last")
