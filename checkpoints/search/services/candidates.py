"""The runs that the index cannot rule out, newest first, each with the passages to look in."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from audit.keys.encryption import Damaged
from audit.refusals import Erased
from checkpoints.content.search.matching import Term
from checkpoints.content.search.passages import Passage, Speaker
from checkpoints.conversations.services.transcripts import (
    Transcript,
    fetch_chunks,
    transcript_of,
    transcripts_of,
)
from checkpoints.models import ContentFilter, PromptFilter, Run, SearchIndex, SearchPassages
from checkpoints.models.search_index import BloomFilter
from checkpoints.search.queries.scanning import Candidate, Scan
from checkpoints.search.queries.sources import references_of
from checkpoints.search.queries.unindexed import unindexed_among
from checkpoints.search.services.indexing import turn_passages
from checkpoints.search.storage.filters import FilterKeys, microseconds, time_at
from checkpoints.search.storage.parts import read_parts, read_passages, stored_passages
from tenants.models import Tenant

logger = logging.getLogger(__name__)

# Among this many runs, it is quicker to name them than to scan the tenant's filters.
_FEW_RUNS = 500
_OPENED_AT_ONCE = 60
_NAMED_AT_ONCE = 500
_NEWEST_UNINDEXED = 100
_MOST_UNINDEXED_LABELS = 1000

# A run's start in microseconds, and its id. Results come in the falling order of these.
Position = tuple[int, UUID]


@dataclass(frozen=True)
class Opened:
    run: Run
    # By position, the terms that it may hold.
    terms: list[int]
    passages: list[Passage]


def position_of(run: Run) -> Position:
    return microseconds(run.created_at), run.id


class Candidates:
    """A run that cannot be opened is added to `damaged`, and the search goes on without it."""

    def __init__(
        self,
        tenant: Tenant,
        runs: QuerySet[Run],
        speakers: Sequence[Speaker],
        terms: list[Term],
        damaged: set[UUID],
    ) -> None:
        self._damaged = damaged
        self._tenant, self._runs, self._speakers, self._terms = tenant, runs, speakers, terms
        self._unindexed: dict[UUID, list[Passage]] = {}

    def opened(self, *, needs_all: bool, after: Position | None = None) -> Iterator[Opened]:
        runs = self._runs.filter(created_at__lte=time_at(after[0])) if after else self._runs
        scan = Scan(FilterKeys(self._tenant.log), self._terms, self._speakers, needs_all)
        waiting = self._by_references(runs)
        for earliest, found in scan.batches(self._filters(runs, after)):
            for started in [each for each in waiting if each >= earliest]:
                terms = found.setdefault(started, Candidate()).terms
                terms |= waiting.pop(started)
            starts, size = sorted(found, reverse=True), _OPENED_AT_ONCE
            while starts:
                batch = runs.filter(created_at__in=[*map(time_at, starts[:size])])
                named = sorted(batch, key=position_of, reverse=True)
                # Where filters rule most candidates out, more are named in each query.
                starts, size = starts[size:], size if len(named) > size / 2 else _NAMED_AT_ONCE
                named = [run for run in named if not after or position_of(run) < after]
                for at in range(0, len(named), _OPENED_AT_ONCE):
                    yield from self._open(named[at : at + _OPENED_AT_ONCE], found)

    def _filters(self, runs: QuerySet[Run], after: Position | None) -> QuerySet[BloomFilter]:
        table: type[BloomFilter] = ContentFilter
        if Speaker.SYSTEM in self._speakers:
            table = PromptFilter
        few = [*runs.order_by().values_list("id", flat=True)[: _FEW_RUNS + 1]]
        which = {"run__in": few} if len(few) <= _FEW_RUNS else {"tenant": self._tenant}
        filters = table._default_manager.filter(**which)
        return filters.filter(started__lte=after[0]) if after else filters

    def _by_references(self, runs: QuerySet[Run]) -> dict[int, set[int]]:
        """A new run is found by its references and labels at once, before it is indexed."""
        found: dict[int, set[int]] = defaultdict(set)
        if Speaker.NOBODY in self._speakers:
            newest = [*unindexed_among(runs).order_by("-created_at")[:_NEWEST_UNINDEXED]]
            self._unindexed = references_of(newest, _MOST_UNINDEXED_LABELS)
            for run in newest:
                text = "\0".join({each.folded for each in self._unindexed[run.id]})
                if any(term.is_in(text, in_reference=True) for term in self._terms):
                    found[microseconds(run.created_at)] |= {*range(len(self._terms))}
        return found

    def _open(self, runs: list[Run], found: dict[int, Candidate]) -> Iterator[Opened]:
        candidates = {run.id: found[microseconds(run.created_at)] for run in runs}
        indexes = SearchIndex.objects.in_bulk(candidates)
        # Most runs have one part, so the first ones are fetched together.
        first = {run_id for run_id, each in candidates.items() if 0 in each.parts}
        rows = SearchPassages.objects.filter(run__in=first, number=0)
        blobs = dict(rows.values_list("run", "encrypted_passages"))
        transcripts = self._transcripts([run for run in runs if candidates[run.id].parts])
        fetch_chunks({each: transcripts[each] for each in first & transcripts.keys()}, [0])
        for run in runs:
            candidate, passages = candidates[run.id], [*self._unindexed.get(run.id, ())]
            if run.id in indexes and run.id in transcripts:
                stored = indexes[run.id], bytes(blobs.get(run.id, b"")), transcripts[run.id]
                try:
                    passages += _passages(run, candidate.parts, *stored)
                    if lost := transcripts[run.id].unreadable:
                        self._note(run, Damaged(f"checkpoint {lost[0]} cannot be read"))
                except Erased:
                    continue
                except Damaged as damage:
                    self._note(run, damage)
            spoken = [each for each in passages if each.speaker in self._speakers]
            yield Opened(run, sorted(candidate.terms), spoken)

    def _transcripts(self, runs: list[Run]) -> dict[UUID, Transcript]:
        try:
            return transcripts_of(runs)
        except Damaged as damage:
            if len(runs) > 1:
                return {id_: each for run in runs for id_, each in self._transcripts([run]).items()}
            self._note(runs[0], damage)
            return {}

    def _note(self, run: Run, damage: Damaged) -> None:
        """Its index is marked, so that it counts as not indexed until it has been made anew."""
        logger.error("A search cannot read run %s: %s", run.id, damage)
        built = SearchIndex.objects.filter(run=run).exclude(state=SearchIndex.State.FAILED)
        built.update(state=SearchIndex.State.DUE)
        self._damaged.add(run.id)


def _passages(
    run: Run, numbers: set[int], index: SearchIndex, first: bytes, transcript: Transcript
) -> list[Passage]:
    found: list[Passage] = []
    try:
        for number, part in enumerate(read_parts(run, index)):
            if number in numbers:
                found += turn_passages(transcript, part)
                blob = stored_passages(run, number) if number and part.passages_digest else first
                found += read_passages(run, number, part, blob)
    except Damaged:
        newer = SearchIndex.objects.filter(run=run).first()
        if newer and bytes(newer.encrypted_parts) == bytes(index.encrypted_parts):
            raise
        if newer:
            # It was not damaged, but written between two of the queries.
            return _passages(run, numbers, newer, stored_passages(run, 0), transcript_of(run))
    return found
