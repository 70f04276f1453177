"""Scan a tenant's filters, newest run first, for the runs that may hold some terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import and_, itemgetter, or_
from typing import Any

from django.db.models import BinaryField, F, QuerySet
from django.db.models.functions import Substr

from audit.database import plain_rows
from checkpoints.content.search.bloom import STRIPE_BYTES, Probe, probes_for
from checkpoints.content.search.matching import Term
from checkpoints.content.search.passages import Speaker
from checkpoints.models.search_index import BloomFilter
from checkpoints.search.storage.filters import FilterKeys, FilterStack

# The first batch is enough for a common word. Later ones grow, since each costs a query.
_FIRST_BATCH, _LARGEST_BATCH = 400, 25_000
_LARGEST_BATCH_OF_WHOLE_FILTERS = 5_000
# With more stripes than this to read, it is quicker to fetch whole filters.
_MOST_STRIPES = 16
_STARTED, _NUMBER, _STRIPES, _NONCE, _FETCHED = range(5)


@dataclass
class Candidate:
    """The terms, by position, that may be in the runs that started at one moment, and where."""

    terms: set[int] = field(default_factory=set)
    parts: set[int] = field(default_factory=set)


class Scan:
    def __init__(
        self, keys: FilterKeys, terms: Sequence[Term], speakers: Sequence[Speaker], needs_all: bool
    ) -> None:
        self._keys, self._needs_all = keys, needs_all
        self._probes = [probes_for(term, speakers, keys.for_words) for term in terms]
        stripes = {probe.stripe for term in self._probes for each in term for probe in each}
        self._stripes = sorted(stripes) if len(stripes) <= _MOST_STRIPES else []

    def batches(self, filters: QuerySet[BloomFilter]) -> Iterator[tuple[int, dict[int, Candidate]]]:
        """Each has the earliest start that it covers, and its candidates by their starts."""
        fetched: list[Any] = [
            Substr(
                "encrypted_bits",
                stripe % F("stripes") * STRIPE_BYTES + 1,
                STRIPE_BYTES,
                output_field=BinaryField(),
            )
            for stripe in self._stripes
        ] or ["encrypted_bits"]
        rows = filters.values_list("started", "number", "stripes", "nonce", *fetched)
        largest = _LARGEST_BATCH if self._stripes else _LARGEST_BATCH_OF_WHOLE_FILTERS
        size, left = _FIRST_BATCH, rows.order_by("-started")
        while len(batch := plain_rows(left[:size])) == size:
            # A run's parts must be in one batch, so the last run's are all fetched.
            earliest = batch[-1][_STARTED]
            while batch and batch[-1][_STARTED] == earliest:
                batch.pop()
            yield earliest, self._candidates(batch + plain_rows(rows.filter(started=earliest)))
            size = min(size * 4, largest)
            left = rows.filter(started__lt=earliest).order_by("-started")
        yield 0, self._candidates(batch)

    def _candidates(self, rows: list[Any]) -> dict[int, Candidate]:
        found: dict[int, Candidate] = defaultdict(Candidate)
        in_parts = {row[_STARTED] for row in rows if row[_NUMBER]}
        rows.sort(key=itemgetter(_STRIPES))
        for stripes, group in groupby(rows, itemgetter(_STRIPES)):
            columns = [*zip(*group, strict=True)]
            starts, stack = columns[_STARTED], self._stack(stripes, columns)
            passing = [_any(stack, probes) for probes in self._probes]
            wanted = stack.everyone
            if self._needs_all:
                # The other terms may be in another part of the run.
                wanted = reduce(and_, passing)
                wanted |= int.from_bytes(bytes(map(in_parts.__contains__, starts)))
            for term, members in enumerate(passing):
                for at in _positions(members & wanted, len(starts)):
                    found[starts[at]].terms.add(term)
                    found[starts[at]].parts.add(columns[_NUMBER][at])
        least = len(self._probes) if self._needs_all else 1
        return {started: each for started, each in found.items() if len(each.terms) >= least}

    def _stack(self, stripes: int, columns: list[Any]) -> FilterStack:
        data = [b"".join(column) for column in columns[_FETCHED:]]
        if self._stripes:
            pairs = zip(self._stripes, data, strict=True)
            fetched = {stripe % stripes: (each, 0) for stripe, each in pairs}
        else:
            fetched = {stripe: (data[0], stripe * STRIPE_BYTES) for stripe in range(stripes)}
        return FilterStack(self._keys, stripes, columns[_NONCE], fetched)


def _any(stack: FilterStack, alternatives: list[list[Probe]]) -> int:
    return reduce(or_, map(stack.passing, alternatives))


def _positions(members: int, count: int) -> Iterator[int]:
    flags, at = members.to_bytes(count) if members else b"", -1
    while (at := flags.find(1, at + 1)) >= 0:
        yield at
