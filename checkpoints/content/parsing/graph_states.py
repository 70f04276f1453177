"""A LangGraph checkpoint as a person reads it: messages and channel values.

A state is `{"values": {channel: packed}, "checkpoint": packed, "metadata": packed, ...}`, where
`packed` is what `langgraph_values` reads. A task's writes are `{"task_id", "task_path", "values":
[[index, channel, packed]]}`.
"""

import copy
import json
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeGuard

import msgspec

from checkpoints.content.parsing.langgraph_values import Unpacker, unpack
from checkpoints.content.parsing.values import Value

INTERRUPT = "__interrupt__"
# The key in an interrupt's value by which the client says that it waits for a review.
_OUR_INTERRUPT = "waypost"

_WIRING = ("branch:", "join:", "start:", "__no_writes__", "__error_source_node__", "waypost:")
_FOR_THE_NEXT_STEP = ("__start__", "__pregel_tasks")
_NAMES = {
    "__start__": "input",
    "__end__": "output",
    "__pregel_tasks": "sent_to_nodes",
    INTERRUPT: "paused_with",
    "__resume__": "resumed_with",
}
_BOOKKEEPING = {"source", "step", "parents", "counters_since_delta_snapshot", "ls_integration"}


@dataclass(frozen=True)
class Write:
    task_id: str
    task_path: str
    position: int
    channel: str
    packed: list[str]

    @property
    def is_special(self) -> bool:
        """An interrupt, its answer or an error, of which a task keeps only the last."""
        return self.position < 0

    @property
    def task(self) -> str:
        """The node's name, where the path gives it."""
        kind, _, rest = self.task_path.partition(", ")
        if kind == "~__pregel_pull":
            return rest
        return f"task {self.task_id[:8]}" if self.task_path else "the caller"


@dataclass
class History:
    """A delta channel: its last whole value, if it had one, and the writes since, oldest first."""

    seed: Any = None
    writes: list[Write] = field(default_factory=list)


def read_task(content: bytes) -> list[Write]:
    """Raises `ValueError` if these are not a task's writes."""
    match _object(content):
        case {"task_id": str(task_id), "task_path": str(path), "values": list(values)}:
            return [_write(task_id, path, value) for value in values]
    raise ValueError


def _write(task_id: str, path: str, value: object) -> Write:
    match value:
        case [int(position), str(channel), [str(kind), str(text)]]:
            return Write(task_id, path, position, channel, [kind, text])
    raise ValueError


def effective_writes(tasks: Iterable[bytes]) -> list[Write]:
    """The writes that LangGraph would apply, in its order. Pass the tasks oldest first."""
    kept: dict[tuple[str, int], Write] = {}
    for content in tasks:
        for write in read_task(content):
            slot = write.task_id, write.position
            if write.is_special or slot not in kept:
                kept[slot] = write
    return sorted(kept.values(), key=lambda each: (each.task_path, each.task_id, each.position))


def pauses(writes: Iterable[Write]) -> list[tuple[str, Value]]:
    """The node and the value of each `interrupt()` that is not waiting for a review."""
    found, unpack = [], Unpacker()
    for write in writes:
        if write.channel == INTERRUPT:
            for value in _interrupt_values(unpack(write.packed)):
                if not _is_ours(value):
                    found.append((write.task, value))
    return found


def writes_when_stalled(writes: list[Write]) -> list[Write]:
    """A finished step's writes as they were when a task paused or failed, which the next checkpoint
    does not show. A wait for a review is left out, since the review itself is logged."""
    stalled = {write.task_id for write in writes if write.is_special}
    return [
        write
        for write in (writes if stalled else [])
        if (write.is_special or write.task_id not in stalled)
        and (write.channel != INTERRUPT or pauses([write]))
    ]


def _is_ours(value: Value) -> TypeGuard[dict[str, Value]]:
    return isinstance(value, dict) and _OUR_INTERRUPT in value


def _interrupt_values(written: Value) -> list[Value]:
    interrupts = written if isinstance(written, list) else [written]
    return [each.get("value", each) if isinstance(each, dict) else each for each in interrupts]


