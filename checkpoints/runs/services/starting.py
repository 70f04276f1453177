"""Start a run."""

from uuid import uuid4

from django.db import IntegrityError, transaction
from django.utils.module_loading import import_string

from audit.columns import columns
from audit.recording import open_stream, record
from checkpoints.content.masking.secret_search import find_secrets
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.runs.queries.lost_runs import lost_run_id
from checkpoints.runs.services.locks import _locking, lock_run_by_name
from checkpoints.runs.services.references import index_references
from checkpoints.runs.services.restrictions import restrict_and_grant
from checkpoints.runs.services.secrets import remember_secrets
from checkpoints.visibility.masking import secrets_of
from tenants.access import Caller
from tenants.models import Agent, AgentKey, Person

# By name, since `checkpoints` does not import `records`.
_REPLAY_FOR_RUN = "records.journal.replay.replay_for_run"


def lock_or_start_run(key: AgentKey, user_id: str, name: str, *, with_stream: bool = False) -> Run:
    return (
        lock_run_by_name(key, user_id, name, with_stream=with_stream)
        or start_run(key.agent, user_id, name, actor=key)
        or _locking().get(agent=key.agent, user_id=user_id, name=name, namesake=0)
    )


def start_run(
    agent: Agent, user_id: str, name: str, *, actor: Caller, **fields: object
) -> Run | None:
    """None if the name is taken, perhaps by a call that is racing this one."""
    lost_id = None if fields.get("forked_from") else lost_run_id(agent, user_id, name)
    try:
        with transaction.atomic():
            stream = open_stream(agent.tenant.log_id, "run", id=lost_id or uuid4())
            # The run shares its stream's id, so the log can name it even after its rows are gone.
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
    bound += [name for name in ("namesake", "replay_id") if getattr(run, name)]
    content["row"] = columns(run, *bound)
    if run.forked_from:
        content["inherits"] = run.forked_from.run.filings()
    record(stream, Event.RUN_STARTED, actor=actor, subject=run.id, content=content)
    remember_secrets(run, find_secrets(user_id, name) | secrets_of(run.forked_from))
    index_references(run, user_id, name)
    if run.forked_from:
        people = Person.objects.filter(rungrant__content_object=run.forked_from.run)
    else:
        people = agent.restricts_to.all()
    # The run is restricted even if nobody is left who could be granted access.
    if people or (run.forked_from.run.restricted if run.forked_from else agent.restricts_runs):
        restrict_and_grant(run, people, actor=actor)
    if lost_id:
        import_string(_REPLAY_FOR_RUN)(run)
    run.just_started = True
    return run
