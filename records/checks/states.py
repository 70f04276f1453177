"""Decode every stored state and task output, and compare it with the hash that its entry binds."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Sum

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Stream
from checkpoints.models import Checkpoint, Run, TaskWrites
from checkpoints.runs.storage.states import StoredDelta, decode_states, read_states
from checkpoints.runs.storage.writes import read_writes, writes_digest
from records.checks.runs import PlainCheckpoint

_STATES_AT_ONCE = 256
_WRITES_AT_ONCE = 50
_BYTES_AT_ONCE = 32 * 1024 * 1024


def state_findings(streams: Mapping[UUID, Stream]) -> Iterator[Finding]:
    has_writes = Exists(TaskWrites.objects.filter(run=OuterRef("id")))
    rows = Run.objects.filter(stream__in=streams).only("stream")
    runs = {run.id: run for run in rows.annotate(has_writes=has_writes)}
    for run in runs.values():
        run.stream = streams[run.stream_id]
    whole = {run_id for group in _small_runs(runs) for run_id in _whole_among(group, runs)}
    for run in runs.values():
        for window in () if run.id in whole else _windows(run):
            yield from _check(run, window)
        if run.has_writes:
            writes = run.task_writes.order_by("entry_id").iterator(_WRITES_AT_ONCE)
            while batch := list(islice(writes, _WRITES_AT_ONCE)):
                yield from _check_writes(run, batch)


def _small_runs(run_ids: Iterable[UUID]) -> Iterator[list[UUID]]:
    """In groups whose states can be read with one query, which is most of a short run's cost."""
    sizes = Checkpoint.objects.filter(run__in=[*run_ids]).values_list("run")
    group: list[UUID] = []
    room = _BYTES_AT_ONCE
    for run_id, count, size in sizes.annotate(Count("id"), Sum("size")):
        if count <= _STATES_AT_ONCE and size <= _BYTES_AT_ONCE:
            if size > room:
                yield group
                group, room = [], _BYTES_AT_ONCE
            group.append(run_id)
            room -= size
    yield group


def _whole_among(run_ids: list[UUID], runs: Mapping[UUID, Run]) -> Iterator[UUID]:
    """The other runs are read again, to name what is damaged."""
    rows = Checkpoint.objects.filter(run__in=run_ids).order_by("run_id", "seq")
    stored = rows.values_list("run_id", "seq", "id", "encrypted_state", "encrypted_sha256")
    for run_id, of_one_run in groupby(stored, itemgetter(0)):
        if _is_whole(runs[run_id], list(of_one_run)):
            yield run_id


def _is_whole(run: Run, rows: list[tuple[Any, ...]]) -> bool:
    stream, stored = run.stream, (StoredDelta(seq, key, delta) for _, seq, key, delta, _ in rows)
    # Asking for every number up to the count makes a gap damage.
    seqs = list(range(1, len(rows) + 1))
    try:
        return all(
            hashlib.sha256(state).hexdigest()
            == PlainCheckpoint(id=key, encrypted_sha256=digest, stream=stream).sha256
            for (_, state), (_, _, key, _, digest) in zip(
                decode_states(run, stored, set(seqs), seqs), rows, strict=True
            )
        )
    except Damaged:
        return False


def _windows(run: Run) -> Iterator[dict[int, Checkpoint]]:
    window, size = {}, 0
    rows = run.checkpoints.only("run", "seq", "size", "encrypted_sha256").order_by("seq")
    for checkpoint in rows.iterator(_STATES_AT_ONCE):
        window[checkpoint.seq], size = checkpoint, size + checkpoint.size
        if len(window) == _STATES_AT_ONCE or size > _BYTES_AT_ONCE:
            yield window
            window, size = {}, 0
    if window:
        yield window


def _check(run: Run, window: dict[int, Checkpoint]) -> Iterator[Finding]:
    """An unreadable state aborts the batch, so the remaining states are then read one by one."""
    unread = dict(window)
    try:
        for seq, state in read_states(run, window):
            if hashlib.sha256(state).hexdigest() != window[seq].sha256:
                yield _finding(window[seq], "is not the one that was saved")
            del unread[seq]
    except Damaged as damage:
        for seq, checkpoint in unread.items():
            if len(window) == 1:
                yield _finding(checkpoint, f"cannot be read: {damage}")
            else:
                yield from _check(run, {seq: checkpoint})


def _check_writes(run: Run, rows: list[TaskWrites]) -> Iterator[Finding]:
    entries = run.stream.entries.in_bulk({row.entry_id for row in rows})
    try:
        for row, content in read_writes(run, rows):
            entry = entries.get(row.entry_id)
            bound = entry.content.get("writes", []) if entry else []
            if bound[row.position : row.position + 1] != [writes_digest(row, content)]:
                yield Finding(f"task output {row.id} is not the one that was saved", run.stream_id)
    except Damaged as damage:
        yield Finding(f"a task's output cannot be read: {damage}", run.stream_id)


def _finding(checkpoint: Checkpoint, problem: str) -> Finding:
    text = f"the state of checkpoint {checkpoint.id} (number {checkpoint.seq}) {problem}"
    return Finding(text, checkpoint.run.stream_id)
