"""Find terms in a run's passages as a reader would see them, and quote the places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from checkpoints.content.masking.masker import Masker
from checkpoints.content.search.matching import Term
from checkpoints.content.search.passages import Passage, texts_of
from checkpoints.content.search.words import composed, fold, unfolded_span

MOST_SNIPPETS = 3
_BEFORE, _AFTER = 60, 120
_MOST_MARKS = 10


@dataclass(frozen=True)
class Excerpt:
    passage: Passage
    text: str
    spans: list[tuple[int, int]]


class Reading:
    """Passages, earliest first. Only those that hold a term are masked, and each only once.

    `known` are the run's secrets, or None for a reader who has revealed them.
    """

    def __init__(self, passages: Iterable[Passage], known: frozenset[str] | None) -> None:
        self._passages = sorted(passages, key=lambda each: (not each.seq, each.seq))
        self._known = known
        self._shown: dict[int, list[tuple[str, str]]] = {}

    def excerpts(self, terms: Sequence[Term]) -> list[Excerpt]:
        """Nothing, unless each term is found. The first excerpt is of the earliest match."""
        places = [[*islice(self._places_of(term), MOST_SNIPPETS)] for term in terms]
        if not all(places):
            return []
        ranked = sorted((rank, place) for each in places for rank, place in enumerate(each))
        chosen = [*dict.fromkeys(place for _, place in ranked)][:MOST_SNIPPETS]
        return [
            _excerpt(self._passages[number], *self._shown[number][at], terms)
            for number, at in sorted(chosen)
        ]

    def _places_of(self, term: Term) -> Iterator[tuple[int, int]]:
        """The numbers of a passage and of one of its texts. A text that repeats is given once."""
        seen = set()
        for number, passage in enumerate(self._passages):
            if not passage.may_hold(term.words):
                continue
            if term.is_in(passage.folded, in_reference=passage.is_reference):
                for at, (text, folded) in enumerate(self._texts(number)):
                    if text not in seen and term.is_in(folded, in_reference=passage.is_reference):
                        seen.add(text)
                        yield number, at

    def _texts(self, number: int) -> list[tuple[str, str]]:
        if number not in self._shown:
            value = self._passages[number].value
            if self._known is not None:
                value = Masker(value, known=self._known).mask(value)
            self._shown[number] = [(text, fold(text)) for text in map(composed, texts_of(value))]
        return self._shown[number]


def _excerpt(passage: Passage, text: str, folded: str, terms: Sequence[Term]) -> Excerpt:
    found = sorted(
        span
        for term in terms
        for span in islice(term.spans(folded, in_reference=passage.is_reference), _MOST_MARKS)
    )
    spans = [unfolded_span(text, *span) for span in found if span[1] <= found[0][1] + _AFTER]
    start, end = max(spans[0][0] - _BEFORE, 0), max(spans[0][1] + _AFTER, spans[-1][1])
    if start:
        start = text.find(" ", start, spans[0][0]) + 1 or start
    if end < len(text) and (space := text.rfind(" ", spans[-1][1], end)) > 0:
        end = space
    opening, closing = "…" * bool(start), "…" * (end < len(text))
    marks: list[tuple[int, int]] = []
    for first, last in spans:
        first, last = first - start + len(opening), last - start + len(opening)
        if marks and first <= marks[-1][1]:
            first, last = marks[-1][0], max(last, marks.pop()[1])
        marks.append((first, last))
    return Excerpt(passage, opening + text[start:end] + closing, marks)
