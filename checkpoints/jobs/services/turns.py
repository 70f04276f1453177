"""Share a worker's threads among tenants: it does one job of a kind for each tenant at a time.

The others wait without a thread. This is kept in the process, so a worker that is frozen or killed
holds nothing up, and a second worker does a second job. Beat sends again what a process forgets.
"""

import threading
from uuid import UUID

from checkpoints.jobs.services.jobs import run_job, send_job
from checkpoints.models import Job

_Line = tuple[UUID, str]

_lock = threading.Lock()
_at_work: set[_Line] = set()
# The ids of the jobs that were turned away, in the order in which they came.
_waiting: dict[_Line, dict[UUID, None]] = {}


def take_turn(job_id: str) -> None:
    """The Celery task of every kind of job."""
    job = _active(UUID(job_id))
    if job is None:
        return
    # One run's rollback is a single transaction, and must not wait for another run's lock.
    if job.kind == Job.Kind.ROLLBACK:
        run_job(job_id)
        return
    line = job.tenant_id, job.kind
    with _lock:
        if line in _at_work:
            _waiting.setdefault(line, {})[job.id] = None
            return
        _at_work.add(line)
        _waiting.get(line, {}).pop(job.id, None)
    try:
        run_job(job_id)
    finally:
        with _lock:
            _at_work.remove(line)
        _send_next(line)


def _send_next(line: _Line) -> None:
    """It goes through the broker, and so behind what other tenants have asked for meanwhile."""
    while job_id := _pop(line):
        if job := _active(job_id):
            send_job(job)
            return


def _pop(line: _Line) -> UUID | None:
    with _lock:
        if not (waiting := _waiting.get(line)):
            return None
        del waiting[first := next(iter(waiting))]
        return first


def _active(job_id: UUID) -> Job | None:
    active = Job.objects.filter(id=job_id, status__in=Job.ACTIVE)
    return active.only("tenant", "kind", "task").first()
