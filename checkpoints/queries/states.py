"""A checkpoint's state as the pages show it, and its place among the others."""

from collections.abc import Iterable, Iterator

from checkpoints.models import Checkpoint, Run
from checkpoints.queries.threads import channel_histories, unabsorbed
from checkpoints.reading.graphs import GraphState, Write
from checkpoints.reading.values import Value, load
from checkpoints.storage.states import read_state, read_states


def readable_state(checkpoint: Checkpoint) -> Value:
    """The one way in which a page gets a state. It is not masked yet."""
    state = read_state(checkpoint)
    if not checkpoint.framework:
        return load(state)
    pending = unabsorbed(checkpoint.run, [checkpoint])
    return _graph_view(checkpoint, state, pending.get(checkpoint.id, []))


def readable_states(run: Run, seqs: Iterable[int]) -> Iterator[tuple[int, Value]]:
    """As `readable_state`, for several of a run's checkpoints in rising order."""
    wanted = set(seqs)
    graphs = {each.seq: each for each in run.checkpoints.filter(seq__in=wanted, framework__gt="")}
    pending = unabsorbed(run, list(graphs.values())) if graphs else {}
    for seq, state in read_states(run, wanted):
        if checkpoint := graphs.get(seq):
            yield seq, _graph_view(checkpoint, state, pending.get(checkpoint.id, []))
        else:
            yield seq, load(state)


def previous_of(checkpoint: Checkpoint) -> Checkpoint | None:
    """The checkpoint before, passing over those of other subgraphs."""
    earlier = checkpoint.run.checkpoints.filter(seq__lt=checkpoint.seq)
    return earlier.filter(namespace=checkpoint.namespace).order_by("-seq").first()


def _graph_view(checkpoint: Checkpoint, state: bytes, pending: list[Write]) -> Value:
    graph = GraphState(state)
    return graph.view(pending, channel_histories(checkpoint, graph.delta_channels))
