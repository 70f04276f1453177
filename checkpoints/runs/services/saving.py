"""Append checkpoints."""

import secrets
import time
from collections.abc import Iterable, Mapping
from uuid import UUID

from django.dispatch import Signal
from django.utils import timezone

from audit.actors import Actor
from audit.models import Entry
from audit.recording import record
from audit.refusals import Invalid
from audit.statements import NEW_ID, Write, inserting, updating, write
from audit.transactions import service
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.masking.secret_search import scan_json
from checkpoints.content.parsing.tags import tag_values
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Run, RunTag
from checkpoints.models.checkpoint import Lineage
from checkpoints.models.run import DEFAULT_RUN
from checkpoints.runs.queries.steps import plan_at
from checkpoints.runs.services import json_limits
from checkpoints.runs.services.differences import Difference, apply_to_head, read_difference
from checkpoints.runs.services.guards import require_current_lease
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.references import index_references
from checkpoints.runs.services.secrets import remember_secrets, secrets_in_content
from checkpoints.runs.services.starting import lock_or_start_run
from checkpoints.runs.storage.states import State, compared_with_head, read_state, store_state
from tenants import text
from tenants.access import Caller, Right, require, require_agent
from tenants.models import AgentKey

# Sent with a locked `run` and a `seq`, if the tags that it gained there may hold a new customer.
tags_added = Signal()

_QUICKLY_SCANNED_BYTES = 256 * 1024
_GREGORIAN_TICKS_TO_1970 = 0x01B21DD213814000
_EVENTS = {
    Checkpoint.Kind.RESTORED: Event.CHECKPOINT_RESTORED,
    Checkpoint.Kind.ROLLED_BACK: Event.ROLLED_BACK,
}


@service
def save_checkpoint(
    *,
    actor: Caller,
    user_id: str,
    state: bytes | None = None,
    state_difference: bytes | None = None,
    run: str = DEFAULT_RUN,
    label: str = "",
    lease: str | None = None,
    tags: bytes = b"{}",
    plan: bytes | None = None,
) -> Checkpoint:
    key = require_agent(actor, Right.SAVE)
    sent, label = _read_state(state, state_difference), text.label("label", label)
    checked_tags, plan = json_limits.tags(tags), b"" if plan is None else json_limits.plan(plan)
    is_quick = len(state or state_difference or b"") < _QUICKLY_SCANNED_BYTES
    locked = lock_or_start_run(key, user_id, run, with_stream=is_quick)
    if plan:
        require(key, Right.PLAN, locked.tenant_id, stream=locked.stream)
    require_current_lease(locked, lease)
    saved = apply_to_head(sent, locked) if isinstance(sent, Difference) else sent
    kind = Checkpoint.Kind.SAVED
    return append_checkpoint(
        locked, saved, actor=key, kind=kind, label=label, tags=checked_tags, plan=plan
    )


def _read_state(state: bytes | None, difference: bytes | None) -> bytes | Difference:
    if difference is None:
        if state is None:
            raise Invalid.field("state", "This field is required.")
        return json_limits.state("state", state)
    if state is not None:
        raise Invalid.field("state", "Send this or state_difference, not both.")
    return read_difference(difference)


@service
def update_plan(
    run: Run, *, actor: Caller, plan: bytes, lease: str | None = None, label: str = "Plan updated"
) -> Checkpoint:
    """Append the head's state again, with a new plan."""
    run = lock_run_for(run, actor, Right.PLAN)
    require_current_lease(run, lease)
    head = run.head if run.head and run.head.hidden_by is None else None
    return append_checkpoint(
        run,
        read_state(head) if head else b"null",
        actor=actor,
        kind=Checkpoint.Kind.PLANNED,
        label=text.label("label", label),
        plan=json_limits.plan(plan),
        # It gets no `framework_id`, so LangGraph ignores it and continues from its own last step.
        lineage=_lineage_of_copy(head, framework_id="") if head else None,
    )


def append_checkpoint_copy(
    run: Run, source: Checkpoint, *, actor: Actor, kind: Checkpoint.Kind, label: str
) -> Checkpoint:
    """Append an earlier checkpoint's state, with its tags and the plan as it then stood."""
    no_plan = b"[]" if run.plan else b""
    return append_checkpoint(
        run,
        read_state(source),
        actor=actor,
        kind=kind,
        label=label,
        tags=source.tags,
        plan=plan_at(source) or no_plan,
        source=source,
        lineage=_lineage_of_copy(source, framework_id=_new_framework_id()),
    )


def _lineage_of_copy(source: Checkpoint, framework_id: str) -> Lineage | None:
    """A copy has its source's parent, and a new id with no writes, so its step runs again."""
    if not source.framework:
        return None
    return Lineage(
        framework=source.framework,
        framework_id=framework_id,
        framework_parent_id=source.framework_parent_id,
    )


