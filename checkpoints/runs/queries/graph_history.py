"""A framework's thread: a run whose checkpoints have parents, and the writes of their tasks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from uuid import UUID

from django.db.models import QuerySet

from checkpoints.content.parsing.graph_states import (
    GraphState,
    History,
    Write,
    effective_writes,
    writes_when_stalled,
)
from checkpoints.models import Checkpoint, Run, TaskWrites
from checkpoints.runs.queries.prepared import writes_from
from checkpoints.runs.storage.states import read_states
from checkpoints.runs.storage.writes import read_writes

_ANCESTORS_AT_ONCE = 128


def by_framework_ids(run_id: UUID, ids: Collection[str]) -> QuerySet[Checkpoint]:
    # `framework_id__gt` repeats the partial index's condition, so that the database uses it.
    return Checkpoint.objects.filter(run_id=run_id, framework_id__gt="", framework_id__in=ids)


def pending_writes_of(checkpoint: Checkpoint) -> list[Write]:
    """The writes that no later checkpoint shows, because none follows or the step stalled."""
    writes = writes_of(checkpoint.run, [checkpoint])[checkpoint.id]
    later = checkpoint.run.checkpoints.filter(seq__gt=checkpoint.seq)
    has_child = later.filter(framework_parent_id=checkpoint.framework_id).exists()
    return writes_when_stalled(writes) if has_child else writes


def writes_of(run: Run, checkpoints: Sequence[Checkpoint]) -> dict[UUID, list[Write]]:
    """The writes in effect on each of a run's checkpoints."""
    ids = {checkpoint.framework_id for checkpoint in checkpoints}
    stored: dict[tuple[str, str], list[tuple[TaskWrites, bytes]]] = defaultdict(list)
    saved = (
        writes_from(run.id, *ids) if len(ids) == 1 else run.task_writes.filter(framework_id__in=ids)
    )
    for row, content in read_writes(run, saved):
        stored[row.namespace, row.framework_id].append((row, content))
    # An id can be used again after it was deleted, and then starts without the old writes.
    deletions = defaultdict(list)
    if stored:
        deleted = by_framework_ids(run.id, ids).filter(hidden_by__isnull=False)
        for namespace, name, at in deleted.values_list("namespace", "framework_id", "hidden_by"):
            deletions[namespace, name].append(at or 0)
    found = {}
    for checkpoint in checkpoints:
        place = checkpoint.namespace, checkpoint.framework_id
        since = max((at for at in deletions[place] if at < checkpoint.entry_id), default=0)
        rows = sorted(stored[place], key=lambda pair: (pair[0].entry_id, pair[0].position))
        found[checkpoint.id] = effective_writes(
            content for row, content in rows if row.entry_id > since
        )
    return found


def channel_histories(checkpoint: Checkpoint, channels: Collection[str]) -> dict[str, History]:
    """Walk up the parents until each channel has a whole value.

    Hidden and superseded ancestors count: their writes are part of this checkpoint's state.
    """
    histories = {channel: History() for channel in channels}
    unseeded = set(channels)
    batches = _ancestors(checkpoint)
    while unseeded and (batch := next(batches, None)):
        run = batch[0].run
        seeds = {
            seq: {
                name: value for name, value in GraphState(state).values.items() if name in unseeded
            }
            for seq, state in read_states(run, [ancestor.seq for ancestor in batch])
        }
        writes = writes_of(run, batch)
        for ancestor in batch:
            for write in reversed(writes[ancestor.id]):
                if write.channel in unseeded:
                    histories[write.channel].writes.append(write)
            for channel in unseeded & seeds[ancestor.seq].keys():
                histories[channel].seed = seeds[ancestor.seq][channel]
                unseeded.remove(channel)
    for history in histories.values():
        history.writes.reverse()
    return histories


def _ancestors(checkpoint: Checkpoint) -> Iterator[list[Checkpoint]]:
    """The ancestors, nearest first, in batches. A fork's continue in the run it came from."""
    run, wanted, below = checkpoint.run, checkpoint.framework_parent_id, checkpoint.seq
    while wanted:
        earlier = run.checkpoints.filter(namespace=checkpoint.namespace, seq__lt=below)
        rows = list(earlier.order_by("-seq")[:_ANCESTORS_AT_ONCE])
        batch = []
        for row in rows:
            if wanted and row.framework_id == wanted:
                batch.append(row)
                wanted = row.framework_parent_id
        if batch:
            yield batch
        if rows:
            below = rows[-1].seq
        elif source := run.forked_from:
            run, below = source.run, source.seq
        else:
            return
