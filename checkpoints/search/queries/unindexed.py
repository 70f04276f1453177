"""Which runs hold something that the index does not. A save writes nothing for this."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from audit.models import Entry
from checkpoints.models import IndexSweep, Run, SearchIndex
from checkpoints.search.queries.sources import INDEXED_EVENTS


def swept_up_to() -> int:
    return IndexSweep.objects.values_list("entry_id", flat=True).first() or 0


def unindexed_entries(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    """Those that added something which their run's index does not hold."""
    entries = entries.filter(event__in=INDEXED_EVENTS, stream__run__isnull=False)
    # No search finds a replay's fork.
    entries = entries.filter(stream__run__replay=None)
    is_behind = Q(stream__run__search_index__entry_id__lt=F("id"))
    entries = entries.filter(is_behind | Q(stream__run__search_index=None))
    return entries.exclude(stream__run__status=Run.Status.ERASED)


def unfinished_indexes() -> QuerySet[SearchIndex]:
    # This repeats the partial index's condition, so that the database uses it.
    return SearchIndex.objects.filter(state__gt=SearchIndex.State.BUILT)


def backlog() -> dict[str, int]:
    """How many runs wait for their index to be made anew, and for how many that failed."""
    failed = unfinished_indexes().filter(state=SearchIndex.State.FAILED).count()
    return {"due": unfinished_indexes().count() - failed, "failed": failed}


def unindexed_among(runs: QuerySet[Run]) -> QuerySet[Run]:
    """It reads only the entries of the last minute or so, and the indexes that are marked."""
    recent = unindexed_entries(Entry.objects.filter(id__gt=swept_up_to()))
    ids = recent.values("stream__run").union(unfinished_indexes().values("run"))
    return among(runs, ids)


def among(runs: QuerySet[Run], ids: QuerySet[Any, Any]) -> QuerySet[Run]:
    """For a few ids. Asked to filter `runs` by them, SQLite would go through all of a tenant's."""
    return Run.objects.filter(Exists(runs.filter(id=OuterRef("id"))), id__in=ids)
