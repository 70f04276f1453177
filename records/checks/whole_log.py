"""Check a whole log in batches of streams, each batch in its own database snapshot.

A change and its entry commit together, so a snapshot always shows both or neither.
"""

from collections.abc import Iterator
from uuid import UUID

from audit.chains import is_erased, walk_chain
from audit.database import snapshot
from audit.findings import Finding
from audit.models import Entry, Log, Stream
from audit.seals.checks import Advance, seal_findings
from checkpoints.models import Run
from records.checks.grounds import grounds_findings
from records.checks.packs import pack_findings
from records.checks.retention import erased_findings
from records.checks.samples import erased_draw_findings
from records.checks.search_index import search_index_findings
from records.checks.states import state_findings
from records.checks.tables import Comparison
from records.checks.totals import share_findings, sum_findings
from records.checks.transcripts import transcript_findings

_STREAMS_AT_ONCE = 200
_ENTRIES_AT_ONCE = 10_000


def steps_in(log: Log) -> int:
    """The total for the progress bar. Each entry is checked twice: in its chain, and as a leaf."""
    return log.entries.count() + sum(log.origins.values_list("size", flat=True))


def log_findings(log: Log, advance: Advance) -> Iterator[Finding]:
    """`advance` reports progress. It is never called inside a snapshot, so it may write."""
    for stream_ids, entries in _batches(log):
        with snapshot():
            yield from stream_findings(log, stream_ids)
        advance(entries)
    yield from sum_findings(log)
    yield from pack_findings(log)
    yield from seal_findings(log, advance)
    strays = Run.objects.filter(tenant__log=log).exclude(stream__log=log)
    for run_id, stream_id in strays.values_list("id", "stream").iterator():
        yield Finding(f"run {run_id} has no entry in this log", stream_id)


def _batches(log: Log) -> Iterator[tuple[list[UUID], int]]:
    streams = log.streams.order_by("id").values_list("id", "length")
    page = list(streams[:_STREAMS_AT_ONCE])
    while page:
        stream_ids, entries = [], 0
        for stream_id, length in page:
            stream_ids.append(stream_id)
            entries += length
            if entries > _ENTRIES_AT_ONCE:
                break
        yield stream_ids, entries
        page = list(streams.filter(id__gt=stream_ids[-1])[:_STREAMS_AT_ONCE])


def stream_findings(log: Log, stream_ids: list[UUID]) -> Iterator[Finding]:
    streams: list[Stream] = list(log.streams.filter(id__in=stream_ids).order_by("id"))
    # An erased stream's rows cannot be compared with entries that nobody can read any more.
    with_content = [stream.id for stream in streams if not is_erased(stream)]
    comparison = Comparison(with_content)
    for stream in streams:
        for met in walk_chain(stream):
            if isinstance(met, Entry):
                yield from comparison.replay(met)
            else:
                yield Finding(met, stream.id)
    yield from comparison.findings()
    if erased := set(stream_ids) - set(with_content):
        yield from erased_findings(erased)
        yield from erased_draw_findings(erased)
    for run in Run.objects.filter(stream__in=with_content).select_related("stream"):
        yield from state_findings(run)
    yield from transcript_findings(with_content)
    yield from search_index_findings(with_content)
    yield from grounds_findings(with_content)
    yield from share_findings(log, with_content)
