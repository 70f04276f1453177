"""What LangGraph's saver does with a thread: save a step, read, and delete, which only hides."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from audit.recording import record
from audit.refusals import Invalid
from audit.statements import inserting, prepared, updating, write
from audit.transactions import service
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.masker import Masker
from checkpoints.content.masking.secret_search import secrets_in
from checkpoints.content.parsing.graph_states import GraphState, History, Write, pauses, read_task
from checkpoints.content.parsing.values import dump, load
from checkpoints.events import Event
from checkpoints.langgraph.interrupts import prompt_of
from checkpoints.langgraph.queries import current_checkpoints
from checkpoints.langgraph.services.abandoned_reviews import (
    void_left_open,
    void_reviews_of_previous_step,
)
from checkpoints.models import Checkpoint, Run, TaskWrites
from checkpoints.models.checkpoint import Lineage
from checkpoints.runs.queries.graph_history import by_framework_ids, channel_histories
from checkpoints.runs.services import guards, json_limits, viewing
from checkpoints.runs.services.locks import lock_run, lock_run_by_name
from checkpoints.runs.services.saving import append_checkpoint
from checkpoints.runs.services.secrets import remember_secrets, written_values
from checkpoints.runs.services.starting import lock_or_start_run
from checkpoints.runs.storage.states import read_state
from checkpoints.runs.storage.writes import store_writes, writes_digest
from checkpoints.visibility.lookups import checkpoints_for
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing, log_repeat
from tenants import text
from tenants.access import Caller, Right, require_agent
from tenants.models import AgentKey

MOST_TASKS = 1000
# It is indexed, and PostgreSQL refuses an index entry of about 2,700 bytes.
LONGEST_NAMESPACE_BYTES = 2000
_SMALL_WRITES_BYTES = 8192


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
    if state is None and not tasks:
        raise Invalid.field("state", "Send a state, writes or both.")
    for field, given in (("framework_id", framework_id), ("parent_id", parent_id)):
        if given:
            text.reference(field, given)
    if state is not None:
        state, label = json_limits.state("state", state), text.label("label", label)
        checked_tags = json_limits.tags(_without_invalid_tags(tags))
        lineage = Lineage(
            framework=Checkpoint.Framework.LANGGRAPH,
            namespace=namespace,
            framework_id=text.reference("framework_id", framework_id),
            framework_parent_id=parent_id,
            invocation=invocation if _is_reference(invocation) else "",
        )
    locked = lock_or_start_run(key, user_id, run)
    guards.require_current_lease(locked, lease)
    same = _look_up(locked, namespace, framework_id, {parent_id, *_ids_of(tasks)})
    facts = {"writes": [writes_digest(task.row, task.content) for task in tasks]} if tasks else {}

    checkpoint = None
    if same and state is not None and same.sha256 == json_limits.sha256(state):
        logged = locked.stream.entries.get(id=same.entry_id).content
        if not tasks or facts["writes"] == logged.get("writes"):
            log_repeat(same, actor=key)
            return Step(locked, same)
        # Only the writes are new.
        checkpoint, state = same, None
    if state is None:
        entry_id = record(locked.stream, Event.WRITES_SAVED, actor=key, content=facts).id
        write(updating(locked, last_call_at=timezone.now()))
        base = _base_for(locked, writes)
    else:
        if not namespace:
            void_reviews_of_previous_step(
                locked, state, parent_id, actor=key, has_lease=bool(lease)
            )
        checkpoint = append_checkpoint(
            locked,
            state,
            actor=key,
            kind=Checkpoint.Kind.SAVED,
            label=label,
            tags=checked_tags,
            lineage=lineage,
            facts=facts,
        )
        entry_id, base = checkpoint.entry_id, state
    _store(locked, tasks, entry_id, base)
    _scan_for_secrets(locked, tasks, state, follows_from_tasks=parent_id in _ids_of(tasks))
    if not namespace:
        _log_pauses(locked, tasks, key)
    return Step(locked, checkpoint)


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


def _look_up(run: Run, namespace: str, own_id: str, built_on: set[str]) -> Checkpoint | None:
    """Find the checkpoint with `own_id`, and refuse to build on one that a rollback superseded.

    For an ordinary step this finds no row, which keeps it cheap.
    """
    same = None
    found = _saved_or_superseded(run.id, namespace, own_id, *built_on)
    for same in sorted(found, key=attrgetter("seq")):
        same.run = run
        guards.refuse_if_superseded(same)
    return same if same and same.hidden_by is None else None


@prepared
def _saved_or_superseded(
    run_id: UUID, namespace: str, own_id: str, *built_on: str
) -> QuerySet[Checkpoint]:
    telling = Q(framework_id=own_id) | Q(superseded_by__isnull=False)
    rows = by_framework_ids(run_id, [own_id, *built_on])
    return rows.filter(telling, namespace=namespace)


def _base_for(run: Run, writes: bytes) -> bytes:
    """The state to compress writes against. Small writes get none, since reading it costs more."""
    if len(writes) < _SMALL_WRITES_BYTES or not run.head_seq:
        return b""
    return read_state(run.checkpoints.get(seq=run.head_seq))


def _store(run: Run, tasks: list[_Task], entry_id: int, base: bytes) -> None:
    base_seq = run.head_seq if base else None
    for task in tasks:
        task.row.run, task.row.entry_id, task.row.base_seq = run, entry_id, base_seq
        store_writes(task.row, task.content, base)
    write(inserting(*(task.row for task in tasks)))


def _scan_for_secrets(
    run: Run, tasks: list[_Task], state: bytes | None, *, follows_from_tasks: bool
) -> None:
    """Scan the decoded values, since a serialized number shows no digits in the stored bytes."""
    values = written_values(each for task in tasks for each in task.writes)
    graph = GraphState(state or b"{}")
    if follows_from_tasks:
        # New channel values are also in the writes, which are far quicker to decode, so only the
        # state's config is read.
        graph.values = {}
    decoded = dump([values, graph.view()])
    remember_secrets(run, secrets_in(decoded))
    if not run.holds_card_data and holds_card_data(decoded):
        run.change(holds_card_data=True)


def _log_pauses(run: Run, tasks: list[_Task], actor: Caller) -> None:
    """A subgraph's interrupt is written again by each graph around it, so only the root's count."""
    for node, value in pauses(each for task in tasks for each in task.writes):
        limit = settings.MAX_LABEL_LENGTH
        prompt = prompt_of(Masker(value, known=secrets_of(run)).mask(value), limit)
        content = {"seq": run.head_seq, "node": node[:limit], "prompt": prompt}
        record(run.stream, Event.RUN_PAUSED, actor=actor, subject=run.id, content=content)


@service
def find_steps(
    *,
    actor: Caller,
    user_id: str | None = None,
    run: str | None = None,
    namespace: str | None = None,
    framework_id: str | None = None,
    before: str | None = None,
) -> QuerySet[Checkpoint]:
    """The agent's own checkpoints, as its framework may see them. This takes no lease."""
    key = require_agent(actor, Right.RESUME)
    readable = viewing.readable_checkpoints(key, user_id, run, None, None)
    given = {"namespace": namespace, "framework_id": framework_id, "framework_id__lt": before}
    filters: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if namespace:
        filters["namespace__gt"] = ""  # the condition of its index
    found = current_checkpoints(readable.filter(run__agent=key.agent, **filters))
    if framework_id and run and (asked := found.first()):
        guards.refuse_if_superseded(asked)
    return found.filter(superseded_by=None)


