"""Catch transcripts up in the background, so that readers seldom have to.

The runs that are due are found from the checkpoints' own order, so a save writes nothing for this.
"""

import logging
import time
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from audit.database import process_lock
from audit.refusals import Erased
from checkpoints.conversations.services.catching_up import catch_up
from checkpoints.conversations.storage.transcripts import VERSION
from checkpoints.models import Checkpoint, Run, TranscriptSweep

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5.0
_RUN_SECONDS = 0.5
_OLDEST_AT_ONCE = 1000
_NEWEST_AT_ONCE = 200
# A checkpoint can be committed after one with a higher entry id, though not much after.
_SETTLED = timedelta(minutes=1)


class _Saved(NamedTuple):
    entry_id: int
    run_id: UUID
    seq: int
    created_at: datetime
    version: int | None
    folded_seq: int | None

    @property
    def is_due(self) -> bool:
        return self.version != VERSION or self.seq > (self.folded_seq or 0)


def sweep() -> None:
    """Give each due run a short turn, again and again, until none is due or time is up."""
    deadline = time.monotonic() + _SWEEP_SECONDS
    with suppress(BlockingIOError), process_lock("transcripts", wait=False):
        # A run that saves all the time gets to its head once in a sweep, and so in batches.
        finished: set[UUID] = set()
        failed: set[UUID] = set()
        while _round(finished, failed, deadline) and time.monotonic() < deadline:
            pass


def _round(finished: set[UUID], failed: set[UUID], deadline: float) -> bool:
    """Whether it got anywhere."""
    marks = TranscriptSweep.objects.filter(version=VERSION)
    mark = marks.values_list("entry_id", flat=True).first() or 0
    later = Checkpoint.objects.filter(entry_id__gt=mark)
    oldest = _saved(later.order_by("entry_id"), _OLDEST_AT_ONCE)
    # Live runs do not wait for a backlog, such as the one after an upgrade.
    newest = _saved(later.order_by("-entry_id"), _NEWEST_AT_ONCE) if oldest else []
    due = _in_turn(_due(oldest, finished), _due(newest, finished))
    for run_id in due:
        if time.monotonic() > deadline:
            break
        try:
            run = Run.objects.select_related("stream").get(id=run_id)
            if catch_up(run, seconds=_RUN_SECONDS).seq >= run.head_seq:
                finished.add(run_id)
        except Erased:
            finished.add(run_id)
        except Exception:
            # One run must not hold up the rest for ever. Its readers will try again.
            logger.exception("The transcript of run %s could not be caught up", run_id)
            failed.add(run_id)
            finished.add(run_id)
    reached, long_ago = mark, timezone.now() - _SETTLED
    for each in oldest:
        if each.created_at > long_ago or (each.is_due and each.run_id not in failed):
            break
        reached = each.entry_id
    if reached > mark:
        TranscriptSweep.objects.exclude(version=VERSION).delete()
        TranscriptSweep.objects.update_or_create(version=VERSION, defaults={"entry_id": reached})
    return bool(due) or reached > mark


def _saved(checkpoints: QuerySet[Checkpoint], most: int) -> list[_Saved]:
    own = ("entry_id", "run_id", "seq", "created_at")
    rows = checkpoints.values_list(*own, "run__transcript__version", "run__transcript__seq")
    return [_Saved(*row) for row in rows[:most]]


def _due(saved: list[_Saved], finished: set[UUID]) -> list[UUID]:
    return [*{each.run_id: None for each in saved if each.is_due and each.run_id not in finished}]


def _in_turn(first: list[UUID], second: list[UUID]) -> list[UUID]:
    return [*dict.fromkeys(filter(None, chain.from_iterable(zip_longest(first, second))))]
