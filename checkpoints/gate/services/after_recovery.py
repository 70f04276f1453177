"""After a recovery, end the leases and approvals that may have been used since the backup."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from audit.actors import RECOVERY, Actor
from audit.columns import columns, save_columns
from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services import reviews
from checkpoints.gate.services.routing import routes_as_logged
from checkpoints.jobs.services.jobs import end_job, lock_job
from checkpoints.models import Action, Job, Review, Run
from checkpoints.models.run import DEFAULT_RUN
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.webhook_events import announce_review
from tenants.models import Topic

_WHY = "Waypost was recovered from a backup, and the approval may have been used since"
REJECTION_LOST = "A reviewer rejected this. Their reason was lost in a recovery from a backup."
_DECIDED = (Event.REVIEW_APPROVED, Event.REVIEW_ANSWERED)


def unfinished_runs() -> Iterator[Run]:
    """A default run takes no actions, so it counts only if it has a lease or a review."""
    going_on = (Run.Status.RUNNING, Run.Status.STOPPED, Run.Status.FAILED)
    runs = Run.objects.filter(status__in=going_on).exclude(
        name=DEFAULT_RUN, lease=None, reviews__isnull=True
    )
    return (Run.objects.get(id=run_id) for run_id in list(runs.values_list("id", flat=True)))


@service
def mark_run_recovered(run: Run, *, backup_at: datetime, actor: Actor) -> int:
    """End the lease, and reopen the reviews of unused approvals. Returns how many."""
    run = lock_run(run)
    content = {"seq": run.head_seq, "backup_at": backup_at.isoformat()}
    record(run.stream, Event.RUN_RECOVERED, actor=actor, subject=run.id, content=content)
    run.end_lease()
    return reopen_unused_approvals(run, why=_WHY, actor=actor)


def reopen_unused_approvals(
    run: Run, *, why: str, actor: Actor, only: Callable[[Review], bool] = lambda review: True
) -> int:
    """Reopen the reviews of a locked run's approvals that were not picked up, and count them."""
    actions = run.reviews.filter(action__status=Action.Status.APPROVED).order_by("closed_at")
    resumes = list(filter(only, _unused_resumes(run)))
    reopened = [*filter(only, actions), *resumes]
    # The approval being reopened had ended a stop, so the run is stopped again.
    if resumes and run.resume_required:
        run.stop()
    for review in reopened:
        reopen(review, why, actor)
    return len(reopened)


def _unused_resumes(run: Run) -> list[Review]:
    """There may be several, since the branches of a graph each ask their own question."""
    if run.status != Run.Status.RUNNING:
        return []
    entries = run.stream.entries
    turns = entries.filter(event__in=(Event.RUN_RESUMED, Event.RUN_STOPPED))
    last_turn = turns.aggregate(last=Max("seq", default=0))["last"]
    decided = entries.filter(event__in=_DECIDED, seq__gt=last_turn).values("subject_id")
    approved = run.reviews.filter(kind=Review.Kind.RESUME, status=Review.Status.APPROVED)
    return list(approved.filter(id__in=decided).order_by("closed_at"))


def reopen(review: Review, why: str, actor: Actor) -> None:
    """Make a review pending again. Edits stay, and earlier decisions stay but no longer count."""
    review.status, review.closed_at, review.closed_at_seq = Review.Status.PENDING, None, None
    review.due_at = timezone.now() + timedelta(minutes=DEFAULT_DEADLINE_MINUTES)
    review.escalated_at, review.mail_due = None, True
    reviews.renew_digest(review)
    review.save()
    review.routes.update(met=False)
    if action := review.action:
        save_columns(action, status=Action.Status.WAITING, approved_at=None)
    row, run_status = columns(review, "due_at"), review.run.status
    row["routes"] = routes_as_logged(review)
    reviews.log_review(
        review, Event.REVIEW_REOPENED, actor=actor, why=why, row=row, run_status=run_status
    )
    announce_review(review, Topic.REVIEW_ASKED)


def lift_stop(run: Run, *, actor: Actor) -> None:
    """Lift the locked run's stop, which a person had lifted after the backup."""
    reviews.void_open_reviews(run, actor=actor, why="a person had let the run go on")
    record(run.stream, Event.STOP_LIFTED, actor=actor, subject=run.id)
    run.lift_stop()
    run.wake(only_if=bool(run.head_id))


def reject_again(review: Review) -> None:
    """Reject an action of a locked run, which a person had rejected after the backup."""
    reviews.close_review(review, Review.Status.REJECTED)
    reviews.log_review(review, Event.REJECTED_AGAIN, actor=RECOVERY, reason=REJECTION_LOST)


@service
def cancel_approved_jobs(*, actor: Actor) -> int:
    """Cancel approved jobs but bulk stops: a lost cancellation or hold may have barred them."""
    approved = Job.objects.filter(status__in=Job.ACTIVE, approved_by__isnull=False)
    jobs = [job for job in approved if not job.definition.is_safe_to_finish]
    for job in jobs:
        error = "Waypost was recovered from a backup. Ask again if this is still wanted."
        end_job(lock_job(job), Job.Status.CANCELLED, actor=actor, error=error)
    return len(jobs)