@service
def view_steps(checkpoints: Sequence[Checkpoint], *, actor: Caller) -> None:
    """Log the read, with one entry for each run however many of its checkpoints are read."""
    if not checkpoints:
        log_listing([], "a list of checkpoints", actor=actor)
    stream_of = attrgetter("run.stream_id")
    for _, group in groupby(sorted(checkpoints, key=stream_of), stream_of):
        first, *others = group
        if others:
            viewing.require_readable(first.run, actor)
            content = {"seqs": [each.seq for each in (first, *others)]}
            record(first.stream, Event.CHECKPOINTS_READ, actor=actor, content=content)
        else:
            viewing.view_checkpoint(first, actor=actor)


@service
def read_histories(
    *, actor: Caller, channels: Collection[str], namespace: str = "", **thread: str
) -> dict[str, History]:
    """What the delta channels of a checkpoint are rebuilt from; by default, of the newest."""
    checkpoint = find_steps(actor=actor, namespace=namespace, **thread).order_by("-seq").first()
    view_steps([checkpoint] if checkpoint else [], actor=actor)
    if checkpoint is None:
        return {channel: History() for channel in channels}
    return channel_histories(checkpoint, channels)


@service
def hide_thread(*, actor: Caller, user_id: str, run: str, keep_latest: bool = False) -> int:
    """Hide all of a thread's checkpoints, or all but the newest of each namespace."""
    key = require_agent(actor, Right.SAVE)
    locked = lock_run_by_name(key, user_id, run)
    if locked is None:
        return 0
    to_hide = locked.checkpoints.all()
    if keep_latest:
        standing = current_checkpoints(locked.checkpoints.filter(superseded_by=None))
        newest = standing.values("namespace").annotate(last=Max("seq")).values_list("last")
        to_hide = to_hide.exclude(seq__in=newest)
    return _hide(locked, to_hide, key)


@service
def hide_invocations(
    *, actor: Caller, invocations: Collection[str], user_id: str | None = None
) -> int:
    """Hide what these calls of a graph saved, in whichever of the agent's threads."""
    key = require_agent(actor, Right.SAVE)
    for invocation in invocations:
        text.reference("invocations", invocation)
    found = checkpoints_for(key).filter(invocation__gt="", invocation__in=invocations)
    runs = Run.objects.filter(agent=key.agent, id__in=found.values("run"))
    if user_id is not None:
        runs = runs.filter(user_id=text.reference("user_id", user_id))
    locked = [lock_run(run) for run in runs.order_by("id")]
    return sum(
        _hide(run, run.checkpoints.filter(invocation__in=invocations), key) for run in locked
    )


def _hide(run: Run, checkpoints: QuerySet[Checkpoint], actor: AgentKey) -> int:
    guards.refuse_if_stopped(run)
    to_hide = checkpoints.filter(hidden_by=None).exclude(framework="")
    if seqs := list(to_hide.order_by("seq").values_list("seq", flat=True)):
        content = {"count": len(seqs), "seqs": seqs}
        entry = record(run.stream, Event.CHECKPOINTS_HIDDEN, actor=actor, content=content)
        loses_head = run.head is not None and run.head.seq in seqs
        to_hide.update(hidden_by=entry.id)
        if loses_head:
            void_left_open(run, actor=actor, why="the agent deleted the thread", wake=False)
    return len(seqs)
