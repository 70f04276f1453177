"""Save a step of a LangGraph thread: a checkpoint, its tasks' writes, or both."""

import json
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, QuerySet
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Invalid
from audit.statements import NEW_ID, inserting, prepared, updating
from audit.statements import Write as Statement
from audit.transactions import service
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.masker import Masker
from checkpoints.content.masking.secret_search import secrets_in
from checkpoints.content.parsing.graph_changes import new_in
from checkpoints.content.parsing.graph_states import Write, pauses, read_task
from checkpoints.content.parsing.values import dump, load
from checkpoints.events import Event
from checkpoints.langgraph.interrupts import prompt_of
from checkpoints.langgraph.services.abandoned_reviews import (
    left_open,
    void_reviews_of_previous_step,
)
from checkpoints.models import Checkpoint, Run, TaskWrites
from checkpoints.models.checkpoint import Lineage
from checkpoints.runs.queries.graph_history import by_framework_ids
from checkpoints.runs.services import guards, json_limits
from checkpoints.runs.services.differences import Difference, apply_difference, read_difference
from checkpoints.runs.services.saving import append_checkpoint
from checkpoints.runs.services.secrets import remember_secrets, written_values
from checkpoints.runs.services.starting import lock_or_start_run
from checkpoints.runs.storage.states import State, base_state
from checkpoints.runs.storage.writes import store_writes, writes_digest
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_repeat
from tenants import text
from tenants.access import Caller, Right, require_agent

MOST_TASKS = 1000
# It is indexed, and PostgreSQL refuses an index entry of about 2,700 bytes.
LONGEST_NAMESPACE_BYTES = 2000
_SMALL_WRITES_BYTES = 8192
# Small writes are compressed against so much of a state's end, where a growing list has them.
_END_BYTES = 32 * 1024
# A step with a smaller body is logged so soon that it may lock the run's stream from the start.
_QUICK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Step:
    run: Run
    checkpoint: Checkpoint | None


@dataclass(frozen=True)
class _Task:
    row: TaskWrites
    content: bytes
    writes: list[Write]


@service
def save_step(
    *,
    actor: Caller,
    user_id: str,
    run: str,
    lease: str | None = None,
    namespace: str = "",
    writes: bytes = b"[]",
    state: bytes | None = None,
    state_difference: bytes | None = None,
    framework_id: str = "",
    parent_id: str = "",
    invocation: str = "",
    label: str = "",
    tags: bytes = b"{}",
) -> Step:
    """Save a checkpoint, tasks' writes or both, under one entry. Repeating a call is harmless."""
    key = require_agent(actor, Right.SAVE)
    if len(text.storable("namespace", namespace).encode()) > LONGEST_NAMESPACE_BYTES:
        raise Invalid.field("namespace", f"The limit is {LONGEST_NAMESPACE_BYTES:,} bytes.")
    tasks = _read_tasks(json_limits.state("writes", writes), namespace)
    sent = _read_state(state, state_difference)
    if sent is None and not tasks:
        raise Invalid.field("state", "Send a state, writes or both.")
    for field, given in (("framework_id", framework_id), ("parent_id", parent_id)):
        if given:
            text.reference(field, given)
    if sent is not None:
        label = text.label("label", label)
        checked_tags = json_limits.tags(_without_invalid_tags(tags))
        lineage = Lineage(
            framework=Checkpoint.Framework.LANGGRAPH,
            namespace=namespace,
            framework_id=text.reference("framework_id", framework_id),
            framework_parent_id=parent_id,
            invocation=invocation if _is_reference(invocation) else "",
        )
    is_quick = len(writes) + len(state or state_difference or b"") < _QUICK_BYTES
    locked = lock_or_start_run(key, user_id, run, with_stream=is_quick)
    guards.require_current_lease(locked, lease)
    known = _look_up(locked, namespace, {framework_id, parent_id, *_ids_of(tasks)})
    same, parent = known.get(framework_id), known.get(parent_id)
    facts = {"writes": [writes_digest(task.row, task.content) for task in tasks]} if tasks else {}
    written = [each for task in tasks for each in task.writes]

    checkpoint = None
    if same and sent is not None and same.sha256 == sent.sha256:
        logged = locked.stream.entries.get(id=same.entry_id).content
        if not tasks or facts["writes"] == logged.get("writes"):
            log_repeat(same, actor=key)
            return Step(locked, same)
        # Only the writes are new.
        checkpoint, sent = same, None
    if sent is None:
        rows = _rows(locked, tasks, _base_for(locked, writes), locked.head_seq)
        changes = [rows, updating(locked, last_call_at=timezone.now())]
        record(locked.stream, Event.WRITES_SAVED, actor=key, content=facts, along=lambda _: changes)
        _scan_for_secrets(locked, written_values(written))
    else:
        saved = apply_difference(sent, parent) if isinstance(sent, Difference) else sent
        new = new_in(saved.content, _scanned_state(parent), written)
        if not namespace and getattr(parent, "has_left_open", True):
            void_reviews_of_previous_step(
                locked, saved.content, parent_id, actor=key, has_lease=bool(lease)
            )
        base = saved.content[-_END_BYTES:] if len(writes) < _SMALL_WRITES_BYTES else saved.content
        checkpoint = append_checkpoint(
            locked,
            saved,
            actor=key,
            kind=Checkpoint.Kind.SAVED,
            label=label,
            tags=checked_tags,
            lineage=lineage,
            facts=facts,
            along=[_rows(locked, tasks, base, locked.head_seq + 1)],
        )
        _scan_for_secrets(locked, [written_values(written), new.view()])
    if not namespace:
        _log_pauses(locked, written, key)
    return Step(locked, checkpoint)


