"""Catch transcripts and the search index up in the background.

The runs that are due are found from the log's own order, so a save writes nothing for this.
"""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from itertools import chain, zip_longest
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.database import OUTAGES, process_lock
from audit.models import Entry
from audit.refusals import Erased
from checkpoints.models import IndexSweep, Run, SearchIndex
from checkpoints.runs.services.locks import lock_run
from checkpoints.search.queries.unindexed import swept_up_to, unfinished_indexes, unindexed_entries
from checkpoints.search.services.indexing import index_run

logger = logging.getLogger(__name__)

State = SearchIndex.State

_SWEEP_SECONDS = 2.5
_RUN_SECONDS = 0.5
_OLDEST_AT_ONCE = 1000
_NEWEST_AT_ONCE = 200
_MARKED_AT_ONCE = 100
# An entry can be committed after one with a higher id, though not much after.
_SETTLED = timedelta(minutes=1)


def has_work() -> bool:
    return Entry.objects.filter(id__gt=swept_up_to()).exists() or _marked().exists()


def _marked() -> QuerySet[SearchIndex]:
    return unfinished_indexes().filter(state__in=[State.DUE, State.STARTED])


def sweep() -> None:
    """Give each due run a short turn, again and again, until none is due or time is up."""
    deadline = time.monotonic() + _SWEEP_SECONDS
    with suppress(BlockingIOError), process_lock("search index", wait=False):
        # A run that saves all the time gets to its head once in a sweep, and so in batches.
        finished: set[UUID] = set()
        while _round(finished, deadline) and time.monotonic() < deadline:
            pass


def _round(finished: set[UUID], deadline: float) -> bool:
    """Whether it got anywhere."""
    mark = swept_up_to()
    later = Entry.objects.filter(id__gt=mark)
    oldest = [*later.order_by("id").values_list("id", "at")[:_OLDEST_AT_ONCE]]
    behind = _due(later.filter(id__lte=oldest[-1][0])) if oldest else {}
    # Live runs do not wait for a backlog, such as the one after an upgrade.
    newest = _due(later.filter(id__in=later.order_by("-id").values("id")[:_NEWEST_AT_ONCE]))
    backlog = _marked().order_by("-state").values_list("run", flat=True)[:_MARKED_AT_ONCE]
    turns = chain.from_iterable(zip_longest(behind.values(), reversed(newest.values()), backlog))
    due = [each for each in dict.fromkeys(turns) if each and each not in finished]
    for run_id in due:
        if time.monotonic() > deadline:
            break
        if _take_turn(Run.objects.select_related("stream__log").get(id=run_id)):
            finished.add(run_id)
    reached, long_ago = mark, timezone.now() - _SETTLED
    for entry_id, at in oldest:
        if at > long_ago or entry_id in behind:
            break
        reached = entry_id
    if reached > mark:
        IndexSweep.objects.update_or_create(defaults={"entry_id": reached})
    return bool(due) or reached > mark


def _due(entries: QuerySet[Entry]) -> dict[int, UUID]:
    """The run of each entry that waits to be indexed, in the log's order."""
    rows = unindexed_entries(entries).order_by("id")
    found = rows.values_list("id", "stream__run", "stream__run__search_index__state")
    return {entry_id: run_id for entry_id, run_id, state in found if state != State.FAILED}


def _take_turn(run: Run) -> bool:
    """Whether the run needs no further turn."""
    try:
        return index_run(run, seconds=_RUN_SECONDS)
    except Erased:
        return True
    except OUTAGES:
        raise
    except Exception:
        # One run must not hold up the rest. It counts as not indexed until the next rebuild.
        logger.exception("Run %s could not be indexed", run.id)
        with suppress(Erased), transaction.atomic():
            lock_run(run)
            SearchIndex.objects.update_or_create(run=run, defaults={"state": State.FAILED})
        return True
