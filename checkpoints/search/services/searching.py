"""Find runs by what was said and done in them.

    search = Search(tenant, filtered_runs, actor=person, said_by="agent")
    search.page('"Gold member"').matches[0].snippets

The index only rules runs out. Each result is confirmed on the text as this reader would see it.
"""

import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from uuid import UUID

from django.db.models import QuerySet

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.refusals import Invalid
from checkpoints.content.parsing.search_terms import whole
from checkpoints.content.search.matching import LONGEST_TEXT, Term, parse_query, phrase
from checkpoints.content.search.passages import Place, Speaker
from checkpoints.content.search.snippets import Excerpt, Reading
from checkpoints.models import Run, SearchIndex, SearchTerm
from checkpoints.models.run import visible_runs
from checkpoints.runs.services.viewing import reveal_found
from checkpoints.search.queries.unindexed import among, unfinished_indexes, unindexed_among
from checkpoints.search.services.candidates import Candidates, Opened, Position, position_of
from checkpoints.visibility.masking import masked, secrets_of
from checkpoints.visibility.read_log import log_listing
from tenants import text as limits
from tenants.access import Caller, Right, require
from tenants.models import Tenant

SAID_BY = ("user", "agent", "tool", "system")

_PAGE_SECONDS = 10
_MOST_NAMED = 20
_CURSOR = "a search's cursor"
_WHAT = "the results of a search"


