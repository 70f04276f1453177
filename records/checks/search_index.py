"""Check that each run's search index is whole, since a changed one could hide it from a search.

An index that is marked as unfinished hides nothing: searches count its run as not indexed.
"""

from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Entry
from checkpoints.models import SearchIndex
from checkpoints.search.queries.unindexed import swept_up_to, unfinished_indexes, unindexed_entries
from checkpoints.search.storage.filters import digest_of
from checkpoints.search.storage.parts import (
    FILTER_TABLES,
    read_parts,
    read_passages,
    stored_passages,
)


def search_index_findings(stream_ids: list[UUID]) -> Iterator[Finding]:
    passed = Entry.objects.filter(stream__in=stream_ids, id__lte=swept_up_to())
    lacking = unindexed_entries(passed).exclude(stream__run__in=unfinished_indexes().values("run"))
    for stream_id in lacking.values_list("stream", flat=True).distinct():
        yield Finding("the search index is missing, or lacks some of the run", stream_id)
    digests: dict[UUID, set[tuple[int, int, bytes]]] = defaultdict(set)
    for kind, table in enumerate(FILTER_TABLES):
        for row in table._default_manager.filter(run__stream__in=stream_ids).iterator(50):
            digests[row.run_id].add((row.number, kind, digest_of(row)))
    indexes = SearchIndex.objects.filter(run__stream__in=stream_ids, state=SearchIndex.State.BUILT)
    for index in indexes.select_related("run__stream"):
        try:
            _check(index, digests[index.run_id])
        except Damaged as damage:
            yield Finding(f"the search index is damaged: {damage}", index.run.stream_id)


def _check(index: SearchIndex, stored: set[tuple[int, int, bytes]]) -> None:
    run, written = index.run, set()
    for number, part in enumerate(read_parts(run, index)):
        read_passages(run, number, part, stored_passages(run, number))
        written |= {(number, kind, each) for kind, each in enumerate(part.filter_digests) if each}
    if stored != written:
        raise Damaged("a filter is missing, or is not the one that was written")
