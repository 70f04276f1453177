"""The life of a job. Celery may lose or repeat a message, so the row decides everything."""

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.columns import columns
from audit.database import OUTAGES
from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased, Forbidden, Invalid, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.jobs.services.webhook_events import announce_job
from checkpoints.models import Job, JobItem
from checkpoints.runs.services import json_limits
from checkpoints.visibility.read_log import in_words
from tenants import text
from tenants.access import Caller, barred_by_four_eyes, require
from tenants.models import Person, Topic

logger = logging.getLogger(__name__)


def start_job(job: Job, *, awaits_approval: bool, items: Iterable[JobItem] = ()) -> Job:
    """Save a drafted job, and send it to a worker unless it awaits a second person."""
    job.status = Job.Status.AWAITING_APPROVAL if awaits_approval else Job.Status.QUEUED
    job.task = job.definition.task
    job.save(force_insert=True)
    JobItem.objects.bulk_create(items)
    row = columns(job, "tenant_id", "kind", "task", "status", "created_at", "item_plan_sha256")
    content = {"request_sha256": json_limits.sha256(job.request), "reason": job.reason}
    log_job(job, Event.JOB_ASKED, actor=job.asked_by, row=row, **content)
    if not awaits_approval:
        send_job(job)
    return job


@service
def approve_job(job: Job, *, actor: Caller, resume: bool = False, digest: str = "") -> Job:
    """Approve a job. With `resume`, the resumes after a bulk rollback are approved too."""
    require(actor, job.right_to_approve, job.tenant_id, stream=job.stream)
    assert isinstance(actor, Person)
    job = lock_job(job)
    if resume and not job.definition.has_resumes:
        raise Invalid.field("resume", "Only a rollback of many runs has resumes to approve.")
    if job.status != Job.Status.AWAITING_APPROVAL:
        detail = f"This job is {job.status}, and awaits no approval."
        raise Refusal("job_closed", detail, stream=job.stream, subject=job.id)
    require_second_person(job, actor)
    job.status, job.approved_by, job.resumes_approved = Job.Status.QUEUED, actor, resume
    job.approved_at = job.touched_at = timezone.now()
    job.definition.note_approval()
    require_as_described(digest, lambda: job.definition.digest(actor))
    job.save()
    log_job(job, Event.JOB_APPROVED, actor=actor, resumes_approved=resume)
    send_job(job)
    return job


def require_as_described(digest: str, current: Callable[[], str]) -> None:
    """`digest` is that of the description which the person read, if they read one."""
    if digest and digest != current():
        detail = "What this would do has changed since you read it. Read it again, then repeat."
        raise Refusal("description_changed", detail)


def require_second_person(job: Job, person: Person) -> None:
    if barred_by_four_eyes(person, job.tenant, *job.definition.author_ids()):
        detail = "You asked for this job, so someone else must approve it."
        raise Forbidden("four_eyes", detail, stream=job.stream, subject=job.id)


@service
def cancel_job(job: Job, *, actor: Caller, reason: str = "") -> Job:
    """Decline a job, or end it early. What it has done stays done."""
    require(actor, job.definition.right_to_cancel(actor), job.tenant_id, stream=job.stream)
    job = lock_job(job)
    if detail := job.definition.why_not_cancellable:
        raise Refusal("not_cancellable", detail, stream=job.stream, subject=job.id)
    if job.ended_at:
        raise Refusal(
            "job_closed", f"This job is {job.status} already.", stream=job.stream, subject=job.id
        )
    end_job(job, Job.Status.CANCELLED, actor=actor, error=text.prose("reason", reason))
    return job


def lock_job(job: Job) -> Job:
    """Lock a job's run before the job, and any stream after it."""
    return Job.objects.select_for_update(no_key=True).get(id=job.id)


def end_job(job: Job, status: Job.Status, *, actor: Actor = SYSTEM, error: str = "") -> None:
    job.status, job.ended_at, job.error = status, timezone.now(), error
    if status == Job.Status.DONE:
        job.steps_done = job.steps
    elif status == Job.Status.CANCELLED and isinstance(actor, Person):
        job.cancelled_by = actor
    job.save()
    row = columns(job, "status", "ended_at", "cancelled_by_id", "item_outcomes_sha256")
    log_job(job, Event(f"job.{status}"), actor=actor, error=error, row=row)


def log_job(job: Job, event: Event, *, actor: Actor, **content: object) -> None:
    """Webhooks are told too, if they have a topic of the event's name."""
    content = {"job": job.get_kind_display(), **content}
    record(job.stream, event, actor=actor, subject=job.id, content=content)
    if event in Topic.values:
        announce_job(job, Topic(event))


def send_job(job: Job) -> None:
    """Tell a worker, once the transaction commits. If the broker is down, beat tells it later."""

    def publish() -> None:
        current_app.send_task(job.task, [str(job.id)])

    transaction.on_commit(publish, robust=True)


def send_stale_jobs() -> None:
    for job in _stale_jobs().order_by("created_at"):
        Job.objects.filter(id=job.id).update(touched_at=timezone.now())
        send_job(job)


def has_stale_jobs() -> bool:
    return _stale_jobs().exists()


def _stale_jobs() -> QuerySet[Job]:
    now = timezone.now()
    long_ago = now - timedelta(seconds=settings.JOB_STALE_AFTER_SECONDS)
    # A time in the future means that the clock was set back.
    return Job.objects.filter(status__in=Job.ACTIVE).exclude(touched_at__range=(long_ago, now))


def run_job(job_id: str) -> None:
    """Do a job unless it has ended."""
    active = Job.objects.filter(id=UUID(job_id), status__in=Job.ACTIVE)
    if not active.update(status=Job.Status.RUNNING, touched_at=timezone.now()):
        return
    job = Job.objects.get(id=job_id)
    try:
        job.definition.run()
    except OUTAGES:
        logger.warning("Job %s lost the database, and will be sent again", job.id)
    except Erased:
        logger.info("Job %s went with its run, which was erased", job.id)
    except Damaged as damage:
        _fail(job, f"Stored content is damaged: {damage}. Ask an operator to run verify_log.")
    except Exception:
        _fail(job, "Something went wrong in Waypost. The worker's log has the details.")
        raise


@service
def _fail(job: Job, error: str) -> None:
    job = lock_job(job)
    if job.is_active:
        end_job(job, Job.Status.FAILED, error=error)


@service
def view_job(job: Job, *, actor: Caller, in_full: bool = False, did: str = "") -> None:
    """Log the read, except for a poll: a read of an active job that is not `in_full`."""
    if in_full or not job.is_active:
        said = in_words(did, f"the job “{job.get_kind_display()}”")
        log_job(job, Event.JOB_READ, actor=actor, **said)