@dataclass(frozen=True)
class Snippet:
    """A masked piece of text, in which `spans` are the matches."""

    text: str
    spans: list[tuple[int, int]]
    said_by: str
    place: Place
    # A message's number, or the id of a checkpoint, an action or a review.
    key: str
    seq: int | None
    run_url: str

    @property
    def parts(self) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is a match."""
        cuts = [0, *(at for span in self.spans for at in span), len(self.text)]
        pieces = (self.text[start:end] for start, end in pairwise(cuts))
        return [(piece, bool(at % 2)) for at, piece in enumerate(pieces) if piece]

    @property
    def where(self) -> str:
        return {
            Place.MESSAGE: f"Message {self.key}",
            Place.CHECKPOINT: f"Checkpoint {self.seq}",
            Place.LABEL: f"Label of checkpoint {self.seq}",
        }.get(self.place, self.place.capitalize())

    @property
    def url(self) -> str:
        return {
            Place.MESSAGE: f"{self.run_url}?turn={self.key}#turn-{self.key}",
            Place.CHECKPOINT: f"/checkpoints/{self.key}/",
            Place.LABEL: f"/checkpoints/{self.key}/",
            Place.ACTION: f"/actions/{self.key}/",
            Place.REVIEW: f"/reviews/{self.key}/",
            Place.REFERENCE: self.run_url,
        }.get(self.place, f"{self.run_url}#timeline")


@dataclass(frozen=True)
class Match:
    run: Run
    snippets: list[Snippet]

    @property
    def seq(self) -> int | None:
        """The first checkpoint that held a match, or that can have followed a matching action."""
        return self.snippets[0].seq if self.snippets else None


@dataclass(frozen=True)
class Results:
    matches: list[Match]
    cursor: str | None


class Search:
    """Among those of `runs` that the actor may see. With a `reveal_reason`, nothing is masked."""

    def __init__(
        self,
        tenant: Tenant,
        runs: QuerySet[Run],
        *,
        actor: Caller,
        said_by: str = "",
        reveal_reason: str = "",
    ) -> None:
        require(actor, Right.READ_LOG, tenant.id)
        self._tenant, self._actor = tenant, actor
        self._reason = limits.prose("reveal_reason", reveal_reason)
        if reveal_reason.strip():
            require(actor, Right.REVEAL, tenant.id)
        runs = runs.filter(visible_runs(actor), tenant=tenant)
        self._runs = runs.select_related("stream", "origin__stream")
        anyone = [each for each in Speaker if each != Speaker.SYSTEM]
        self._speakers = [Speaker[said_by.upper()]] if said_by else anyone
        self._damaged: set[UUID] = set()
        self._unindexed_before = unindexed_among(self._runs).count()

    def page(
        self, text: str, *, cursor: str = "", limit: int = 50, partial: bool | None = None
    ) -> Results:
        """Newest first. Where very many runs must be opened in vain, a page ends early.

        With `partial`, an unquoted term also finds the words of references and labels that begin
        with it. By default that is so unless the text is some run's whole reference.
        """
        terms, after = self._terms(text, partial), self._position(cursor)
        deadline, matches, has_more = time.monotonic() + _PAGE_SECONDS, list[Match](), False
        for opened in self._candidates(terms).opened(needs_all=True, after=after):
            match = self._match(opened, self._reading(opened), terms)
            if has_more := bool(match and len(matches) == limit):
                break
            matches += [match] if match else []
            after = position_of(opened.run)
            if has_more := time.monotonic() > deadline:
                break
        self._log(matches)
        return Results(matches, self._cursor(after) if has_more and after else None)

    def each(self, text: str, *, partial: bool | None = None) -> Iterator[Match]:
        """Every result, as it is found. The caller logs what it shows, so nothing is revealed."""
        assert not self._reason, "A reveal must be logged. Use `all`."
        return self._each(self._terms(text, partial))

    def all(self, text: str, *, most: int, partial: bool | None = None) -> list[Match]:
        matches = [*islice(self._each(self._terms(text, partial)), most)]
        self._log(matches)
        return matches

    def lines(self, lines: Iterable[str], *, most: int) -> dict[str, list[Match]]:
        """Each line that is found as a phrase, with its runs. It stops after `most` runs."""
        phrases = [
            (line, term) for line in dict.fromkeys(lines) if (term := phrase(line[:LONGEST_TEXT]))
        ]
        terms = [term for _, term in phrases]
        found: dict[str, list[Match]] = {}
        by_run: dict[UUID, Match] = {}
        for opened in self._candidates(terms).opened(needs_all=False) if terms else ():
            reading = self._reading(opened)
            for line, term in map(phrases.__getitem__, opened.terms):
                if match := self._match(opened, reading, [term]):
                    found.setdefault(line, []).append(match)
                    by_run[match.run.id] = match
            if len(by_run) >= most:
                break
        self._log([*by_run.values()])
        return {line: found[line] for line, _ in phrases if line in found}

    def unindexed(self) -> int:
        """How many runs hold something that a search cannot find yet, or could not find.

        A run that was indexed during the search counts too, so that 0 vouches for the results.
        """
        now = unindexed_among(self._runs).count()
        return max(now, self._unindexed_before)

    def unreadable(self) -> list[UUID]:
        """Some of the runs in which this search met damage, or that failed to be indexed."""
        failed = unfinished_indexes().filter(state=SearchIndex.State.FAILED).values("run")
        ids = among(self._runs, failed).order_by("id").values_list("id", flat=True)
        return [*dict.fromkeys([*sorted(self._damaged), *ids[:_MOST_NAMED]])][:_MOST_NAMED]

    def _each(self, terms: list[Term]) -> Iterator[Match]:
        for opened in self._candidates(terms).opened(needs_all=True):
            if match := self._match(opened, self._reading(opened), terms):
                yield match

    def _terms(self, text: str, partial: bool | None) -> list[Term]:
        if partial is None:
            named = SearchTerm.objects.filter(term=whole(text[:LONGEST_TEXT])).values("run")
            # A masked reference must not change the results either.
            runs = among(self._runs, named).select_related("stream", "origin__stream")[:20]
            partial = not any(masked(text, run) == text for run in runs)
        try:
            return parse_query(text, partial=partial)
        except ValueError as error:
            raise Invalid.field("text", str(error)) from None

    def _candidates(self, terms: list[Term]) -> Candidates:
        return Candidates(self._tenant, self._runs, self._speakers, terms, self._damaged)

    def _reading(self, opened: Opened) -> Reading:
        return Reading(opened.passages, None if self._reason else secrets_of(opened.run))

    def _match(self, opened: Opened, reading: Reading, terms: Sequence[Term]) -> Match | None:
        snippets = [_snippet(opened.run, each) for each in reading.excerpts(terms)]
        return Match(opened.run, snippets) if snippets else None

    def _log(self, matches: list[Match]) -> None:
        """Never with what was typed."""
        runs = [match.run for match in matches]
        if self._reason:
            reveal_found(self._tenant, runs, _WHAT, actor=self._actor, reason=self._reason)
        log_listing(runs, _WHAT, actor=self._actor)

    def _cursor(self, position: Position) -> str:
        """It is encrypted, since it may name a run that was opened in vain."""
        plain = position[0].to_bytes(8) + position[1].bytes
        blob = encrypt(self._tenant.stream.key, plain, associated_data=_CURSOR)
        return urlsafe_b64encode(blob).decode()

    def _position(self, cursor: str) -> Position | None:
        if not cursor:
            return None
        try:
            blob = urlsafe_b64decode(cursor)
            plain = decrypt(self._tenant.stream.key, blob, associated_data=_CURSOR)
        except (Damaged, ValueError):
            raise Invalid.field("cursor", "Send the last answer's cursor as it is.") from None
        return int.from_bytes(plain[:8]), UUID(bytes=plain[8:])


def _snippet(run: Run, excerpt: Excerpt) -> Snippet:
    passage = excerpt.passage
    return Snippet(
        text=excerpt.text,
        spans=excerpt.spans,
        said_by=passage.speaker.name.lower() if passage.speaker else "",
        place=passage.place,
        key=passage.key,
        seq=passage.seq or None,
        run_url=run.get_absolute_url(),
    )
