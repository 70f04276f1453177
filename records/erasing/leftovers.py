"""What names a customer or a user outside their runs: holds, requests and pinned keys."""

from django.db.models import Exists, OuterRef, UUIDField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Replace

from audit.actors import SYSTEM
from audit.columns import columns
from audit.models import Stream
from audit.recording import record
from audit.transactions import service
from checkpoints.models import ErasedId, Hold, Job, JobItem, RememberedAnswer, Run
from checkpoints.queries.references import filed_under
from checkpoints.reading.terms import whole
from checkpoints.services.jobs import end_job, lock_job
from records.erasing.streams import destroy_key, note_for_journal
from records.events import Event
from records.models import JournalDue
from tenants.models import AgentKey, Tenant

# All that the tenant's stream needs to vouch for a job whose own stream can no longer be read.
_JOB_COLUMNS = (
    *("tenant_id", "kind", "task", "created_at", "asked_by_id", "approved_by_id", "approved_at"),
    *("cancelled_by_id", "ended_at", "item_plan_sha256", "item_outcomes_sha256"),
    *("request_sha256", "reason", "error"),
)


def erase_released_holds(tenant: Tenant, scope: str, reference: str) -> None:
    """They go with the last run. Restricted runs do not count, or the holds would give one away."""
    released = tenant.holds.filter(scope=scope, term=whole(reference)).exclude(released_at=None)
    if released and not filed_under(tenant.runs.filter(restricted=False), scope, reference):
        for hold in released:
            erase_hold(hold)


def erase_hold(hold: Hold) -> None:
    """One on a case or a customer, which has a stream of its own."""
    entry = destroy_key(hold.stream, subject=hold.id)
    note_for_journal(entry.log_id, JournalDue.Kind.HOLD, hold.id)
    hold.delete()


@service
def erase_spent_requests(tenant: Tenant) -> None:
    """What was typed for a job with a stream of its own goes with the last of the job's runs."""
    items = JobItem.objects.filter(job=OuterRef("pk"))
    left = items.exclude(run__status=Run.Status.ERASED)
    jobs = tenant.jobs.exclude(own_stream=None).exclude(status__in=Job.ACTIVE)
    for job in jobs.filter(~Exists(left)).order_by("id"):
        job = lock_job(job)
        if job.ended_at or (not job.is_active and job.items.exists()):
            close_and_erase_request(job)


def close_and_erase_request(job: Job) -> None:
    if not job.ended_at:
        end_job(job, Job.Status.CANCELLED, error="Its runs were erased.")
    erase_request(job)


def erase_request(job: Job, *, keep: bytes = b"") -> None:
    """The locked job stays as a receipt, with the request `keep`, in the tenant's stream."""
    if job.own_stream is None:
        return
    entry = destroy_key(job.own_stream, subject=job.id)
    note_for_journal(entry.log_id, JournalDue.Kind.REQUEST, job.id)
    job.own_stream = None
    job.request, job.reason, job.error = keep, "", ""
    job.save()
    row = columns(job, *_JOB_COLUMNS)
    row["status"] = Job.Status.QUEUED if job.is_active else job.status
    content = {"job": job.get_kind_display(), "row": row}
    record(job.stream, Event.REQUEST_ERASED, actor=SYSTEM, subject=job.id, content=content)


def erase_pin(key: AgentKey) -> None:
    """The key stays pinned, to a user who does not exist. Unpinned, it would open every run."""
    if key.user_id != (nobody := f"erased-{key.id}"):
        AgentKey.objects.filter(id=key.id).update(user_id=nobody)
        content = {"agent": key.agent.name, "ending": key.ending, "row": {"user_id": nobody}}
        entry = record(
            key.agent.stream, Event.PIN_ERASED, actor=SYSTEM, subject=key.id, content=content
        )
        destroy_key(Stream.objects.get(id=key.id), subject=key.id)
        note_for_journal(entry.log_id, JournalDue.Kind.PIN, key.id)


def erase_remembered_bodies() -> None:
    """The id stays for its day, so that a late repeat gets a 410 and does not save again."""
    answered_with = Cast(Replace(KT("memo__id"), Value("-"), Value("")), UUIDField())
    answers = RememberedAnswer.objects.exclude(body_mac=b"").alias(subject=answered_with)
    answers.filter(Exists(ErasedId.objects.filter(id=OuterRef("subject")))).update(body_mac=b"")
