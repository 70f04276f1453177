"""Ask for a replay of a selection."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from audit.columns import columns
from audit.recording import open_stream, record
from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.jobs.services.jobs import start_job
from checkpoints.models import Action, Job, JobItem, Replay, Source
from checkpoints.models.run import RunQuerySet
from checkpoints.search.queries.selections import Match, Selection, nothing_selected, select
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Agent, Person, Tenant
from tenants.services.agents import create_key

MOST_ACTIONS = 5_000


@dataclass(frozen=True)
class StartedReplay:
    replay: Replay
    # The key itself, which is kept nowhere. None when the answer is given again.
    key: str | None


def select_actions(tenant: Tenant, actor: Caller, action_ids: Collection[UUID]) -> Selection:
    require_may_start(tenant, actor)
    _require_within_limit(len(action_ids), "action_ids")
    seen = Action.objects.visible_to(actor).filter(tenant=tenant, id__in=action_ids)
    runs = dict(seen.filter(run__origin=None).values_list("id", "run"))
    if unknown := [each for each in action_ids if each not in runs]:
        message = f"{unknown[0]} is no action that you may see here, or it is a fork’s."
        raise Invalid.field("action_ids", message)
    matches = (Match(runs[each], action_id=each) for each in action_ids)
    return select(tenant, actor, Source.IDS, matches, limit=MOST_ACTIONS, field="action_ids")


def agents_of(selection: Selection, actor: Caller) -> list[Agent]:
    return list(
        Agent.objects.filter(id__in=sources_of(selection, actor).values("agent")).order_by("name")
    )


def sources_of(selection: Selection, actor: Caller) -> RunQuerySet:
    """A fork decided nothing that people saw, so it is no source."""
    return selection.runs(actor).filter(origin=None, replay=None)


def actions_by_run(selection: Selection) -> dict[UUID, list[UUID]]:
    """The actions that were selected in each run. There are none if the whole run was."""
    whole = {match.run_id for match in selection.matches if not match.action_id}
    selected = defaultdict(list)
    for match in selection.matches:
        if match.action_id and match.run_id not in whole:
            selected[match.run_id].append(match.action_id)
    return selected


def require_may_start(tenant: Tenant, actor: Caller) -> None:
    """The key reads states unmasked, so making it is a reveal."""
    require(actor, Right.REPLAY, tenant.id)
    require(actor, Right.REVEAL, tenant.id)


@service
def request_replay(
    selection: Selection, *, actor: Caller, reason: str, step: str = "", every_turn: bool = False
) -> StartedReplay:
    """With `every_turn`, a whole run also gets a case for each turn that led to no action."""
    tenant = selection.tenant
    require_may_start(tenant, actor)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    request = {"step": text.label("step", step), "every_turn": every_turn}
    job = Job(tenant=tenant, kind=Job.Kind.REPLAY, asked_by=actor)
    items = _items(job, selection, actor, every_turn=every_turn)
    agent = _only_agent(items)
    job.steps, job.own_stream = len(items), open_stream(tenant.log_id, "job", id=job.id)
    job.reason, job.request = reason, json.dumps(request).encode()
    start_job(job, awaits_approval=False, items=items)
    secret = create_key(agent, actor=actor, lifetime=Replay.KEY_LIFETIME, replay_id=job.id)
    replay = Replay.objects.create(id=job.id, tenant=tenant, agent=agent, job=job, key_id=job.id)
    content = {"agent": agent.name, "row": columns(replay, "agent_id", "job_id", "key_id")}
    record(tenant.stream, Event.REPLAY_STARTED, actor=actor, subject=replay.id, content=content)
    return StartedReplay(replay, secret)


def _items(job: Job, selection: Selection, actor: Person, *, every_turn: bool) -> list[JobItem]:
    selected, sources = actions_by_run(selection), sources_of(selection, actor)
    _require_within_limit(len(selection.run_ids), "selection")
    whole = sources.exclude(id__in=list(selected))
    in_whole_runs = Action.objects.filter(run__in=whole).values_list("run", flat=True)
    acted = list(in_whole_runs[: MOST_ACTIONS + 1])
    _require_within_limit(len(acted) + sum(map(len, selected.values())), "selection")
    wanted = {*selected, *acted}
    return [
        JobItem(job=job, run=run, acknowledged=[str(each) for each in selected.get(run.id, ())])
        for run in sources.select_related("agent")
        if every_turn or run.id in wanted
    ]


def _only_agent(items: list[JobItem]) -> Agent:
    agents = {item.run.agent for item in items}
    if not agents:
        raise nothing_selected()
    if len(agents) > 1:
        names = ", ".join(sorted(agent.name for agent in agents))
        message = f"A replay is of one agent, and these are of several: {names}."
        raise Invalid.field("selection", message)
    return agents.pop()


def _require_within_limit(count: int, field: str) -> None:
    if count > MOST_ACTIONS:
        message = f"A replay takes up to {MOST_ACTIONS:,} actions, and as many runs. Select fewer."
        raise Invalid.field(field, message)
