"""Delta channels for a timeline, which would otherwise walk up the parents again at each step."""

from collections.abc import Collection

from checkpoints.content.parsing.graph_states import GraphState, History
from checkpoints.models import Checkpoint
from checkpoints.runs.queries.graph_history import channel_histories, writes_of


class RisingHistories:
    """`channel_histories` for checkpoints in rising order, each built on that of its parent."""

    def __init__(self) -> None:
        self._last: Checkpoint | None = None
        self._known: dict[str, History] = {}

    def of(
        self, checkpoint: Checkpoint, graph: GraphState, channels: Collection[str]
    ) -> dict[str, History]:
        last, known = self._last, self._known
        parent = checkpoint.seq - 1, checkpoint.namespace, checkpoint.framework_parent_id
        follows = last and (last.seq, last.namespace, last.framework_id) == parent
        if last and follows and channels and known.keys() >= set(channels):
            added = writes_of(checkpoint.run, [last])[last.id]
            histories = {
                name: History(
                    known[name].seed,
                    known[name].writes + [write for write in added if write.channel == name],
                )
                for name in channels
            }
        else:
            histories = channel_histories(checkpoint, channels)
        self._last = checkpoint
        self._known = histories | {name: History(value) for name, value in graph.values.items()}
        return histories
