"""Check a log, or a part of it, in batches of streams, each batch in its own database snapshot.

A change and its entry commit together, so a snapshot always shows both or neither.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from uuid import UUID

from django.db import connections
from django.db.models import F, Min, Q, QuerySet, Sum

from audit.chains import findings_after, is_erased, walk_chains
from audit.database import snapshot
from audit.findings import Finding
from audit.models import Leaf, Log, Stream
from audit.seals.checks import Advance, SealMark, seal_findings, skipped_entries
from audit.seals.trees import not_in_tree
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

_STREAMS_AT_ONCE = 500
_ENTRIES_AT_ONCE = 10_000
# A stream that had more entries than this has only its new ones checked, until its part is due.
LONG_STREAM = 1_000
PARTS = 7


@dataclass(frozen=True)
class Scope:
    """The streams in these parts, and whatever is newer than a seal.

    A part is a range of stream ids, which are random. Part 0 also has all that is in no stream.
    """

    parts: frozenset[int]
    since: SealMark | None = None

    def holds(self, stream: str) -> Q:
        """`stream` names a column with the id of a stream."""
        if len(self.parts) == PARTS:
            return Q()
        ranges = ((_first_id(part), _first_id(part + 1) - 1) for part in self.parts)
        bounds = ((f"{stream}__range", (UUID(int=a), UUID(int=b))) for a, b in ranges)
        return Q(*bounds, _connector=Q.OR)


EVERYTHING = Scope(frozenset(range(PARTS)))


def _first_id(part: int) -> int:
    return part * 2**128 // PARTS


def steps_in(log: Log, scope: Scope) -> int:
    """About how far `advance` will count. An entry is checked in its chain, and as a leaf."""
    entries = log.streams.filter(scope.holds("id")).aggregate(n=Sum("length", default=0))["n"]
    leaves = sum(log.origins.values_list("size", flat=True))
    new = max(leaves - scope.since.size, 0) if scope.since else 0
    return int(entries) + new + (leaves if 0 in scope.parts else new)


def log_findings(
    log: Log, advance: Advance, scope: Scope = EVERYTHING, *, processes: int = 1
) -> Iterator[Finding]:
    """`advance` reports progress. It is never called inside a snapshot, so it may write."""
    streams = log.streams.filter(scope.holds("id"))
    if processes > 1:
        yield from _findings_side_by_side(log, streams, advance, processes)
    else:
        yield from _findings_in(log, streams, advance)
    yield from skipped_entries(log, scope.holds("stream__id"))
    if scope.since:
        yield from _findings_in_new(log, scope, scope.since, advance)
        if 0 not in scope.parts:
            yield from seal_findings(log, advance, scope.since)
            return
    yield from sum_findings(log)
    yield from pack_findings(log)
    yield from seal_findings(log, advance)
    strays = Run.objects.filter(tenant__log=log).exclude(stream__log=log)
    for run_id, stream_id in strays.values_list("id", "stream").iterator():
        yield Finding(f"run {run_id} has no entry in this log", stream_id)


def _findings_in_new(
    log: Log, scope: Scope, since: SealMark, advance: Advance
) -> Iterator[Finding]:
    """Leaves say what is new, since an entry with a low id may commit late."""
    unsealed = not_in_tree(log.entries.filter(stream__unsealed_from__lte=F("id")))
    unsealed = unsealed.filter(stream__in=log.streams.exclude(unsealed_from=None))
    leaves = Leaf.objects.filter(origin__in=[*log.origins.filter(number=since.origin)])
    first_new: dict[UUID, int] = {}
    # In this order, an entry that is sealed meanwhile is not missed by both.
    for new in (unsealed, leaves.filter(index__gte=since.size)):
        for stream_id, seq in new.values_list("stream_id").annotate(Min("seq")):
            first_new[stream_id] = min(seq, first_new.get(stream_id, seq))
    others = log.streams.exclude(scope.holds("id")) if len(scope.parts) < PARTS else None
    stream_ids = iter(first_new)
    while others is not None and (some := list(islice(stream_ids, _STREAMS_AT_ONCE))):
        long = {each for each in some if first_new[each] > LONG_STREAM + 1}
        yield from _findings_in(log, others.filter(id__in={*some} - long), advance)
        for stream_id in long:
            with snapshot():
                for stream in others.filter(id=stream_id):
                    yield from findings_after(stream, first_new[stream_id] - 1)
            advance(0)


def _findings_in(log: Log, streams: QuerySet[Stream], advance: Advance) -> Iterator[Finding]:
    for stream_ids, entries in _batches(streams):
        with snapshot():
            yield from stream_findings(log, stream_ids)
        advance(entries)


def _findings_side_by_side(
    log: Log, streams: QuerySet[Stream], advance: Advance, processes: int
) -> Iterator[Finding]:
    """Batches do not depend on each other, and a check is bound by Python's one core."""
    # A connection must not be used on both sides of a fork, which the first task causes.
    connections.close_all()
    with ProcessPoolExecutor(processes, get_context("fork")) as pool:
        pool.submit(int).result()
        batches = _batches(streams)
        running: deque[tuple[Future[list[Finding]], int]] = deque()
        while True:
            for stream_ids, entries in islice(batches, 2 * processes - len(running)):
                running.append((pool.submit(_batch_findings, log.id, stream_ids), entries))
            if not running:
                return
            oldest, entries = running.popleft()
            yield from oldest.result()
            advance(entries)


def _batch_findings(log_id: UUID, stream_ids: list[UUID]) -> list[Finding]:
    with snapshot():
        return list(stream_findings(Log.objects.get(id=log_id), stream_ids))


def _batches(rows: QuerySet[Stream]) -> Iterator[tuple[list[UUID], int]]:
    streams = rows.order_by("id").values_list("id", "length")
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
    readable = {stream.id: stream for stream in streams if not is_erased(stream)}
    comparison, with_content = Comparison(readable.values()), [*readable]
    for met in walk_chains(streams):
        if isinstance(met, Finding):
            yield met
        else:
            yield from comparison.replay(met)
    yield from comparison.findings()
    if erased := set(stream_ids) - set(with_content):
        yield from erased_findings(erased)
        yield from erased_draw_findings(erased)
    yield from state_findings(readable)
    yield from transcript_findings(with_content)
    yield from search_index_findings(with_content)
    yield from grounds_findings(with_content)
    yield from share_findings(log, with_content)
