"""Take the run's lease and prepare the checkpoint when a graph makes its first read."""

import threading
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.types import Command

from waypost_client import errors
from waypost_client.langgraph import invocations
from waypost_client.langgraph.call_stack import GraphCall, graph_call
from waypost_client.langgraph.invocations import Invocation, Thread
from waypost_client.langgraph.notes import notes_in
from waypost_client.langgraph.ownership import Outline
from waypost_client.langgraph.pauses import Pauses, without_resume_value
from waypost_client.langgraph.pending_tool_calls import PendingToolCalls, brings_message
from waypost_client.results import Action, Resumed
from waypost_client.runtime import AsyncRuntime

if TYPE_CHECKING:
    from waypost_client.langgraph.threads import Opened, Threads

# How long after an action's release a new message waits for its result, to tell the model of it.
RESULT_WAIT = timedelta(seconds=10)
_POLL = timedelta(seconds=0.25)


async def read_for_caller(threads: "Threads", config: RunnableConfig) -> CheckpointTuple | None:
    settings, thread, call = config["configurable"], threads.thread_of(config), graph_call()
    control = getattr(settings.get(invocations.RUNTIME), "control", None)
    is_root = control is not None and invocations.TASK_ID not in settings
    location = settings.get("checkpoint_ns", ""), settings.get("checkpoint_id")
    invocation = threads.invocation_of(config)
    if is_root and invocation and invocation.reads_again:
        invocation.reads_again = False
        return await threads.read(thread, *location)
    steps = None
    if is_root:
        resumed, steps = await _open(threads, config, call)
        invocation = _invocation(threads, config, call, resumed)
        threads.memory.invocations.put((thread, control), invocation)

    if steps is None or any(location):
        step = await threads.fetch(thread, *location)
    else:
        step = next(iter(steps), None)
    if step is None:
        return None
    saved = threads.unpack(step)
    writes = saved.pending_writes or []
    notes, pauses = notes_in(writes), Pauses.of(writes)
    if invocation and (is_root or (call and call.runs)):
        invocation.notes |= notes
        invocation.parked |= pauses.parked
        notes = invocation.notes
        if is_root:
            invocation.waited_only_for_reviews = bool(pauses.parked) and not pauses.asks_the_app
        if pauses.parked or (pauses.asks_the_app and settings.get(invocations.IF_READY)):
            saved = saved._replace(pending_writes=without_resume_value(writes))
    # The copy that a rollback makes has no writes, so it does not show what its step waited for.
    was_at_the_gate = notes or pauses.parked or step["is_copy"]
    if call and was_at_the_gate and _drops_the_step(call, config, saved):
        began_at = datetime.fromisoformat(step["created_at"])
        await PendingToolCalls(
            threads, thread, call, saved, notes, step["run_id"], began_at
        ).close_calls()
    return saved


def _drops_the_step(call: GraphCall, config: RunnableConfig, saved: CheckpointTuple) -> bool:
    """LangGraph's own test for whether an input starts afresh, or an update with a message."""
    if not call.runs:
        return brings_message(call)
    settings = config["configurable"]
    if invocations.RESUMING in settings:
        return not settings[invocations.RESUMING]
    metadata: dict[str, Any] = dict(saved.metadata)
    is_same_call = "run_id" in metadata and metadata["run_id"] == config["metadata"].get("run_id")
    return _has_new_input(call) and not (is_same_call and invocations.TASK_ID not in settings)


def _has_new_input(call: GraphCall) -> bool:
    return call.inputs[0] is not None and not isinstance(call.inputs[0], Command)


async def _open(threads: "Threads", config: RunnableConfig, call: GraphCall | None) -> "Opened":
    settings, thread, routes = config["configurable"], threads.thread_of(config), threads.routes
    if call and not _has_new_input(call) and brings_message(call):
        await _refuse_if_tool_calls_wait(threads, thread)
    is_new = bool(call and _has_new_input(call))
    # Voiding at once leaves no moment in which an approval could hand the run to a worker.
    opened = await threads.open(
        thread, if_ready=settings.get(invocations.IF_READY), new_message=is_new or None
    )
    if opened.resumed.run.status == "failed":
        await routes.retry(opened.resumed.run.run_id)
        opened = await threads.open(thread)
    elif is_new and await _await_results(threads, opened.resumed):
        # A result that comes after its lease has ended offers the run to the workers again.
        opened = await threads.open(thread)
    if opened.resumed.lease is None and not opened.resumed.waiting:
        raise errors.RunFinished(f"The run {thread.name!r} has ended. Use another thread_id.")
    return opened


def _invocation(
    threads: "Threads", config: RunnableConfig, call: GraphCall | None, resumed: Resumed
) -> Invocation:
    return Invocation(
        resumed.run.run_id,
        resumed.lease,
        loop_thread=threading.get_ident() if isinstance(threads.runtime, AsyncRuntime) else None,
        reads_again=bool(config["configurable"].get("checkpoint_id")),
        graph=Outline.of(call.graph) if call else None,
        sole_parameters={
            action.key: next(iter(params))
            for action in resumed.actions
            if isinstance(params := _params_in_outline(action), dict) and len(params) == 1
        },
    )


def _params_in_outline(action: Action) -> object:
    """Large parameters are left out of the ledger, but their outline has their names."""
    left_out = (action.left_out or {}).get("params")
    return left_out["outline"] if left_out else action.params


async def _refuse_if_tool_calls_wait(threads: "Threads", thread: Thread) -> None:
    """Check before taking the lease, since resuming clears the `ready` flag set by an approval."""
    head = await threads.read(thread)
    if head and notes_in(head.pending_writes or []):
        raise ValueError(
            "A tool call waits in this thread, and a Command would put the message between the "
            "call and its result. Invoke the graph with the message as its input."
        )


async def _await_results(threads: "Threads", resumed: Resumed) -> bool:
    """Wait for the actions that a worker was doing when it lost the lease. Says if any was."""
    waited = False
    for action in resumed.actions:
        if action.status == "outcome_unknown" and action.released_at:
            left = action.released_at + RESULT_WAIT - resumed.run.last_call_at
            for _ in range(left // _POLL):
                waited = True
                await threads.runtime.sleep(_POLL.total_seconds())
                if (await threads.routes.action(action.action_id)).status != action.status:
                    break
    return waited
