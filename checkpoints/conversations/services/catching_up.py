"""Bring a run's stored transcript up to its newest checkpoint.

The work is done without a lock. It is written only if no other process has written meanwhile.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from uuid import UUID

from django.db import transaction

from audit.actors import SYSTEM
from audit.database import in_snapshot
from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased
from checkpoints.conversations.queries.folding import Folding
from checkpoints.conversations.queries.messages import OnRead
from checkpoints.conversations.storage.transcripts import (
    Stored,
    stored_indexes,
    stored_token,
    write_rows,
)
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.runs.services.locks import lock_run

logger = logging.getLogger(__name__)

_MOST_UNSAVED_BYTES = 16 * 1024 * 1024


class _Overtaken(Exception):
    """Another process wrote the transcript first."""


@dataclass(frozen=True)
class Progress:
    stored: Stored
    head_seq: int

    @property
    def is_behind(self) -> bool:
        return self.stored.seq < self.head_seq


def progress_of(runs: Iterable[Run]) -> dict[UUID, Progress]:
    """Each run's stored transcript, in one query. Erased runs are left out."""
    by_id = {run.id: run for run in runs}
    found = {}
    for run_id, head_seq, version, seq, index in stored_indexes(list(by_id)):
        stored = Stored(by_id[run_id])
        if index is not None:
            try:
                stored = Stored.open(stored.run, version, seq, bytes(index))
            except Damaged as damage:
                stored = _in_place_of_damaged(stored.run, bytes(index), damage)
        found[run_id] = Progress(stored, head_seq)
    return found


def catch_up(
    run: Run,
    *,
    seconds: float = inf,
    up_to: int | None = None,
    failed: Stored | None = None,
    unsaved: int = 0,
    on_read: OnRead | None = None,
) -> Stored:
    """The transcript, as far as `seconds` of work bring it. Raises `Erased`.

    With `up_to`, it stops at that checkpoint.
    `failed` is one whose rows could not be read. It is made anew unless it has only been outdated.
    If fewer than `unsaved` checkpoints and turns are new, they are folded in memory only.
    """
    deadline, wanted = time.monotonic() + seconds, up_to
    while True:
        if not (progress := progress_of([run]).get(run.id)):
            raise Erased()
        # A run that keeps saving is not chased.
        stored, wanted = progress.stored, wanted or progress.head_seq
        if failed and stored.token and failed.token == stored.token:
            stored = _in_place_of_damaged(run, stored.token, "a part of it cannot be read")
        is_new = not stored.seq
        try:
            if stored.seq < wanted:
                _fold(stored, wanted, deadline, unsaved, on_read)
        except (Damaged, _Overtaken):
            # If a transcript that was begun anew fails too, the damage is not in its rows.
            if is_new and stored_token(run) == stored.token:
                raise
            failed = stored
        else:
            return stored


def _in_place_of_damaged(run: Run, token: bytes, damage: object) -> Stored:
    logger.error("The transcript of run %s is damaged, and is made anew: %s", run.id, damage)
    return Stored(run, token, replaces_damage=True)


def record_rebuild(run: Run, what: str) -> None:
    """Call this where damaged rows are overwritten, or verification would never learn of them."""
    record(run.stream, Event.REBUILT, actor=SYSTEM, subject=run.id, content={"what": what})


def _fold(
    stored: Stored, head_seq: int, deadline: float, unsaved: int, on_read: OnRead | None
) -> None:
    folding, steps, turns = Folding(stored, head_seq), head_seq - stored.seq, stored.turns.count
    for _ in folding.steps(on_read):
        if time.monotonic() > deadline:
            break
        if stored.turns.unsaved_bytes > _MOST_UNSAVED_BYTES and not in_snapshot():
            _save(stored, folding)
    if max(steps, stored.turns.count - turns) < unsaved and not stored.replaces_damage:
        # This brings the index up to date.
        folding.rows()
    else:
        _save(stored, folding)


def _save(stored: Stored, folding: Folding) -> None:
    rows = folding.rows()
    if in_snapshot():
        return
    with transaction.atomic():
        # The lock keeps an erasure out, which would otherwise leave these rows behind.
        lock_run(stored.run)
        if stored_token(stored.run) != stored.token:
            raise _Overtaken
        write_rows(rows, chunk_count=len(stored.index.chunks))
        if stored.replaces_damage:
            record_rebuild(stored.run, "conversation")
    stored.replaces_damage = False
    stored.token = bytes(rows.transcript.encrypted_index)
    stored.turns.mark_saved()
