"""Check a stream's hash chain."""

import hashlib
import hmac
from collections.abc import Iterator

from audit.keys.encryption import Damaged
from audit.models import Entry, Stream

# Whatever destroys a stream's data key must log this in the stream first.
ERASED = "stream.erased"

_BATCH = 200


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


def walk_chain(stream: Stream) -> Iterator[Entry | str]:
    """Yield each genuine, readable entry, and a description of each fault in the chain."""
    try:
        readable = not is_erased(stream) and bool(stream.key)
    except Damaged:
        readable = False
        yield "its data key is missing or damaged, and no erasure is on the record"
    length, last_hash = 0, b""
    for entry in entries_of(stream):
        name = f"entry {entry.seq} ({entry.event})"
        if entry.seq == length + 2:
            yield f"entry {length + 1} is missing"
        elif entry.seq > length + 2:
            yield f"entries {length + 1} to {entry.seq - 1} are missing"
        elif entry.previous_hash != last_hash:
            yield f"{name} does not follow from the entry before it"
        length, last_hash = entry.seq, entry.hash()
        try:
            if not hmac.compare_digest(entry.mac, stream.log.mac(last_hash)):
                yield f"{name} was changed, or was not written by Waypost"
            elif readable and hashlib.sha256(entry.salted_content()).digest() != entry.commitment:
                yield f"the content of {name} was changed"
            elif readable:
                yield entry
        except Damaged as damage:
            yield f"{name} cannot be checked: {damage}"
    if length != stream.length:
        yield f"the chain has {length} entries, but {stream.length} were written"
    elif last_hash != stream.last_hash:
        yield "the chain does not end in the entry that was written last"
