"""Runs, checkpoints, notes and log entries as the API gives them."""

from datetime import datetime
from typing import Any, Literal, TypedDict
from uuid import UUID

from audit.models import Entry
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.tags import count_completed_steps, plan_steps
from checkpoints.content.parsing.values import dump
from checkpoints.models import Checkpoint, Note, Run
from checkpoints.runs.queries.states import readable_state
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.lookups import find_run
from checkpoints.visibility.masking import masked
from checkpoints.web.api.presenters import ProgressData, lens_for, present, url_of
from tenants.access import Caller, Right, may
from tenants.models import AgentKey


class SavedData(TypedDict):
    checkpoint_id: UUID
    run_id: UUID
    run: str
    user_id: str
    seq: int
    label: str | None
    created_at: datetime
    sha256: str | None
    size: int
    url: str
    tags: Any
    plan: Any
    restored_from: UUID | None
    superseded: bool
    run_damaged: bool


class CheckpointData(SavedData):
    state: Any


class ChangeData(TypedDict):
    op: Literal["add", "remove", "replace"]
    path: str
    before: Any
    after: Any


class DiffData(TypedDict):
    changes: list[ChangeData]
    total: int


class PlanData(TypedDict):
    plan: Any
    progress: ProgressData | None


class RunData(PlanData):
    run_id: UUID
    name: str
    user_id: str
    agent: str
    status: str
    ready: bool
    quiet: bool
    head_id: UUID | None
    error: str | None
    retries: int
    forked_from: UUID | None
    restricted: bool
    damaged: bool
    holds_card_data: bool
    customer: str | None
    case: str | None
    created_at: datetime
    last_call_at: datetime
    url: str


class EventData(TypedDict):
    seq: int
    event: str
    at: datetime
    actor: str
    actor_kind: str
    subject_id: UUID | None


class NoteData(TypedDict):
    note_id: UUID
    run_id: UUID
    checkpoint_id: UUID | None
    text: str
    by: str
    created_at: datetime


@present.register
def saved(checkpoint: Checkpoint, actor: Caller) -> SavedData:
    return _describe(checkpoint, actor, b"")[0]


def with_state(checkpoint: Checkpoint, actor: Caller) -> CheckpointData:
    derived = checkpoint.framework and not isinstance(actor, AgentKey)
    state = dump(readable_state(checkpoint)) if derived else read_state(checkpoint)
    described, lens = _describe(checkpoint, actor, state)
    return {**described, "state": lens.json(state)}


def _name_of(run: Run, lens: Lens) -> str:
    return lens.mask(run.name) if lens.masker else run.name_for_agent


def _describe(checkpoint: Checkpoint, actor: Caller, state: bytes) -> tuple[SavedData, Lens]:
    run, tags, plan = checkpoint.run, (checkpoint.tags or "{}").encode(), checkpoint.plan
    lens = lens_for(actor, run, state, tags, plan)
    sees_hash = isinstance(actor, AgentKey) or may(actor, Right.REVEAL, run.tenant_id)
    return {
        "checkpoint_id": checkpoint.id,
        "run_id": run.id,
        "run": _name_of(run, lens),
        "user_id": lens.mask(run.user_id),
        "seq": checkpoint.seq,
        "label": lens.mask(checkpoint.label) or None,
        "created_at": checkpoint.created_at,
        "sha256": checkpoint.sha256 if sees_hash else None,
        "size": checkpoint.size,
        "url": url_of(checkpoint),
        "tags": lens.json(tags),
        "plan": lens.json(plan),
        "restored_from": checkpoint.restored_from_id,
        "superseded": checkpoint.superseded_by_id is not None,
        "run_damaged": run.damaged_at is not None,
    }, lens


def plan_of(run: Run, actor: Caller) -> PlanData:
    locked_out = isinstance(actor, AgentKey) and run.status == Run.Status.STOPPED
    plan = b"" if locked_out else run.plan
    steps = plan_steps(plan)
    return {
        "plan": lens_for(actor, run, plan).json(plan),
        "progress": {"done": count_completed_steps(steps), "total": len(steps)} if steps else None,
    }


@present.register
def run_data(run: Run, actor: Caller) -> RunData:
    if not hasattr(run, "ready"):
        run = find_run(actor, run.id)
    lens = lens_for(actor, run)
    return {
        "run_id": run.id,
        "name": _name_of(run, lens),
        "user_id": lens.mask(run.user_id),
        "agent": run.agent.name,
        "status": run.shown_status,
        "ready": run.ready,
        "quiet": run.quiet,
        "head_id": run.head_id,
        **plan_of(run, actor),
        "error": lens.mask(run.error) or None,
        "retries": run.agent_retries,
        "forked_from": run.forked_from_id,
        "restricted": run.restricted,
        "damaged": run.damaged_at is not None,
        "holds_card_data": run.holds_card_data,
        "customer": lens.mask(run.customer) or None,
        "case": lens.mask(run.case) or None,
        "created_at": run.created_at,
        "last_call_at": run.last_call_at,
        "url": url_of(run),
    }


@present.register
def note_data(note: Note, actor: Caller) -> NoteData:
    return {
        "note_id": note.id,
        "run_id": note.run_id,
        "checkpoint_id": note.checkpoint_id,
        "text": masked(note.text),
        "by": note.person.username,
        "created_at": note.created_at,
    }


@present.register
def event_data(entry: Entry, actor: Caller) -> EventData:
    return {
        "seq": entry.seq,
        "event": entry.event,
        "at": entry.at,
        "actor": entry.actor_name,
        "actor_kind": entry.actor_kind,
        "subject_id": entry.subject_id,
    }
