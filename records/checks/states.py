"""Decode every stored state, and compare it with the hash that its entry binds."""

import hashlib
from collections.abc import Iterator

from audit.encryption import Damaged
from audit.findings import Finding
from checkpoints.models import Checkpoint, Run
from checkpoints.storage.states import read_states

_STATES_AT_ONCE = 256
_BYTES_AT_ONCE = 32 * 1024 * 1024


def state_findings(run: Run) -> Iterator[Finding]:
    for window in _windows(run):
        yield from _check(run, window)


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
    """One state that cannot be read ends a reading, so the rest are then read one by one."""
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


def _finding(checkpoint: Checkpoint, problem: str) -> Finding:
    text = f"the state of checkpoint {checkpoint.id} (number {checkpoint.seq}) {problem}"
    return Finding(text, checkpoint.run.stream_id)
