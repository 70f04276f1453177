"""Find one thing by its id, among what the actor may see."""

from typing import TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet

from audit.large_requests import expect_bytes
from audit.refusals import Erased, NotFound
from checkpoints.models import Action, Checkpoint, ErasedId, Hold, Job, Note, Review, Run
from checkpoints.models.run import permitted_runs, shared_runs
from tenants.access import Caller, Right, may
from tenants.models import AgentKey

Row = TypeVar("Row", bound=Model)

_RUN = ("run__agent", "run__stream", "run__tenant")


def _for_masking(actor: Caller, through: str = "run__") -> list[str]:
    """A fork is masked with its origin's secrets too. Nothing is masked for an agent."""
    return [] if isinstance(actor, AgentKey) else [f"{through}origin__stream"]


def runs_for(actor: Caller, *, with_replays: bool = False) -> QuerySet[Run]:
    runs = Run.objects.visible_to(actor, with_replays=with_replays).with_status_flags()
    return runs.select_related("agent", "stream", "tenant", *_for_masking(actor, ""))


def checkpoints_for(actor: Caller, *, with_replays: bool = False) -> QuerySet[Checkpoint]:
    checkpoints = Checkpoint.objects.visible_to(actor, with_replays=with_replays)
    return checkpoints.select_related(*_RUN, *_for_masking(actor))


def peers_checkpoints(key: AgentKey) -> QuerySet[Checkpoint]:
    shared = Run.objects.filter(shared_runs(key))
    return Checkpoint.objects.filter(run__in=shared, hidden_by=None).select_related(*_RUN)


def actions_for(actor: Caller, *, with_replays: bool = False) -> QuerySet[Action]:
    actions = Action.objects.visible_to(actor, with_replays=with_replays)
    return actions.select_related(*_RUN, "review", "reported_by")


def reviews_for(actor: Caller, *, with_replays: bool = False) -> QuerySet[Review]:
    reviews = Review.objects.visible_to(actor, with_replays=with_replays)
    reviews = reviews.prefetch_related("decisions__person", "routes")
    reviews = reviews.select_related(*_RUN, *_for_masking(actor))
    return reviews.select_related("action__run__stream", "asked_by", "assignee")


def jobs_for(actor: Caller) -> QuerySet[Job]:
    jobs = Job.objects.visible_to(actor).with_hidden_runs(actor)
    streams = ("tenant__stream", "run__stream", "own_stream")
    return jobs.select_related(*streams, "asked_by", "approved_by")


def holds_for(actor: Caller) -> QuerySet[Hold]:
    holds = Hold.objects.visible_to(actor)
    return holds.select_related("tenant", "run", "stream", "placed_by", "released_by")


def find_run(actor: Caller, run_id: UUID) -> Run:
    return _one(actor, runs_for(actor, with_replays=True), run_id)


def find_run_for_its_log(actor: Caller, run_id: UUID) -> Run:
    """Also finds an erased run, whose entries remain, for those who could read them before."""
    erased = Run.objects.filter(permitted_runs(actor), id=run_id, status=Run.Status.ERASED)
    run = erased.select_related("agent", "stream", "tenant").first()
    return run if run and may(actor, Right.READ_LOG, run.tenant_id) else find_run(actor, run_id)


def find_checkpoint(actor: Caller, checkpoint_id: UUID) -> Checkpoint:
    return _one(actor, checkpoints_for(actor, with_replays=True), checkpoint_id)


def find_checkpoint_to_read(actor: Caller, checkpoint_id: UUID) -> Checkpoint:
    """Also finds a network peer's checkpoint, so never use it to restore, fork or change one."""
    try:
        checkpoint = find_checkpoint(actor, checkpoint_id)
    except NotFound:
        if not isinstance(actor, AgentKey):
            raise
        if (of_peer := peers_checkpoints(actor).filter(id=checkpoint_id).first()) is None:
            raise
        checkpoint = of_peer
    expect_bytes(checkpoint.size)
    return checkpoint


def find_action(actor: Caller, action_id: UUID) -> Action:
    return _one(actor, actions_for(actor, with_replays=True), action_id)


def find_review(actor: Caller, review_id: UUID) -> Review:
    return _one(actor, reviews_for(actor, with_replays=True), review_id)


def find_job(actor: Caller, job_id: UUID) -> Job:
    return _one(actor, jobs_for(actor), job_id)


def find_note(actor: Caller, note_id: UUID) -> Note:
    runs = Run.objects.visible_to(actor, with_replays=True)
    return _one(actor, Note.objects.filter(run__in=runs), note_id)


def find_hold(actor: Caller, hold_id: UUID) -> Hold:
    return _one(actor, holds_for(actor), hold_id)


def _one(actor: Caller, rows: QuerySet[Row], row_id: UUID) -> Row:
    for row in rows.filter(pk=row_id):
        return row
    kind = ErasedId.KINDS[rows.model]
    if not _was_erased(actor, kind, row_id):
        raise NotFound(kind)
    run = Run.objects.get(erased_ids=row_id)
    erased = Erased(logged_as=NotFound(kind) if run.restricted else None)
    if may(actor, Right.READ_LOG, run.tenant_id):
        erased.onward = "See the run’s log", run.log_url
    raise erased


def _was_erased(actor: Caller, kind: str, row_id: UUID) -> bool:
    """Whether the row was erased, and the actor could have seen it before."""
    erased = ErasedId.objects.filter(id=row_id, kind=kind)
    if isinstance(actor, AgentKey):
        if kind in ("job", "hold"):
            return False
        if actor.user_id:
            pinned = erased.values_list("run__tombstone__pinned_keys", flat=True)
            return any(str(actor.id) in keys for keys in pinned)
    return erased.filter(permitted_runs(actor, "run__")).exists()
