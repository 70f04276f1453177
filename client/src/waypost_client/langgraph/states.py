"""A LangGraph checkpoint as a Waypost state, and back."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import msgspec
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    PendingWrite,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import TASKS

from waypost_client.langgraph.ownership import Outline
from waypost_client.outcomes import storable
from waypost_client.run import LONGEST_LABEL

DELTA_COUNTERS = "counters_since_delta_snapshot"

_LABELS = {
    "input": "Input received",
    "update": "State updated by the agent",
    "fork": "Earlier step taken up again",
}


@dataclass(frozen=True)
class Position:
    """A checkpoint's position in its thread. Unlike a checkpoint id, it survives a rollback.

    `turn` counts the steps in which nodes could run. `salt` is inherited from the parent
    checkpoint, so that a thread which is deleted and started again gets new action keys.
    """

    salt: str
    turn: int
    step: int
    seen: Mapping[str, Mapping[str, Any]]
    sent_to: Sequence[str]
    graph: Outline | None

    @classmethod
    def of(
        cls,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        salt: str,
        turn: int,
        graph: Outline | None,
    ) -> Self:
        sends = checkpoint["channel_values"].get(TASKS) or ()
        seen = {node: dict(versions) for node, versions in checkpoint["versions_seen"].items()}
        sent_to = [getattr(send, "node", "") for send in sends]
        return cls(salt, turn, _step(metadata), seen, sent_to, graph)

    @classmethod
    def after(
        cls,
        parent: "Position | None",
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        graph: Outline | None,
    ) -> Self:
        if parent is None:
            return cls.of(checkpoint, metadata, secrets.token_hex(8), 0, graph)
        steps = _step(metadata) - parent.step - (metadata.get("source") in ("fork", "update"))
        return cls.of(checkpoint, metadata, parent.salt, parent.turn + steps, graph or parent.graph)


def _step(metadata: CheckpointMetadata) -> int:
    step: object = metadata.get("step")
    return step if isinstance(step, int) else 0


def label_for(namespace: str, source: str | None, parent: Position | None, own: Position) -> str:
    """The nodes that ran since the parent, after the subgraphs that they are in."""
    ran = []
    if parent:
        ran = [node for node, seen in own.seen.items() if seen and seen != parent.seen.get(node)]
        ran += parent.sent_to
    nodes = ", ".join(sorted({node for node in ran if not node.startswith("__")}))
    plain = "Started" if "__start__" in ran else f"Step {own.step}"
    graphs = [part.partition(":")[0] for part in namespace.split("|") if not part.isdecimal()]
    label = " › ".join(filter(None, [*graphs, _LABELS.get(source or "") or nodes or plain]))
    return storable(label)[:LONGEST_LABEL]


def pack(serde: SerializerProtocol, value: Any) -> list[str]:
    """One character for each byte. Unlike base64, the same bytes then always read the same, which
    is what lets the server store a growing state as its difference from the last."""
    kind, data = serde.dumps_typed(value)
    return [kind, data.decode("latin-1")]


def unpack(serde: SerializerProtocol, packed: Sequence[str]) -> Any:
    return serde.loads_typed((packed[0], packed[1].encode("latin-1")))


def pack_state(
    serde: SerializerProtocol,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    position: Position,
    values: dict[str, msgspec.Raw],
) -> bytes:
    """The state's JSON text. `values` has that of the checkpoint's channels."""
    # The id is kept beside the state, since a rollback gives the same state a new one.
    rest = {key: value for key, value in checkpoint.items() if key not in ("id", "channel_values")}
    state = {
        "values": values,
        "checkpoint": pack(serde, rest),
        "metadata": pack(serde, metadata),
        "salt": position.salt,
        "turn": position.turn,
        **({"graph": list(position.graph)} if position.graph else {}),
    }
    return msgspec.json.encode(state)


def pack_task(
    serde: SerializerProtocol,
    checkpoint_id: str,
    writes: Sequence[tuple[str, Any]],
    task_id: str,
    task_path: str,
) -> dict[str, Any]:
    return {
        "framework_id": checkpoint_id,
        "task_id": task_id,
        "task_path": task_path,
        "values": [
            [WRITES_IDX_MAP.get(channel, index), channel, pack(serde, value)]
            for index, (channel, value) in enumerate(writes)
        ],
    }


def unpack_writes(serde: SerializerProtocol, writes: list[dict[str, Any]]) -> list[PendingWrite]:
    return [(each["task_id"], each["channel"], unpack(serde, each["value"])) for each in writes]


def unpack_step(
    serde: SerializerProtocol, step: dict[str, Any]
) -> tuple[CheckpointTuple, Position]:
    state = step["state"]
    values = {name: unpack(serde, each) for name, each in state["values"].items()}
    fields = {**unpack(serde, state["checkpoint"]), "id": step["framework_id"]}
    checkpoint = cast(Checkpoint, {**fields, "channel_values": values})
    metadata = unpack(serde, state["metadata"])
    thread_id, namespace, parent_id = step["run"], step["namespace"], step["parent_id"]
    saved = CheckpointTuple(
        address(thread_id, namespace, step["framework_id"]),
        checkpoint,
        metadata,
        address(thread_id, namespace, parent_id) if parent_id else None,
        unpack_writes(serde, step["writes"]),
    )
    graph = Outline(*state["graph"]) if "graph" in state else None
    return saved, Position.of(checkpoint, metadata, state["salt"], state["turn"], graph)


def address(thread_id: str, namespace: str, checkpoint_id: str | None) -> RunnableConfig:
    settings = {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    return {"configurable": settings}
