"""The messages of one checkpoint after another, not yet parsed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias
from uuid import UUID

from cachetools import LRUCache

from audit.keys.encryption import Damaged
from checkpoints.content.conversations import unparsed
from checkpoints.content.conversations.unparsed import Found
from checkpoints.content.parsing.graph_states import GraphState, Write
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.graph_history import channel_histories, writes_of
from checkpoints.runs.queries.prepared import checkpoints_between
from checkpoints.runs.storage.states import read_states

_BYTES_AT_ONCE = 64 * 1024 * 1024
_WRITES_AT_ONCE = 16
_GRAPHS_KEPT = 4

# It is given each state that is read, so that another reader need not decode it again.
OnRead: TypeAlias = Callable[[Checkpoint, bytes | GraphState, Found], None]


def messages_of(
    run: Run, first: int, last: int, on_read: OnRead | None = None
) -> Iterator[tuple[Checkpoint, Found | None]]:
    """Each of these checkpoints in order, with None for one whose state is damaged."""
    graphs = _DeltaChannels(run)
    while batch := _batch(run, first, last):
        for at, state in enumerate(_states(run, batch)):
            checkpoint, found = batch[at], None
            if state is not None:
                read = GraphState(state) if checkpoint.framework else state
                if isinstance(read, GraphState):
                    found = graphs.find(read, batch[at : at + _WRITES_AT_ONCE])
                else:
                    found = unparsed.find_in_json(read)
                if found and on_read:
                    on_read(checkpoint, read, found)
            yield checkpoint, found
        first = batch[-1].seq + 1


def _batch(run: Run, first: int, last: int) -> list[Checkpoint]:
    batch, size = [], 0
    for row in checkpoints_between(run, first, last) if first <= last else ():
        batch.append(row)
        if (size := size + row.size) > _BYTES_AT_ONCE:
            break
    return batch


def _states(run: Run, batch: list[Checkpoint]) -> Iterator[bytes | None]:
    """A damaged state ends the reading of a batch, whose other states are then read one by one."""
    done = 0
    try:
        for _, state in read_states(run, [each.seq for each in batch]):
            yield state
            done += 1
    except Damaged:
        for checkpoint in islice(batch, done, None):
            yield from _states(run, [checkpoint]) if len(batch) > 1 else [None]


class _DeltaChannels:
    """Follows delta channels from step to step, so that no step reads all the writes before it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last: LRUCache[str, tuple[Checkpoint, GraphState, dict[str, list[bytes]]]]
        self._last = LRUCache(_GRAPHS_KEPT)
        self._writes: dict[UUID, list[Write]] = {}

    def find(self, graph: GraphState, upcoming: Sequence[Checkpoint]) -> Found | None:
        """`upcoming` starts with the checkpoint that `graph` is the state of."""
        try:
            replayed = self._replayed(graph, upcoming) if graph.delta_channels else {}
        except Damaged:
            return None
        self._last[upcoming[0].namespace] = upcoming[0], graph, replayed
        return unparsed.find_in_graph(graph.values, replayed)

    def _replayed(
        self, graph: GraphState, upcoming: Sequence[Checkpoint]
    ) -> dict[str, list[bytes]]:
        checkpoint = upcoming[0]
        last = self._last.get(checkpoint.namespace)
        if not last or last[0].framework_id != checkpoint.framework_parent_id:
            histories = channel_histories(checkpoint, graph.delta_channels)
            return {name: unparsed.replay_history(each) for name, each in histories.items()}
        parent, before, replayed = last
        if parent.id not in self._writes:
            self._writes = writes_of(self._run, [parent, *upcoming])
        return {
            name: unparsed.apply_writes(
                replayed.get(name) or unparsed.items_of(before.values.get(name)),
                (write for write in self._writes[parent.id] if write.channel == name),
            )
            for name in graph.delta_channels
        }
