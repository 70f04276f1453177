from uuid import UUID

from audit.actors import SYSTEM
from audit.chains import ERASED
from audit.models import Entry, Stream
from audit.recording import record
from records.models import JournalDue


def destroy_key(stream: Stream, *, subject: UUID | None) -> Entry:
    """End a stream. Its chain still verifies, and nothing encrypted under its key can be read."""
    entry = record(stream, ERASED, actor=SYSTEM, subject=subject)
    Stream.objects.filter(id=stream.id).update(wrapped_key=b"")
    return entry


def note_for_journal(log_id: UUID, kind: JournalDue.Kind, subject: UUID) -> None:
    JournalDue.objects.create(log_id=log_id, kind=kind, subject=subject)
