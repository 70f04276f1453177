"""Hand a run to a worker: from its head, or from an earlier checkpoint."""

import uuid
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.large_requests import expect_bytes
from audit.recording import record
from audit.refusals import NotFound, Refusal
from audit.statements import prepared, updating, write
from audit.transactions import service
from checkpoints.control.services.rollback import picked_up_since
from checkpoints.events import Event
from checkpoints.gate.services.replay_cases import start_try
from checkpoints.gate.services.reviews import NEW_MESSAGE, void_open_reviews
from checkpoints.models import Checkpoint, Review, Run
from checkpoints.models.run import DEFAULT_RUN, is_quiet, is_ready
from checkpoints.runs.services import guards, json_limits
from checkpoints.runs.services.locks import lock_run_by_name, lock_run_for, refuse_if_replayed
from checkpoints.runs.services.saving import append_checkpoint, append_checkpoint_copy
from checkpoints.runs.services.starting import lock_or_start_run
from tenants import text
from tenants.access import Caller, Right, require, require_agent


@dataclass(frozen=True)
class Resumption:
    """`lease` is None for a run that has ended, and while it is `waiting` for a resume review."""

    run: Run
    head: Checkpoint | None = None
    lease: uuid.UUID | None = None
    waiting: bool = False


@service
def resume_run(
    *,
    actor: Caller,
    user_id: str,
    run: str = DEFAULT_RUN,
    input: bytes | None = None,  # noqa: A002 - the API's name
    tags: bytes = b"{}",
    label: str = "Input received",
    if_ready: bool = False,
    if_quiet: bool = False,
    new_message: bool = False,
) -> Resumption:
    """Start or resume a run. `new_message` voids its pending reviews and unused approvals."""
    key = require_agent(actor, Right.RESUME)
    label, checked_tags = text.label("label", label), json_limits.tags(tags)
    if if_ready or if_quiet:
        wanted = (is_ready() if if_ready else Q()) | (is_quiet() if if_quiet else Q())
        locked = lock_run_by_name(key, user_id, run, with_stream=True)
        if locked is None or not Run.objects.filter(wanted, id=locked.id).exists():
            detail = "This run is not waiting for a worker. Another one may have taken it."
            raise Refusal("not_ready", detail, stream=locked.stream if locked else None)
    else:
        locked = lock_or_start_run(key, user_id, run, with_stream=input is None)
    pending = _pending_reviews(locked.id)
    if _has_resume_review(pending):
        return Resumption(locked, waiting=True)
    # A run that starts as stopped keeps its input, for the worker that takes it after a resume.
    if not locked.just_started:
        guards.refuse_if_stopped(locked)
    if input is not None and not locked.head_id and not locked.has_ended:
        require(key, Right.SAVE, locked.tenant_id, stream=locked.stream)
        state = json_limits.state("input", input)
        kind = Checkpoint.Kind.INPUT
        append_checkpoint(locked, state, actor=actor, kind=kind, label=label, tags=checked_tags)
        write(updating(locked, expects_finish=run != DEFAULT_RUN))
    guards.refuse_if_stopped(locked)
    if new_message:
        void_open_reviews(locked, actor=actor, why=NEW_MESSAGE)
    if locked.replay_id and not locked.has_ended:
        start_try(locked, actor=actor)
    return _hand_over(locked, actor, pending, new_message=new_message)


@service
def restore_checkpoint(checkpoint: Checkpoint, *, actor: Caller, user_id: str) -> Resumption:
    if checkpoint.run.user_id != user_id:
        raise NotFound("checkpoint")
    run = lock_run_for(checkpoint.run, actor, Right.RESUME)
    refuse_if_replayed(run)
    pending = _pending_reviews(run.id)
    if _has_resume_review(pending):
        return Resumption(run, waiting=True)
    guards.refuse_if_stopped(run)
    checkpoint = run.checkpoints.get(id=checkpoint.id)
    guards.refuse_if_superseded(checkpoint)
    guards.require_root_graph(checkpoint)
    expect_bytes(checkpoint.size, before_any_commit=True)
    head = _head_of(run)
    is_other_state = head is None or head.sha256 != checkpoint.sha256
    if is_other_state:
        guards.require_running(run)
        void_open_reviews(run, actor=actor, why="the agent went back to an earlier state")
    # An equal state is still a step back if an action was released after this checkpoint.
    if is_other_state or (not run.has_ended and picked_up_since(checkpoint).exists()):
        label = f"State of checkpoint {checkpoint.seq} restored by the agent"
        append_checkpoint_copy(
            run, checkpoint, actor=actor, kind=Checkpoint.Kind.RESTORED, label=label
        )
    return _hand_over(run, actor, pending)


@service
def repeat_resumption(run: Run, *, actor: Caller, seq: int, lease: str | None) -> Resumption:
    """Answer a repeated request. A new lease here would take the run from a later worker."""
    run = lock_run_for(run, actor, Right.RESUME)
    guards.refuse_if_stopped(run)
    if lease:
        guards.require_current_lease(run, lease)
    head = run.checkpoints.filter(seq__lte=seq, namespace="", hidden_by=None).order_by("-seq")
    return Resumption(run, head.first(), run.lease if lease else None)


def awaits_resume_review(run: Run) -> bool:
    return _has_resume_review(_pending_reviews(run.id))


def _has_resume_review(reviews: list[Review]) -> bool:
    return any(review.kind == Review.Kind.RESUME for review in reviews)


@prepared
def _pending_reviews(run_id: uuid.UUID) -> QuerySet[Review]:
    return Review.objects.pending().filter(run_id=run_id).only("kind")


@prepared
def _checkpoint(checkpoint_id: uuid.UUID) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(id=checkpoint_id)


def _head_of(run: Run) -> Checkpoint | None:
    """The run's head. None if it has none, or if the framework has deleted it."""
    if run.head_id is None:
        return None
    [head] = _checkpoint(run.head_id)
    expect_bytes(head.size, before_any_commit=True)
    head.run, run.head = run, head
    return head if head.hidden_by is None else None


def _hand_over(
    run: Run, actor: Caller, pending: list[Review], *, new_message: bool = False
) -> Resumption:
    """`pending` is from the start of the call, which may have voided reviews but opens none."""
    head = _head_of(run)
    if run.has_ended:
        ended = {"did": "asked to resume the run, and got the state that it ended in"}
        record(run.stream, Event.PART_READ, actor=actor, subject=run.id, content=ended)
        return Resumption(run, head)
    now, is_waiting = timezone.now(), bool(pending and _pending_reviews(run.id))
    content = {
        "seq": run.head_seq,
        # The previous worker held a lease, and neither finished nor had anything to wait for.
        # Frameworks are left out, since their threads always look like that between messages.
        "interrupted": run.lease is not None
        and not (run.head and run.head.framework)
        and not new_message
        and not run.woken
        and not is_waiting,
        "silent_seconds": round((now - run.last_call_at).total_seconds()),
    }
    record(
        run.stream,
        Event.RUN_RESUMED,
        actor=actor,
        subject=run.id,
        content=content,
        along=lambda entry: [run.handing_over(now)],
    )
    # A run that was just taken is neither ready nor quiet, so the answer needs no query for that.
    run.waiting, run.ready, run.quiet = is_waiting, False, False
    return Resumption(run, head, run.lease)
