"""What the search box and a pasted list find: runs with just that reference, then content."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from django.db.models import QuerySet

from audit.refusals import Invalid
from checkpoints.models import Run
from checkpoints.search.pasted_lists import is_code
from checkpoints.search.queries.references import (
    MOST_RUNS,
    id_in,
    runs_by_reference,
    too_many_runs,
)
from checkpoints.search.queries.search import PAGE, exact_candidates, exact_matches
from checkpoints.search.services.searching import Match, Search
from checkpoints.visibility.read_log import log_listing
from tenants.models import Person, Tenant


@dataclass(frozen=True)
class Found:
    """A page of results. The next is asked for with its `before` or its `cursor`, if it has one."""

    exact: list[Match]
    others: list[Match]
    before: Run | None = None
    cursor: str | None = None

    @property
    def matches(self) -> list[Match]:
        return [*self.exact, *self.others]


@dataclass(frozen=True)
class BoxSearch:
    tenant: Tenant
    runs: QuerySet[Run]
    text: str
    actor: Person
    said_by: str = ""
    reveal_reason: str = ""
    # Whether FR-1 also finds FR-10 although a run has just FR-1.
    partial: bool = False

    @cached_property
    def is_reference(self) -> bool:
        # Nobody says a reference. A revealed one is left to `Search`, which logs the reveal.
        if self.said_by or (self.reveal_reason and not id_in(self.text)):
            return False
        return next(exact_matches(self.runs, self.text), None) is not None

    @cached_property
    def content(self) -> Search:
        runs = self.runs
        if self.is_reference:
            runs = runs.exclude(id__in=exact_candidates(self.text))
        how = {"said_by": self.said_by, "reveal_reason": self.reveal_reason}
        return Search(self.tenant, runs, actor=self.actor, **how)

    def page(self, *, before: Run | None = None, cursor: str = "") -> Found:
        exact = [] if cursor else self._exact(PAGE + 1, before)
        if len(exact) > PAGE:
            return Found(exact[:PAGE], [], before=exact[PAGE - 1].run)
        try:
            results = self.content.page(
                self.text, cursor=cursor, limit=PAGE, partial=self._takes_beginnings
            )
        except Invalid as refusal:
            self._refuse_unless_reference(refusal)
            return Found(exact, [])
        return Found(exact, results.matches, cursor=results.cursor)

    def all(self, most: int) -> Iterator[Match]:
        """Nothing is searched until the first result is asked for."""
        exact = self._exact(most)
        yield from exact
        try:
            if left := most - len(exact):
                yield from self.content.all(self.text, most=left, partial=self._takes_beginnings)
        except Invalid as refusal:
            self._refuse_unless_reference(refusal)

    @property
    def _takes_beginnings(self) -> bool:
        return self.partial or not self.is_reference

    def _exact(self, most: int, before: Run | None = None) -> list[Match]:
        if not self.is_reference:
            return []
        runs = list(islice(exact_matches(self.runs, self.text, before), most))
        log_listing(runs, "a list of runs", actor=self.actor)
        return [*map(as_match, runs)]

    def _refuse_unless_reference(self, refusal: Invalid) -> None:
        """A reference, or a pasted link, need not be text that content can be searched for."""
        if "text" not in refusal.errors:
            raise refusal
        if not self.is_reference:
            raise Invalid.field("q", refusal.errors["text"][0]) from None


def find_lines(
    search: Search, runs: QuerySet[Run], lines: list[str], *, actor: Person
) -> dict[str, list[Match]]:
    """What each line finds: the runs filed under it, then those that mention it."""
    filed = runs_by_reference(runs, lines)
    log_listing({run for each in filed.values() for run in each}, "a pasted list", actor=actor)
    spellings = {line: [*_first_name_first(line), line] for line in lines}
    mentioned = search.lines(chain(*spellings.values()), most=MOST_RUNS + 1)
    found = {}
    for line in lines:
        matches = {run.id: as_match(run) for run in filed.get(line, ())}
        for spelling in spellings[line]:
            matches |= {match.run.id: match for match in mentioned.get(spelling, ())}
        found[line] = list(matches.values())
    if len({match.run.id for each in found.values() for match in each}) > MOST_RUNS:
        raise too_many_runs()
    return found


def _first_name_first(line: str) -> list[str]:
    """A list says "Müller, Jürgen" where a conversation says "Jürgen Müller"."""
    parts = line.split(",")
    is_name = len(parts) == 2 and not any(map(is_code, line.split()))
    return [f"{parts[1]} {parts[0]}"] if is_name else []


def as_match(run: Run) -> Match:
    return Match(run, [])
