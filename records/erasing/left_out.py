from audit.actors import SYSTEM
from audit.recording import record
from checkpoints.models import Job, Run
from records.events import Event
from records.models import LeftOut


def note_left_out(run: Run, job: Job | None, scope: str) -> None:
    """Record on the locked run that `job` erased its `scope`, but left this run out."""
    row = LeftOut(run=run, job=job)
    content = {"scope": scope, "job": row.job_id}
    entry = record(run.stream, Event.LEFT_OUT, actor=SYSTEM, subject=row.id, content=content)
    row.created_at = entry.at
    row.save(force_insert=True)
