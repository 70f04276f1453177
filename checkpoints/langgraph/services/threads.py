"""Open a LangGraph thread, read it, and delete it, which only hides."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Max, QuerySet

from audit.large_requests import expect_bytes
from audit.recording import record
from audit.refusals import NotFound
from audit.transactions import service
from checkpoints.content.parsing.graph_states import History
from checkpoints.control.services.resume import Resumption, resume_run
from checkpoints.events import Event
from checkpoints.langgraph.queries import current_checkpoints
from checkpoints.langgraph.services.abandoned_reviews import (
    void_left_open,
)
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.runs.queries.graph_history import channel_histories
from checkpoints.runs.queries.prepared import head_of
from checkpoints.runs.services import guards, viewing
from checkpoints.runs.services.locks import lock_run, lock_run_by_name
from checkpoints.visibility.lookups import checkpoints_for
from checkpoints.visibility.read_log import log_listing
from tenants import text
from tenants.access import Caller, Right, require_agent, require_somewhere
from tenants.models import AgentKey


@dataclass(frozen=True)
class Opened:
    """`steps` has the thread's newest step if it has one, or is None if that must be looked up."""

    resumption: Resumption
    steps: list[Checkpoint] | None


@service
def open_thread(
    *, actor: Caller, user_id: str, run: str, if_ready: bool = False, new_message: bool = False
) -> Opened:
    """Resume the run and read its newest step, as a graph does when it is invoked."""
    resumption = resume_run(
        actor=actor, user_id=user_id, run=run, if_ready=if_ready, new_message=new_message
    )
    head, steps = resumption.head, None
    if resumption.lease and head and head.framework_id:
        viewing.view_checkpoint(head, actor=actor)
        steps = [head]
    elif resumption.lease and not resumption.run.head_id:
        steps = []
    return Opened(resumption, steps)


@service
def view_head_step(*, actor: Caller, user_id: str, run: str) -> Checkpoint | None:
    """The main graph's newest step, if that is the run's head. None leaves it to `find_steps`,
    whose queries take longer to build than a state of 1 MB takes to decode."""
    key = require_agent(actor, Right.RESUME)
    # The lock would refuse these keys a run that a listing only leaves out.
    if key.replay_id or (key.user_id and key.user_id != user_id):
        return None
    with suppress(NotFound):
        locked = lock_run_by_name(key, user_id, run, with_stream=True)
        if locked and (head := head_of(locked)) and head.framework_id and head.hidden_by is None:
            expect_bytes(head.size, before_any_commit=True)
            viewing.view_checkpoint(head, actor=key)
            return head
    return None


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
    if user_id and run:
        readable = _checkpoints_of_thread(key, user_id, run)
    else:
        readable = viewing.readable_checkpoints(key, user_id, run, None, None)
    given = {"namespace": namespace, "framework_id": framework_id, "framework_id__lt": before}
    filters: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if namespace:
        filters["namespace__gt"] = ""  # the condition of its index
    found = current_checkpoints(readable.filter(**filters))
    if framework_id and run and (asked := found.first()):
        guards.refuse_if_superseded(asked)
    return found.filter(superseded_by=None)


def _checkpoints_of_thread(key: AgentKey, user_id: str, name: str) -> QuerySet[Checkpoint]:
    """With the run known, the database takes the newest from its index and sorts nothing."""
    require_somewhere(key, Right.READ)
    runs = filter_runs(Run.objects.visible_to(key), key, run=name, user_id=user_id)
    for run in runs.select_related("stream__log"):
        guards.refuse_if_stopped(run)
        return run.checkpoints.all()
    return Checkpoint.objects.none()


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
