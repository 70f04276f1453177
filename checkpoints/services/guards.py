"""Lock a run, and refuse what its status or its lease does not allow."""

from collections.abc import Collection
from uuid import UUID, uuid4

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from guardian.shortcuts import assign_perm

from audit.actors import Actor
from audit.columns import columns
from audit.recording import open_stream, record
from audit.refusals import Erased, Forbidden, Invalid, Refusal
from audit.statements import prepared
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Run
from checkpoints.models.run import DEFAULT_RUN, SEE_RESTRICTED, named, namesake_id
from checkpoints.queries.gap import lost_run_id
from checkpoints.queries.masking import secrets_of
from checkpoints.reading.masking import find_secrets
from checkpoints.services.announcing import fall_silent_on
from checkpoints.services.indexing import index_references
from checkpoints.services.learning import learn
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Agent, AgentKey, Person

# By name, since `checkpoints` does not import `records`.
_REPLAY_FOR_RUN = "records.journal.replay.replay_for_run"


def _locking() -> QuerySet[Run]:
    runs = Run.objects.select_related("agent", "stream", "tenant")
    return runs.select_for_update(of=["self"], no_key=True)


@prepared
def _locked(run_id: UUID) -> QuerySet[Run]:
    return _locking().filter(id=run_id)


@prepared
def _locked_by_name(agent_id: UUID, user_id: str, name: str) -> QuerySet[Run]:
    """The caller has the agent and the tenant already."""
    runs = _locking().select_related(None).select_related("stream")
    return runs.filter(agent_id=agent_id, user_id=user_id, name=name, namesake=0)


def lock(run: Run) -> Run:
    """The run as it is now. Every change to a run, its actions or its reviews starts here."""
    run = lock_even_if_erased(run)
    if run.status == Run.Status.ERASED:
        raise Erased()
    return run


def lock_even_if_erased(run: Run) -> Run:
    [run] = _locked(run.id)
    return run


def lock_all(runs: QuerySet[Run]) -> list[Run]:
    return list(_locking().filter(id__in=runs).order_by("id"))


def lock_family(run: Run) -> list[Run]:
    """A run and its forks. The second query finds any that was made while the first waited."""
    locked: list[Run] = []
    while len(family := lock_all(run.family())) > len(locked):
        locked = family
    return locked


def lock_for(run: Run, actor: Caller, right: Right) -> Run:
    require(actor, right, run.tenant_id, stream=run.stream)
    return lock(run)


def lock_named(key: AgentKey, user_id: str, name: str) -> Run | None:
    text.reference("user_id", user_id)
    text.reference("run", name)
    if key.user_id and key.user_id != user_id:
        raise Forbidden("forbidden", "This key is pinned to another user_id.")
    for run in _locked_by_name(key.agent_id, user_id, name):
        run.agent, run.tenant = key.agent, key.agent.tenant
        return run
    if namesake_id(name):
        return _locking().filter(named(key, name), agent=key.agent_id, user_id=user_id).first()
    return None


def lock_or_start(key: AgentKey, user_id: str, name: str) -> Run:
    return (
        lock_named(key, user_id, name)
        or start(key.agent, user_id, name, actor=key)
        or _locking().get(agent=key.agent, user_id=user_id, name=name, namesake=0)
    )


