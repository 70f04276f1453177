"""Check that each stored transcript is the one that Waypost wrote.

A transcript is made from the checkpoints and has no entries, so a missing one is no damage.
"""

from collections.abc import Iterator
from uuid import UUID

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Log
from checkpoints.conversations.storage.transcripts import Stored
from checkpoints.events import Event
from checkpoints.models import StoredTranscript


def rebuilt_findings(log: Log) -> Iterator[Finding]:
    """Damage that a reader met and mended since the last verification began. The log keeps it."""
    entries = log.entries.filter(event=Event.REBUILT)
    if last := log.verifications.ended().first():
        entries = entries.filter(at__gt=last.asked_at)
    for stream_id in entries.order_by().values_list("stream", flat=True).distinct():
        yield Finding("its conversation or grounds were damaged, and were made anew", stream_id)


def transcript_findings(stream_ids: list[UUID]) -> Iterator[Finding]:
    rows = StoredTranscript.objects.filter(run__stream__in=stream_ids).select_related("run__stream")
    for row in rows.defer("encrypted_changes"):
        try:
            stored = Stored.open(row.run, row.version, row.seq, bytes(row.encrypted_index))
            stored.read_changes()
            for number in range(len(stored.index.chunks)):
                stored.read_chunk(number)
        except Damaged as damage:
            yield Finding(f"the conversation cannot be read: {damage}", row.run.stream_id)
