"""Lock runs. Every change to a run, its actions or its reviews starts with one of these."""

from uuid import UUID

from django.db.models import QuerySet

from audit.recording import note_locked
from audit.refusals import Erased, Forbidden, NotFound, Refusal
from audit.statements import prepared
from checkpoints.models import Run
from checkpoints.models.run import namesake_id, runs_named
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import AgentKey

# A replay's fork changes only as its case is run, so that its verdict is the candidate's alone.
_NOT_IN_A_REPLAY = (Right.FORK, Right.STOP, Right.RETRY, Right.DECIDE, Right.ASK)


def _locking() -> QuerySet[Run]:
    runs = Run.objects.select_related("agent", "stream", "tenant")
    return runs.select_for_update(of=["self"], no_key=True)


@prepared
def _locked(run_id: UUID) -> QuerySet[Run]:
    return _locking().filter(id=run_id)


@prepared
def _locked_by_name(agent_id: UUID, user_id: str, name: str) -> QuerySet[Run]:
    """Does not join the agent or the tenant, which the caller already has."""
    runs = _locking().select_related(None).select_related("stream")
    return runs.filter(agent_id=agent_id, user_id=user_id, name=name, namesake=0)


@prepared
def _locked_with_stream(agent_id: UUID, user_id: str, name: str) -> QuerySet[Run]:
    runs = Run.objects.filter(agent_id=agent_id, user_id=user_id, name=name, namesake=0)
    return runs.select_related("stream__log").select_for_update(of=["self", "stream"], no_key=True)


def lock_run(run: Run) -> Run:
    """Lock the run's row and return a fresh instance. Raises `Erased` for an erased run."""
    run = lock_run_even_if_erased(run)
    if run.status == Run.Status.ERASED:
        raise Erased()
    return run


def lock_run_even_if_erased(run: Run) -> Run:
    [run] = _locked(run.id)
    return run


def lock_runs(runs: QuerySet[Run]) -> list[Run]:
    return list(_locking().filter(id__in=runs).order_by("id"))


def lock_run_family(run: Run) -> list[Run]:
    """A run and its forks. The second query finds any that was made while the first waited."""
    locked: list[Run] = []
    while len(family := lock_runs(run.family())) > len(locked):
        locked = family
    return locked


def lock_run_for(run: Run, actor: Caller, right: Right) -> Run:
    require(actor, right, run.tenant_id, stream=run.stream)
    if right in _NOT_IN_A_REPLAY:
        refuse_if_replayed(run)
    return lock_run(run)


def refuse_if_replayed(run: Run) -> None:
    if run.replay_id:
        detail = "This run is a case of a replay. Cancel the replay, or start another."
        raise Refusal("replay_fork", detail, stream=run.stream)


def lock_run_by_name(
    key: AgentKey, user_id: str, name: str, *, with_stream: bool = False
) -> Run | None:
    """`with_stream` locks the run's stream too, which spares its next entry a round trip.

    Readers of the run then wait, so ask for it only if that entry follows soon, and if no totals
    are locked afterwards.
    """
    text.reference("user_id", user_id)
    text.reference("run", name)
    if key.user_id and key.user_id != user_id:
        raise Forbidden("forbidden", "This key is pinned to another user_id.")
    find = _locked_with_stream if with_stream else _locked_by_name
    for run in find(key.agent_id, user_id, name):
        if run.replay_id != key.replay_id:
            raise NotFound("run")
        run.agent, run.tenant = key.agent, key.agent.tenant
        if with_stream:
            note_locked(run.stream)
        return run
    # A replay's key starts no run, so a name that is free looks like one that is taken.
    if key.replay_id:
        raise NotFound("run")
    if namesake_id(name):
        return _locking().filter(runs_named(key, name), agent=key.agent_id, user_id=user_id).first()
    return None