def _read_state(state: bytes | None, difference: bytes | None) -> State | Difference | None:
    if difference is None:
        return None if state is None else State(json_limits.state("state", state))
    if state is not None:
        raise Invalid.field("state", "Send this or state_difference, not both.")
    return read_difference(difference)


def _without_invalid_tags(tags: bytes) -> bytes:
    """Drop invalid tags. They come from the app's config, where `case` may mean anything."""
    found = load(json_limits.document("tags", tags))
    if not isinstance(found, dict):
        return tags
    return dump({k: v for k, v in found.items() if not isinstance(v, str) or _is_reference(v)})


def _is_reference(value: str) -> bool:
    try:
        text.reference("value", value)
    except Invalid:
        return False
    return True


def _read_tasks(raw: bytes, namespace: str) -> list[_Task]:
    tasks = []
    try:
        items = json.loads(raw)
        if not isinstance(items, list) or len(items) > MOST_TASKS:
            raise ValueError
        for position, item in enumerate(items):
            if not isinstance(item, dict) or not isinstance(item.get("framework_id"), str):
                raise ValueError
            started_from = text.reference("writes", item.pop("framework_id"))
            row = TaskWrites(namespace=namespace, framework_id=started_from, position=position)
            content = json.dumps(item, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
            encoded = content.encode(errors="backslashreplace")
            tasks.append(_Task(row, encoded, read_task(encoded)))
    except ValueError:
        form = '{"framework_id", "task_id", "task_path", "values": [[index, channel, value]]}'
        raise Invalid.field("writes", f"Send a list of up to {MOST_TASKS:,} of {form}.") from None
    return tasks


def _ids_of(tasks: list[_Task]) -> set[str]:
    return {task.row.framework_id for task in tasks}


def _look_up(run: Run, namespace: str, ids: set[str]) -> dict[str, Checkpoint]:
    """The checkpoints that have these ids now. Refuses one that a rollback superseded."""
    newest = {}
    for each in sorted(_named(run.id, namespace, *ids), key=attrgetter("seq")):
        each.run = run
        guards.refuse_if_superseded(each)
        newest[each.framework_id] = each
    return {name: each for name, each in newest.items() if each.hidden_by is None}


@prepared
def _named(run_id: UUID, namespace: str, *ids: str) -> QuerySet[Checkpoint]:
    """`has_left_open` rides along, which spares an ordinary step a query."""
    rows = by_framework_ids(run_id, ids).filter(namespace=namespace)
    rows = rows.defer("label", "tags", "created_at", "encrypted_plan")
    return rows.annotate(has_left_open=Exists(left_open(run_id)))


def _scanned_state(parent: Checkpoint | None) -> bytes:
    """A state whose secrets the run knows already. A copy's were sought in another checkpoint."""
    if parent and parent.kind == Checkpoint.Kind.SAVED:
        with suppress(Damaged):
            return base_state(parent).content
    return b"{}"


def _base_for(run: Run, writes: bytes) -> bytes:
    """The state to compress writes against. Small writes get none, since reading it costs more."""
    if len(writes) < _SMALL_WRITES_BYTES or not run.head_seq:
        return b""
    return base_state(run.checkpoints.get(seq=run.head_seq)).content


def _rows(run: Run, tasks: list[_Task], base: bytes, base_seq: int) -> Statement | None:
    """`base` is the state of the checkpoint `base_seq`, or its end, or empty."""
    for task in tasks:
        task.row.run, task.row.entry_id = run, NEW_ID
        task.row.base_seq = base_seq if base else None
        store_writes(task.row, task.content, base)
    return inserting(*(task.row for task in tasks))


def _scan_for_secrets(run: Run, values: object) -> None:
    """Scan the decoded values, since a serialized number shows no digits in the stored bytes."""
    decoded = dump(values)
    remember_secrets(run, secrets_in(decoded))
    if not run.holds_card_data and holds_card_data(decoded):
        run.change(holds_card_data=True)


def _log_pauses(run: Run, written: list[Write], actor: Caller) -> None:
    """A subgraph's interrupt is written again by each graph around it, so only the root's count."""
    for node, value in pauses(written):
        limit = settings.MAX_LABEL_LENGTH
        prompt = prompt_of(Masker(value, known=secrets_of(run)).mask(value), limit)
        content = {"seq": run.head_seq, "node": node[:limit], "prompt": prompt}
        record(run.stream, Event.RUN_PAUSED, actor=actor, subject=run.id, content=content)