class GraphState:
    """A LangGraph checkpoint's state. It accepts any JSON, since an agent may send any."""

    def __init__(self, state: bytes) -> None:
        parts = _object(state)
        self.values: dict[str, Any] = _as_dict(parts.get("values"))
        self._metadata = _as_dict(Unpacker()(parts["metadata"])) if "metadata" in parts else {}

    @property
    def delta_channels(self) -> list[str]:
        """The channels whose value is not in the state, but in the writes that led to it."""
        counted = _as_dict(self._metadata.get("counters_since_delta_snapshot"))
        return [channel for channel in counted if channel not in self.values]

    def without(self, channels: Container[str]) -> Self:
        rest = copy.copy(self)
        rest.values = {name: each for name, each in self.values.items() if name not in channels}
        return rest

    def channels(self, histories: dict[str, History]) -> dict[str, Value]:
        """The values of the agent's own channels."""
        return self._channels(histories, Unpacker())

    def _channels(self, histories: dict[str, History], unpack: Unpacker) -> dict[str, Value]:
        shown: dict[str, Value] = {}
        for channel, packed in self.values.items():
            if channel not in _FOR_THE_NEXT_STEP:
                _show(shown, channel, unpack(packed))
        for channel, history in histories.items():
            if history.seed is not None or history.writes:
                _show(shown, channel, _replayed(history, unpack))
        return shown

    def view(
        self, pending: Iterable[Write] = (), histories: dict[str, History] | None = None
    ) -> Value:
        unpack = Unpacker()
        shown = self._channels(histories or {}, unpack)
        for channel in _FOR_THE_NEXT_STEP:
            if channel in self.values:
                _show(shown, channel, unpack(self.values[channel]))
        tasks: dict[str, dict[str, Value]] = {}
        for write in pending:
            value = unpack(write.packed)
            if write.channel == INTERRUPT:
                values = [
                    each[_OUR_INTERRUPT] if _is_ours(each) else each
                    for each in _interrupt_values(value)
                ]
                value = values[0] if len(values) == 1 else values
            if not write.channel.startswith(_WIRING):
                _show(tasks.setdefault(write.task, {}), write.channel, value)
        config = {key: value for key, value in self._metadata.items() if key not in _BOOKKEEPING}
        for name, extra in (("pending_writes", tasks), ("config", config)):
            if extra:
                _show(shown, name, dict(extra))
        return shown


def _show(shown: dict[str, Value], channel: str, value: Value) -> None:
    if channel.startswith(_WIRING) or (channel == "__pregel_tasks" and not value):
        return
    name = _NAMES.get(channel) or channel.removeprefix("__").removesuffix("__")
    while name in shown:
        name = f"{name} ({len(shown)})"
    shown[name] = value


def _replayed(history: History, unpack: Unpacker) -> Value:
    """Waypost cannot run the agent's reducer, so it joins lists and merges nothing else."""
    seed = [] if history.seed is None else unpack(history.seed)
    updates = [unpack(write.packed) for write in history.writes]
    parts = [
        [part] if isinstance(part, dict) and "content" in part else part
        for part in (seed, *updates)
    ]
    lists = [part for part in parts if isinstance(part, list)]
    if len(lists) == len(parts):
        return [item for part in lists for item in part]
    return {"updates": updates} if history.seed is None else {"snapshot": seed, "updates": updates}


def _object(data: bytes) -> dict[str, Any]:
    # msgspec takes half the time, but refuses half an emoji and huge numbers.
    with suppress(msgspec.DecodeError, ValueError):
        return _as_dict(msgspec.json.decode(data))
    try:
        return _as_dict(json.loads(data))
    except ValueError:  # an integer of thousands of digits
        return {}


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def source_of(state: bytes) -> str:
    """LangGraph's word for what made the step. An agent may send any JSON as a state."""
    match json.loads(state, parse_int=len):
        case {"metadata": packed}:
            match unpack(packed):
                case {"source": str(source)}:
                    return source
    return ""
