"""Decode every stored state and task output, and compare it with the hash that its entry binds."""

import hashlib
from collections.abc import Iterator
from itertools import islice

from audit.findings import Finding
from audit.keys.encryption import Damaged
from checkpoints.models import Checkpoint, Run, TaskWrites
from checkpoints.runs.storage.states import read_states
from checkpoints.runs.storage.writes import read_writes, writes_digest

_STATES_AT_ONCE = 256
_WRITES_AT_ONCE = 50
_BYTES_AT_ONCE = 32 * 1024 * 1024


def state_findings(run: Run) -> Iterator[Finding]:
    for window in _windows(run):
        yield from _check(run, window)
    rows = run.task_writes.order_by("entry_id").iterator(_WRITES_AT_ONCE)
    while batch := list(islice(rows, _WRITES_AT_ONCE)):
        yield from _check_writes(run, batch)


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