def start(agent: Agent, user_id: str, name: str, *, actor: Caller, **fields: object) -> Run | None:
    """None if the name is taken, perhaps by a call that is racing this one."""
    lost_id = None if fields.get("forked_from") else lost_run_id(agent, user_id, name)
    try:
        with transaction.atomic():
            stream = open_stream(agent.tenant.log_id, "run", id=lost_id or uuid4())
            # The log can then name a run whose rows were all removed.
            run = Run.objects.create(
                id=stream.id,
                tenant=agent.tenant,
                agent=agent,
                user_id=user_id,
                name=name,
                stream=stream,
                **fields,
            )
    except IntegrityError:
        return None
    content: dict[str, object] = {"agent": agent.name, "user_id": user_id, "run": name}
    bound = ["tenant_id", "agent_id", "forked_from_id", "origin_id", "created_at"]
    content["row"] = columns(run, *bound, *(["namesake"] if run.namesake else []))
    if run.forked_from:
        content["inherits"] = columns(run.forked_from.run, "customer", "case")
    record(stream, Event.RUN_STARTED, actor=actor, subject=run.id, content=content)
    learn(run, find_secrets(user_id, name) | secrets_of(run.forked_from))
    index_references(run, user_id, name)
    if run.forked_from:
        people = Person.objects.filter(rungrant__content_object=run.forked_from.run)
    else:
        people = agent.restricts_to.all()
    # A run that should be restricted is so even if nobody is left to see it.
    if people or (run.forked_from.run.restricted if run.forked_from else agent.restricts_runs):
        admit(run, people, actor=actor)
    if lost_id:
        import_string(_REPLAY_FOR_RUN)(run)
    run.just_started = True
    return run


def admit(run: Run, people: Collection[Person], *, actor: Actor) -> None:
    """Restrict a locked run, if it is not yet, and let these people see it."""
    event = Event.ACCESS_GRANTED if run.restricted else Event.RUN_RESTRICTED
    run.change(restricted=True)
    fall_silent_on(run)
    for person in people:
        assign_perm(SEE_RESTRICTED, person, run)
    content = {
        "people": sorted(person.username for person in people),
        "person_ids": [person.id for person in people],
    }
    record(run.stream, event, actor=actor, subject=run.id, content=content)


def refuse_if_stopped(run: Run) -> None:
    if run.status == Run.Status.STOPPED:
        detail = "A person stopped this run. It goes on once a reviewer approves a resume."
        # A run that a recovery lost may start as stopped. It must stay, for a person to resume.
        raise Refusal("run_stopped", detail, stream=run.stream, keep_changes=run.just_started)


def require_running(run: Run) -> None:
    refuse_if_stopped(run)
    if run.has_ended:
        advice = "Retry it" if run.status == Run.Status.FAILED else "Fork it"
        detail = f"This run has {run.status}. {advice}, or use another run name."
        raise Refusal("run_finished", detail, stream=run.stream)


def require_driving(run: Run, lease: str | None) -> None:
    """The run is running, and the caller is not a worker that it has left behind."""
    require_running(run)
    if lease is not None and (run.lease is None or lease != str(run.lease)):
        detail = "This lease has ended. Stop working on the run, or resume it to get a new lease."
        raise Refusal("lease_lost", detail, stream=run.stream)
    if run.resume_required:
        detail = "This run was stopped and may have been rolled back. Resume it to get its state."
        raise Refusal("resume_required", detail, stream=run.stream)


def require_name(run: Run) -> None:
    if run.name == DEFAULT_RUN:
        detail = "The default run never finishes and takes no actions. Give the run a name."
        raise Refusal("name_required", detail, stream=run.stream)


def require_root(checkpoint: Checkpoint) -> None:
    """A subgraph cannot run without the graph around it."""
    if checkpoint.namespace:
        around = checkpoint.run.checkpoints.filter(namespace="", seq__lt=checkpoint.seq)
        before = around.order_by("-seq").first()
        advice = f", such as checkpoint {before.seq}" if before else ""
        message = f"This step is inside a subgraph. Choose one of the main graph{advice}."
        raise Invalid.field("checkpoint_id", message)


def refuse_if_superseded(checkpoint: Checkpoint) -> None:
    if rollback := checkpoint.superseded_by:
        raise Refusal(
            "rolled_back",
            "A person rolled the run back past this checkpoint. Resume from the head.",
            stream=checkpoint.run.stream,
            head_id=str(checkpoint.run.head_id),
            reason=rollback.reason,
        )
