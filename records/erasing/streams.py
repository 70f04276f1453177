from uuid import UUID

from audit.actors import SYSTEM
from audit.chains import ERASED
from audit.models import Entry, Stream
from audit.recording import record
from checkpoints.models import Job, Run
from records.events import Event
from records.models import JournalDue, LeftOut


def destroy_key(stream: Stream, *, subject: UUID | None) -> Entry:
    """End a stream. Its chain still verifies, and nothing encrypted under its key can be read."""
    entry = record(stream, ERASED, actor=SYSTEM, subject=subject)
    Stream.objects.filter(id=stream.id).update(wrapped_key=b"")
    return entry


def note_for_journal(log_id: UUID, kind: JournalDue.Kind, subject: UUID) -> None:
    JournalDue.objects.create(log_id=log_id, kind=kind, subject=subject)


def note_left_out(run: Run, job: Job | None, scope: str, *, is_masked: bool = False) -> None:
    """Record on the locked run that `job` erased its `scope`, but left this run out."""
    row = LeftOut(run=run, job=job)
    content: dict[str, object] = {"scope": scope, "job": row.job_id}
    if is_masked:
        content["masks_the_reference"] = True
    entry = record(run.stream, Event.LEFT_OUT, actor=SYSTEM, subject=row.id, content=content)
    row.created_at = entry.at
    row.save(force_insert=True)
