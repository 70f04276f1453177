"""A checkpoint's state as the pages show it, and its place among the others."""

from collections.abc import Iterable, Iterator

from checkpoints.content.parsing.graph_states import GraphState
from checkpoints.content.parsing.values import Value, load
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.graph_history import channel_histories, pending_writes_of
from checkpoints.runs.queries.rising_histories import RisingHistories
from checkpoints.runs.storage.states import read_state, read_states


def readable_state(checkpoint: Checkpoint) -> Value:
    """The one way in which a page gets a state. It is not masked yet."""
    state = read_state(checkpoint)
    if not checkpoint.framework:
        return load(state)
    graph = GraphState(state)
    return graph.view(
        pending_writes_of(checkpoint), channel_histories(checkpoint, graph.delta_channels)
    )


def readable_states(run: Run, seqs: Iterable[int]) -> Iterator[tuple[int, Value]]:
    """Several of a run's states in rising order, for a timeline.

    For a graph this gives only the channels' values. Pending writes show in later rows.
    """
    wanted = set(seqs)
    graphs = {each.seq: each for each in run.checkpoints.filter(seq__in=wanted, framework__gt="")}
    histories = RisingHistories()
    for seq, state in read_states(run, wanted):
        if checkpoint := graphs.get(seq):
            graph = GraphState(state)
            yield seq, graph.channels(histories.of(checkpoint, graph, graph.delta_channels))
        else:
            yield seq, load(state)


def previous_of(checkpoint: Checkpoint, *, even_if_hidden: bool = True) -> Checkpoint | None:
    """The checkpoint before, passing over those of other subgraphs."""
    earlier = checkpoint.run.checkpoints.filter(seq__lt=checkpoint.seq)
    if not even_if_hidden:
        earlier = earlier.filter(hidden_by=None)
    return earlier.filter(namespace=checkpoint.namespace).order_by("-seq").first()
