from django.db.models import F
from django.db.models.functions import Coalesce

from audit.chains import PlainEntry
from checkpoints.events import Event
from checkpoints.models import Job, Policy
from records import events
from records.checks.tables import About, Expected, Facts, Table, logged, replays

POLICIES = Table("policy", Policy.objects.all(), stream=F("tenant__stream"))
_JOBS = Job.objects.select_related("run__stream", "own_stream", "tenant__stream")
# No entry is logged when a worker starts a job, so a running job is compared as queued.
_STATUS = {"status": lambda job: Job.Status.QUEUED if job.is_active else job.status}
RUN_JOBS = Table("job", _JOBS, derived=_STATUS)
TENANT_JOBS = Table(
    "job", _JOBS.filter(run=None), stream=Coalesce("own_stream", "tenant__stream"), derived=_STATUS
)


@replays(Event.POLICY_CHANGED)
def _policy_changed(expected: Expected, entry: PlainEntry) -> None:
    facts = logged(entry, "version", "rules")
    expected.row(POLICIES, entry.subject_id).update(facts, job_id=entry.content["job"])


def _job(expected: Expected, entry: PlainEntry) -> Facts:
    return expected.row(RUN_JOBS if entry.stream.kind == "run" else TENANT_JOBS, entry.subject_id)


@replays(Event.JOB_ASKED)
def _asked(expected: Expected, entry: PlainEntry) -> None:
    job = _job(expected, entry)
    job.update(logged(entry, "request_sha256", "reason"), asked_by_id=entry.actor_id)
    job.update(approved_by_id=None, approved_at=None, resumes_approved=False)
    job.update(cancelled_by_id=None, ended_at=None, error="")


@replays(Event.JOB_APPROVED)
def _approved(expected: Expected, entry: PlainEntry) -> None:
    _job(expected, entry).update(
        logged(entry, "resumes_approved"),
        status=Job.Status.QUEUED,
        approved_by_id=entry.actor_id,
        approved_at=About(entry),
    )


@replays(Event.JOB_DONE, Event.JOB_FAILED, Event.JOB_CANCELLED)
def _ended(expected: Expected, entry: PlainEntry) -> None:
    _job(expected, entry).update(logged(entry, "error"))


@replays(events.Event.REQUEST_ERASED)
def _request_erased(expected: Expected, entry: PlainEntry) -> None:
    _job(expected, entry).update(logged(entry))
