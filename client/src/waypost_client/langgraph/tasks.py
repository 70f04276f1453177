"""The task that a graph is running, as the gate needs it: its lease, and names for its calls."""

import hashlib
import json
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from langgraph.config import get_config

from waypost_client import errors, values
from waypost_client.langgraph.invocations import POLL_SECONDS, RUNTIME, TASK_ID
from waypost_client.langgraph.notes import Note
from waypost_client.langgraph.saver import threads_of
from waypost_client.langgraph.states import Position

_MOST_WAITS = 120


@dataclass
class _Calls:
    made: Counter[str] = field(default_factory=Counter)
    under_way: list[None] = field(default_factory=list)


# The calls of each running task. A task's `get_null_resume` lives as long as it.
_calls: weakref.WeakKeyDictionary[Any, _Calls] = weakref.WeakKeyDictionary()
_calls_lock = threading.Lock()


class Task:
    """`tool_call_id` is set while the task runs one of a model's tool calls."""

    def __init__(self, *, is_async: bool) -> None:
        try:
            self._config = config = get_config()
        except RuntimeError:
            raise RuntimeError("Call this from a node or a tool of a running graph.") from None
        self._settings, self._metadata = config.get("configurable", {}), config.get("metadata", {})
        self.threads = threads_of(self._settings.get("__pregel_checkpointer"), is_async=is_async)
        self._thread = self.threads.thread_of(config)
        invocation = self.threads.invocation_of(config)
        if invocation is None:
            raise errors.LeaseLost("This call of the graph holds no lease. Invoke the graph again.")
        if self._settings.get("__pregel_durability") == "exit":
            raise ValueError(
                'With durability="exit" a reviewer would see no state to decide on. Use "sync".'
            )
        if not is_async and invocation.loop_thread == threading.get_ident():
            raise TypeError("In an async node, use aask, and gate an async function.")
        self.invocation = invocation
        self._steps = _steps_of(self._settings["checkpoint_map"])
        self.namespace = next(reversed(self._steps))
        caller, call_id = (
            invocation.callers.get(self.namespace),
            self._metadata.get("lc_tool_call_id"),
        )
        self.tool_call_id: str | None = (
            None if caller and caller.tool_call_id == call_id else call_id
        )
        scratchpad = self._settings["__pregel_scratchpad"]
        with _calls_lock:
            self._calls = _calls.setdefault(scratchpad.get_null_resume, _Calls())
            if (answers := invocation.parked.pop(self._settings[TASK_ID], None)) is not None:
                # The task was waiting for Waypost, so drop the resume values that were sent
                # meanwhile.
                del scratchpad.resume[answers:]
                scratchpad.get_null_resume(True)

    def count(self, name: str, content: Any) -> list[Any]:
        """Identify this call within its task, in a way that stays the same when the task reruns.

        A node's calls are identified by their order. A model's tool calls run in parallel, so they
        are identified by their `content`, which is in a checkpoint and so cannot have changed.
        """
        call = [name, None if self.tool_call_id is None else values.dump(content).decode()]
        attempt = self._settings[RUNTIME].execution_info.node_attempt
        slot = json.dumps([attempt, call])
        with _calls_lock:
            self._calls.made[slot] += 1
            return [*call, self._calls.made[slot]]

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._calls.under_way.append(None)
        try:
            yield
        finally:
            self._calls.under_way.pop()

    async def await_other_calls(self) -> None:
        """An async `ToolNode` ends at its first interrupt, and would cut its other calls short."""
        while self._calls.under_way:
            await self.threads.runtime.sleep(POLL_SECONDS)

    async def saved_positions(self) -> list[Any]:
        """Wait until the task's checkpoints are saved, then return the task's position."""
        steps: list[Any] = []
        for namespace, checkpoint_id in self._steps.items():
            position = await self._saved_position(namespace, checkpoint_id)
            if namespace:
                # A node's second subgraph has a number after the node's own namespace.
                last = namespace.rpartition("|")[2]
                nth = last if last.isdecimal() else None
                steps += [self.invocation.callers[namespace].path, nth, position.turn]
            else:
                steps += [position.salt, position.turn]
        return [*steps, self._metadata["langgraph_node"], self._metadata["langgraph_path"]]

    async def _saved_position(self, namespace: str, checkpoint_id: str) -> Position:
        step = self._thread, namespace, checkpoint_id
        for _ in range(_MOST_WAITS):
            if position := await self.threads.await_position(self.invocation, *step):
                return position
            if self.invocation.failure:
                raise self.invocation.failure
        raise errors.Unavailable("The checkpoint that this step began from has not been saved.")

    async def save_note(self, note: Note) -> None:
        if note not in self.invocation.notes:
            await self.threads.write_extra(self._config, self._steps[""], note.as_write())

    async def end_lease(self) -> None:
        """Swap the lease for a new one, so that what was released under it counts as unknown."""
        with self.invocation.changing_lease():
            self.invocation.lease = (
                await self.threads.routes.resume(*self._thread, brief_ledger=True)
            ).lease


def _steps_of(checkpoint_map: dict[str, str]) -> dict[str, str]:
    """The checkpoint of each graph around the task. A `@task` lists its caller's once more."""
    first_named: dict[str, str] = {}
    for namespace, checkpoint_id in checkpoint_map.items():
        first_named.setdefault(checkpoint_id, namespace)
    return {namespace: checkpoint_id for checkpoint_id, namespace in first_named.items()}


def key_for(name: str, *parts: Any) -> str:
    """These keys are stored. Changing how they are built would make finished actions run again."""
    digest = hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()
    return f"{name[:200]}:{digest[:12]}"
