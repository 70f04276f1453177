"""Reading is a right too, and goes on the record. Doors call these before they show anything."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Entry
from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Hold, Job, Note, Policy, Review, Run
from checkpoints.models.run import named, shared_runs
from checkpoints.queries.filters import filter_runs
from checkpoints.queries.finding import checkpoints_for, peers_checkpoints
from checkpoints.queries.policies import current_policy
from checkpoints.reading.masking import mask_text
from checkpoints.services.guards import refuse_if_stopped
from checkpoints.services.jobs import log_job
from checkpoints.services.reviews import log_action, log_review
from tenants import text
from tenants.access import Caller, Right, agent_suspended, require, require_somewhere, tenants_of
from tenants.models import AgentKey, Tenant

_POLLS_REMEMBERED = 20


@service
def view_run(run: Run, *, actor: Caller, right: Right = Right.READ) -> None:
    """An agent can see that its run is stopped. Whatever holds content uses `view_content`."""
    require(actor, right, run.tenant_id, stream=run.stream)
    record(run.stream, Event.RUN_READ, actor=actor, subject=run.id)


@service
def view_content(run: Run, *, actor: Caller, right: Right = Right.READ) -> None:
    """A run's plan or ledger."""
    require_readable(run, actor, right)
    view_run(run, actor=actor, right=right)


@service
def view_checkpoint(checkpoint: Checkpoint, *, actor: Caller) -> None:
    require_readable(checkpoint.run, actor)
    content = {"seq": checkpoint.seq}
    record(
        checkpoint.stream,
        Event.CHECKPOINT_READ,
        actor=actor,
        subject=checkpoint.id,
        content=content,
    )


@service
def view_comparison(base: Checkpoint, checkpoint: Checkpoint, *, actor: Caller) -> None:
    runs = {base.run.stream_id: base.run, checkpoint.run.stream_id: checkpoint.run}
    content = {"base": base.id, "base_seq": base.seq, "seq": checkpoint.seq}
    for _, run in sorted(runs.items()):
        require_readable(run, actor)
        event = Event.CHECKPOINTS_COMPARED
        record(run.stream, event, actor=actor, subject=checkpoint.id, content=content)


@service
def view_action(action: Action, *, actor: Caller) -> None:
    require_readable(action.run, actor)
    log_action(action, Event.ACTION_READ, actor=actor)


@service
def view_review(review: Review, *, actor: Caller) -> None:
    require(actor, Right.READ, review.run.tenant_id, stream=review.stream)
    is_poll = isinstance(actor, AgentKey) and review.status == Review.Status.PENDING
    if not is_poll:
        log_review(review, Event.REVIEW_READ, actor=actor)


@service
def view_job(job: Job, *, actor: Caller, in_full: bool = False) -> None:
    """Looking at a job that is under way is a poll, unless it is shown `in_full`."""
    if in_full or not job.is_active:
        log_job(job, Event.JOB_READ, actor=actor)


@service
def view_policy(tenant: Tenant, *, actor: Caller) -> Policy:
    require(actor, Right.READ_POLICY, tenant.id)
    record(actor.stream_in(tenant), Event.POLICY_READ, actor=actor)
    return current_policy(tenant)


@service
def reveal(run: Run, what: str, *, actor: Caller, subject: UUID, reason: str) -> Entry:
    """Let a person see `what`, such as "checkpoint 3", without masking."""
    require(actor, Right.REVEAL, run.tenant_id, stream=run.stream)
    content = {"what": what, "reason": text.prose("reason", reason, required=True)}
    return record(run.stream, Event.CONTENT_REVEALED, actor=actor, subject=subject, content=content)


@service
def log_listing(
    rows: Iterable[Run | Checkpoint | Action | Review | Job | Hold], what: str, *, actor: Caller
) -> None:
    """One entry in the reader's stream, with ids and never the text searched for."""
    ids: dict[UUID, list[UUID]] = {}
    for row in rows:
        tenant_id = row.tenant_id if isinstance(row, Run | Job | Hold) else row.run.tenant_id
        ids.setdefault(tenant_id, []).append(row.id)
    streams = [
        (actor.stream_in(tenant), ids[tenant.id]) for tenant in tenants_of(actor).filter(id__in=ids)
    ]
    if not streams and (own := actor.own_stream()):
        streams = [(own, [])]
    for stream, shown in sorted(streams, key=lambda pair: pair[0].id):
        record(stream, Event.LISTED, actor=actor, content={"what": what, "ids": shown})


def log_poll(rows: Sequence[Run | Review], what: str, *, actor: Caller) -> None:
    """A worker asks every few seconds, so a list is logged only if it shows something new.

    It is no service itself, since on SQLite each of those waits for the write lock.
    """
    unseen = {str(row.id) for row in rows}
    if unseen and isinstance(actor, AgentKey):
        for entry in actor.agent.stream.entries.order_by("-seq")[:_POLLS_REMEMBERED]:
            if (entry.event, entry.actor_id) == (Event.LISTED, actor.identity.id):
                unseen -= set(entry.content["ids"])
    if unseen:
        log_listing(rows, what, actor=actor)


def readable_checkpoints(
    actor: Caller,
    user_id: str | None,
    run: str | None,
    run_id: UUID | None,
    label: str | None,
    agent: str | None = None,
) -> QuerySet[Checkpoint]:
    """None means "any". An agent gets none of a stopped run's, and is told so if it names one."""
    require_somewhere(actor, Right.READ)
    runs: QuerySet[Run] = Run.objects.visible_to(actor)
    checkpoints = checkpoints_for(actor)
    # Only on request: a worker that looks for its own last step must never get a peer's.
    if isinstance(actor, AgentKey) and agent not in (None, actor.agent.name):
        runs, checkpoints = Run.objects.filter(shared_runs(actor)), peers_checkpoints(actor)
    runs = filter_runs(runs.filter(named(actor, run)), user_id=user_id, agent=agent)
    if run_id:
        runs = runs.filter(id=run_id)
    if isinstance(actor, AgentKey):
        if (run_id or (user_id and run)) and (asked_for := runs.first()):
            refuse_if_stopped(asked_for)
        runs = runs.exclude(status=Run.Status.STOPPED)
    checkpoints = checkpoints.filter(run__in=runs)
    if label is None:
        return checkpoints
    # An earlier version masked less. A person could guess a short secret by such a label.
    as_sent = [label.strip()] if isinstance(actor, AgentKey) else []
    return checkpoints.filter(label__in=[mask_text(label.strip()), *as_sent])


def log_repeat(
    row: Run | Checkpoint | Action | Review | Job | Note | Hold, *, actor: Caller
) -> None:
    """The answer shows the row as it is now, so a suspended agent may repeat only a result."""
    if isinstance(actor, AgentKey) and actor.agent.suspended_at and not isinstance(row, Action):
        raise agent_suspended(row.stream)
    record(row.stream, Event.REQUEST_REPEATED, actor=actor, subject=row.id)


def require_readable(run: Run, actor: Caller, right: Right = Right.READ) -> None:
    require(actor, right, run.tenant_id, stream=run.stream)
    if isinstance(actor, AgentKey):
        refuse_if_stopped(run)