def _new_framework_id() -> str:
    """A version 6 UUID, which sorts by time among LangGraph's own."""
    ticks = time.time_ns() // 100 + _GREGORIAN_TICKS_TO_1970
    high = (ticks >> 12) << 16 | 0x6000 | ticks & 0xFFF
    return str(UUID(int=high << 64 | 1 << 63 | secrets.randbits(62)))


def append_checkpoint(
    run: Run,
    state: bytes | State,
    *,
    actor: Actor,
    kind: Checkpoint.Kind,
    label: str,
    tags: str = "",
    plan: bytes = b"",
    source: Checkpoint | None = None,
    lineage: Lineage | None = None,
    facts: Mapping[str, object] | None = None,
    along: Iterable[Write | None] = (),
) -> Checkpoint:
    """Append a checkpoint to the locked run. `facts` are added to its audit entry.

    `along` are more writes for that entry's statement, as in `record`.
    """
    if isinstance(state, bytes):
        state = State(state) if lineage else compared_with_head(state, run)
    # A framework's state is serialized, so `langgraph.services.steps` scans that for secrets.
    found = frozenset() if lineage else _secrets_in(state)
    remember_secrets(run, found | secrets_in_content([label, tags.encode(), plan]))
    checkpoint = Checkpoint(
        run=run,
        seq=run.head_seq + 1,
        kind=kind,
        label=mask_text(label),
        tags=tags,
        size=len(state.content),
        restored_from=source,
        **(lineage or {}),
    )
    checkpoint.sha256 = state.sha256
    checkpoint.plan = plan
    store_state(checkpoint, state)
    content = logged_facts(checkpoint) | ({"source_seq": source.seq} if source else {})
    content |= facts or {}

    changes: dict[str, object] = {"head_seq": checkpoint.seq}
    if not checkpoint.namespace:
        changes["head"] = checkpoint
    if isinstance(actor, AgentKey):
        changes["last_call_at"] = timezone.now()
    if plan:
        run.plan = plan
        changes["encrypted_plan"] = run.encrypted_plan
    if not run.holds_card_data and _holds_card_data(state):
        changes["holds_card_data"] = True

    def rows(entry: Entry) -> list[Write | None]:
        checkpoint.entry_id, checkpoint.created_at = NEW_ID, entry.at
        return [inserting(checkpoint), updating(run, **changes), *along]

    event = _EVENTS.get(kind, Event.CHECKPOINT_SAVED)
    record(run.stream, event, actor=actor, subject=checkpoint.id, content=content, along=rows)
    if tags:
        write(updating(run, **index_tags(run, tag_values(tags), checkpoint.seq)))
    return checkpoint


def _secrets_in(state: State) -> frozenset[str]:
    """May leave out those of its base, which the run already has."""
    change = state.change
    copies = change.copies if change and change.base.has_local_secrets_only else ()
    found, state.has_local_secrets_only = scan_json(state.content, copies)
    return found


def _holds_card_data(state: State) -> bool:
    """The base held none. A stretch may cut a longer number short, so the whole confirms a find."""
    if state.change and not any(map(holds_card_data, state.change.stretches)):
        return False
    return holds_card_data(state.content)


def logged_facts(checkpoint: Checkpoint) -> dict[str, object]:
    """What a checkpoint's audit entry records, and verification compares with the row."""
    plan = checkpoint.plan
    lineage = {name: getattr(checkpoint, name) for name in Lineage.__annotations__}
    return {
        **{name: value for name, value in lineage.items() if value},
        "seq": checkpoint.seq,
        "kind": checkpoint.kind,
        "restored_from": checkpoint.restored_from_id,
        "label": checkpoint.label,
        "tags": checkpoint.tags,
        "size": checkpoint.size,
        "sha256": checkpoint.sha256,
        "plan_sha256": json_limits.sha256(plan) if plan else None,
    }


def index_tags(run: Run, tags: dict[str, list[str]], seq: int) -> dict[str, str]:
    """Make tags searchable. Returns the run's own columns that they fill for the first time."""
    rows = [
        RunTag(run=run, name=name, value=value, first_seq=seq)
        for name, values in tags.items()
        for value in values
    ]
    added = write(inserting(*rows, ignore_conflicts=True))
    if added and "customer" in tags and not run.just_started:
        tags_added.send(Run, run=run, seq=seq)
    subjects = {*tags.get("customer", ()), *tags.get("case", ())}
    index_references(run, *subjects - {run.customer, run.case})
    return {
        name: tags[name][0]
        for name in ("customer", "case")
        if tags.get(name) and not getattr(run, name)
    }
