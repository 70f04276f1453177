"""A person's rollback: a stop, a job that appends the target's state, and a resume review."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.columns import columns
from audit.recording import record
from audit.refusals import Refusal, find_one
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.reviews import open_review
from checkpoints.gate.services.stops import stop_locked_run
from checkpoints.jobs.services.jobs import end_job, lock_job, start_job
from checkpoints.models import Action, Checkpoint, Job, Review, Rollback, Run
from checkpoints.runs.services.guards import require_root_graph
from checkpoints.runs.services.locks import lock_run, lock_run_for
from checkpoints.runs.services.saving import append_checkpoint_copy
from checkpoints.runs.services.webhook_events import announce_run
from checkpoints.visibility.masking import masked
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person, Topic


@service
def request_rollback(
    run: Run, *, actor: Caller, checkpoint_id: UUID, reason: str, acknowledge: Collection[UUID] = ()
) -> Job:
    run = lock_run_for(run, actor, Right.STOP)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    target = find_one(run.checkpoints.filter(id=checkpoint_id), "checkpoint in this run")
    require_root_graph(target)
    if missing := [action for action in picked_up_since(target) if action.id not in acknowledge]:
        raise Refusal(
            "actions_not_acknowledged",
            "A rollback restores the agent's memory, not the world. "
            "Acknowledge each action that stays done.",
            stream=run.stream,
            actions=[
                {
                    "action_id": str(action.id),
                    "key": masked(action.key),
                    "name": masked(action.name),
                    "status": action.shown_status,
                }
                for action in missing
            ],
        )
    for earlier in run.rollbacks.unfinished():
        end_job(lock_job(earlier.job), Job.Status.CANCELLED, actor=actor)
    job = Job(tenant=run.tenant, run=run, kind=Job.Kind.ROLLBACK, asked_by=actor)
    job.reason = reason
    begin_rollback(target, start_job(job, awaits_approval=False))
    return job


def picked_up_since(target: Checkpoint) -> QuerySet[Action]:
    """The actions that a rollback to `target` will not undo."""
    return target.run.actions.brief().filter(released_at_seq__gte=target.seq).order_by("position")


def begin_rollback(target: Checkpoint, job: Job) -> Rollback:
    """Stop the target's locked run, and ask for the review that can end that stop."""
    run, person, reason = target.run, job.asked_by, job.reason
    stop_locked_run(run, actor=person, reason=reason, for_rollback=True)
    rollback = Rollback(run=run, job=job, asked_by=person, target=target)
    rollback.reason = reason
    rollback.save(force_insert=True)
    acknowledged = list(picked_up_since(target).values_list("id", flat=True))
    content = {"seq": target.seq, "reason": reason, "job": job.id, "acknowledged": acknowledged}
    content["row"] = columns(rollback, "target_id", "created_at")
    record(run.stream, Event.ROLLBACK_ASKED, actor=person, subject=rollback.id, content=content)
    review = Review(run=run, kind=Review.Kind.RESUME, rollback=rollback)
    review.summary = f"Resume after the rollback to checkpoint {target.seq}"
    open_review(review, actor=person)
    return rollback


@service
def do_rollback_job(job: Job) -> None:
    assert job.run is not None
    run = lock_run(job.run)
    job = lock_job(job)
    if job.is_active:
        complete_rollback(run.rollbacks.get(job=job))
        end_job(job, Job.Status.DONE)


def complete_rollback(rollback: Rollback) -> None:
    """Append the target's state to the locked run. The steps in between stay, superseded."""
    run = rollback.run
    target = run.checkpoints.get(id=rollback.target_id)
    run.checkpoints.filter(seq__gt=target.seq, superseded_by=None).update(superseded_by=rollback)
    rejections_and_answers = Q(kind=Review.Kind.ACTION, status=Review.Status.REJECTED) | Q(
        kind=Review.Kind.RESUME, status=Review.Status.APPROVED, asked_by=None
    )
    run.reviews.filter(rejections_and_answers, closed_at_seq__gte=target.seq).update(lifted=True)
    rollback.result = append_checkpoint_copy(
        run,
        target,
        actor=rollback.asked_by,
        kind=Checkpoint.Kind.ROLLED_BACK,
        label=f"State of checkpoint {target.seq} restored",
    )
    rollback.save(update_fields=["result"])
    announce_run(
        run, Topic.RUN_ROLLED_BACK, job_id=rollback.job_id, checkpoint_id=rollback.result_id
    )
