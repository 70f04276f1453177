"""What names a customer, a case or a user outside their runs: holds, requests and pinned keys."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, UUIDField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Replace

from audit.actors import SYSTEM
from audit.columns import columns
from audit.models import Stream
from audit.recording import record
from audit.shared_reasons import ERASED_REASON
from audit.transactions import service
from checkpoints.jobs.services.jobs import end_job, lock_job
from checkpoints.models import (
    ErasedId,
    Hold,
    Job,
    JobItem,
    RememberedAnswer,
    Run,
    Tombstone,
)
from records.erasing.streams import destroy_key, note_for_journal
from records.events import Event
from records.models import JournalDue, Pack
from records.queries.holds import held_roots
from records.queries.packs import packs_quoting, packs_quoting_reason_of
from records.queries.related_data import jobs_sharing_a_reason, released_holds_going, spent_holds
from tenants.models import AgentKey, Person, Tenant
from tenants.services.admin_guards import lock_tenant

_CLOCKS_MAY_DIFFER = timedelta(hours=1)
# The job's columns that are logged in the tenant's stream once the job's own stream is erased.
_JOB_COLUMNS = (
    *("tenant_id", "kind", "task", "created_at", "asked_by_id", "approved_by_id", "approved_at"),
    *("cancelled_by_id", "ended_at", "item_plan_sha256", "item_outcomes_sha256"),
    *("request_sha256", "reason", "error", "resumes_approved"),
)


def erase_released_holds(
    tenant: Tenant, scope: str, reference: str, *, asker: Person | None = None
) -> None:
    for hold in spent_holds(tenant, scope, reference, asker=asker):
        erase_hold(hold)


def erase_holds_going_with(runs: list[Run]) -> None:
    """Call this before erasing `runs` on request."""
    for hold in sorted(released_holds_going(runs[0].tenant, runs), key=lambda hold: hold.id):
        erase_hold(hold)


def erase_hold(hold: Hold) -> None:
    """Erase a hold on a case, a customer or a user. Only those holds have a stream of their own."""
    packs_quoting(hold).destroy(Pack.Removal.ERASED)
    entry = destroy_key(hold.stream, subject=hold.id)
    note_for_journal(entry.log_id, JournalDue.Kind.HOLD, hold.id)
    hold.delete()


@service
def erase_shared_reasons(tenant: Tenant) -> None:
    """A reason for many runs may name any of their customers, so it goes when one has a run erased.

    A hold on one of the other runs keeps it, as it keeps the rest of that run's record.
    """
    erased = JobItem.objects.filter(run__tombstone__cause=Tombstone.Cause.ERASURE)
    if due := list(jobs_sharing_a_reason(tenant, erased)):
        held = held_roots(lock_tenant(tenant))
        for job in due:
            if held.isdisjoint(job.items.values_list(Coalesce("run__origin", "run"), flat=True)):
                erase_request(lock_job(job))


@service
def erase_unused_requests(tenant: Tenant) -> None:
    """Erase the request and reason of each job with its own stream, once all its runs are
    erased."""
    items = JobItem.objects.filter(job=OuterRef("pk"))
    left = items.exclude(run__status=Run.Status.ERASED)
    jobs = tenant.jobs.filter(own_stream__isnull=False).exclude(status__in=Job.ACTIVE)
    for job in jobs.filter(~Exists(left)).order_by("id"):
        job = lock_job(job)
        if job.ended_at or (not job.is_active and job.items.exists()):
            close_and_erase_request(job)


def close_and_erase_request(job: Job) -> None:
    if not job.ended_at:
        end_job(job, Job.Status.CANCELLED, error="Its runs were erased.")
    erase_request(job)


def erase_request(job: Job, *, keep: bytes = b"") -> None:
    """Erase a locked job's request, or replace it with `keep`. The job remains as a receipt."""
    if job.own_stream is None:
        return
    reason = error = ""
    if job.definition.shares_reason:
        # Its request names no customer, and the job may still have runs to do.
        keep, reason = job.request, ERASED_REASON if job.reason else ""
        error = job.error if job.status == Job.Status.FAILED else ""
        _erase_copies_of_reason(job)
    entry = destroy_key(job.own_stream, subject=job.id)
    note_for_journal(entry.log_id, JournalDue.Kind.REQUEST, job.id)
    job.own_stream = None
    job.request, job.reason, job.error = keep, reason, error
    job.save()
    row = columns(job, *_JOB_COLUMNS)
    row["status"] = Job.Status.QUEUED if job.is_active else job.status
    content = {"job": job.get_kind_display(), "row": row}
    record(job.stream, Event.REQUEST_ERASED, actor=SYSTEM, subject=job.id, content=content)


def _erase_copies_of_reason(job: Job) -> None:
    for rollback in job.rollbacks.select_related("run__stream"):
        rollback.reason = ERASED_REASON
        rollback.save(update_fields=["encrypted_reason"])
    for hold in job.placed_holds.select_related("stream"):
        hold.reason = ERASED_REASON
        hold.save(update_fields=["encrypted_reason"])
        packs_quoting(hold).destroy(Pack.Removal.ERASED)
    for hold in job.released_holds.select_related("stream"):
        hold.release_reason = ERASED_REASON
        hold.save(update_fields=["encrypted_release_reason"])
        packs_quoting(hold).destroy(Pack.Removal.ERASED)
    packs_quoting_reason_of(job).destroy(Pack.Removal.ERASED)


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


def erase_remembered_bodies(since: datetime) -> None:
    """Keep each Idempotency-Key, so that a late retry gets a 410 and does not save again.

    An index by subject would cost every save. So this reads the answers given since the erased runs
    began, a day's at most, and keeps no writer waiting while it does.
    """
    answered_with = Cast(Replace(KT("memo__id"), Value("-"), Value("")), UUIDField())
    answers = RememberedAnswer.objects.filter(created_at__gte=since - _CLOCKS_MAY_DIFFER)
    answers = answers.exclude(body_mac=b"").alias(subject=answered_with)
    erased = answers.filter(Exists(ErasedId.objects.filter(id=OuterRef("subject"))))
    scopes = list(erased.values_list("scope", flat=True))
    for start in range(0, len(scopes), 500):
        RememberedAnswer.objects.filter(scope__in=scopes[start : start + 500]).update(body_mac=b"")
