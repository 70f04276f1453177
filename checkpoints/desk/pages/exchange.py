"""What the agent and the user said last, fitted to one screen. All text here is masked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple
from unicodedata import east_asian_width

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.findings import exchange_in, is_spoken
from checkpoints.content.grounds.shown import Said, SourcedValue
from checkpoints.content.grounds.spellings import Span
from checkpoints.content.masking.lens import Lens
from checkpoints.conversations.services.transcripts import Transcript
from checkpoints.desk.pages.places import turn_url
from checkpoints.models import Review, Run

# At 1440 by 900 pixels, the column has room for this many lines of this many characters.
LINES = 32
_LINE = 56
_LINES_AROUND_A_MESSAGE = 3
_FEWEST_LINES = 2
_ROW = re.compile(rf"\S[^\n]{{0,{_LINE - 1}}}(?=\s|$)|\S{{1,{_LINE}}}")
_BLANK_LINES = re.compile(r"\r?\n\s*\n")

_LONGEST_FOLDED = 10_000
_MOST_READ = 200
_MOST_ADDED = 5
# In a longer chat, the opening request has seldom to do with the action.
_SHORT_CHAT = 60


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


Paragraphs = list[list[Piece]]


class Message(NamedTuple):
    turn: Turn
    url: str
    since_claim: bool
    # It is only background, and the next message shown may not be the answer to it.
    is_earlier: bool
    shown: Paragraphs
    # The start of an agent's long message, whose question comes last, or the end of a user's.
    folded: Paragraphs
    is_cut: bool


def exchange_before(
    review: Review, seq: int, transcript: Transcript, lens: Lens
) -> tuple[list[Said], int]:
    """For a resume or a question. Also how many of the messages since then are left out."""
    turns = [*islice(transcript.as_of(seq, newest_first=True), _MOST_READ)][::-1]
    numbers = exchange_in(turns)
    # What came after a rollback's target is what the rollback undoes.
    until = seq if review.rollback else review.closed_at_seq or transcript.seq
    since = [*filter(is_spoken, _between(transcript, seq, until))]
    said = [
        *(_said(each, lens) for each in turns if each.n in numbers),
        *(_said(each, lens, since_claim=True) for each in since[-_MOST_ADDED:]),
    ]
    return said, len(since[:-_MOST_ADDED])


def written_between(transcript: Transcript, seq: int, until: int, lens: Lens) -> list[Said]:
    """The last things that the user wrote after checkpoint `seq`, up to checkpoint `until`."""
    written = [*filter(_is_by_the_user, _between(transcript, seq, until))]
    return [_said(each, lens) for each in written[-_MOST_ADDED:]]


def background(
    transcript: Transcript, seq: int, values: Sequence[SourcedValue], lens: Lens
) -> list[Said]:
    """The user's opening request, and the messages that the action's values came from."""
    marks: dict[int, list[Span]] = {}
    for place in (each.place for each in values if each.source == "user"):
        if place and place.span:
            marks.setdefault(place.turn, []).append(place.span)
    turns = [*transcript.numbered(sorted(marks)[-_MOST_ADDED:], as_of=seq).values()][::-1]
    if transcript.count_at(seq) <= _SHORT_CHAT:
        turns[:0] = islice(filter(_is_by_the_user, transcript.as_of(seq)), 1)
    return [_said(each, lens, marks=sorted(marks.get(each.n, []))) for each in turns]


def _between(transcript: Transcript, seq: int, until: int) -> Iterator[Turn]:
    return islice(takewhile(lambda turn: turn.seq <= until, transcript.since(seq)), _MOST_READ)


def _is_by_the_user(turn: Turn) -> bool:
    return turn.role == "user" and is_spoken(turn)


def _said(turn: Turn, lens: Lens, *, marks: Iterable[Span] = (), since_claim: bool = False) -> Said:
    masked = Turn(turn.role, lens.mask(turn.text), n=turn.n, seq=turn.seq)
    masked.attachments = [*map(lens.mask, turn.attachments)]
    masked.rewrites = [Turn(each.role, seq=each.seq) for each in turn.rewrites]
    return Said(masked, [*marks], since_claim)


def fitted(
    run: Run, needed: Iterable[Said], lines: float, optional: Iterable[Said] = (), spare: float = 0
) -> list[Message]:
    """Long messages are folded so that all start within `lines`.

    The `optional` ones are added whole, as long as `spare` lines stay free.
    """
    chosen = {each.turn.n: each for each in needed}
    needs = {n: _lines_in(each.turn.text) for n, each in chosen.items()}
    lines -= _LINES_AROUND_A_MESSAGE * len(chosen)
    shares: dict[int, float] = {}
    for place, n in enumerate(sorted(needs, key=needs.__getitem__)):
        shares[n] = min(needs[n], max(lines // (len(needs) - place), _FEWEST_LINES))
        lines -= shares[n]
    for each in optional:
        need = _lines_in(each.turn.text)
        if each.turn.n not in chosen and need + _LINES_AROUND_A_MESSAGE <= lines - spare:
            chosen[each.turn.n], shares[each.turn.n] = each, need
            lines -= need + _LINES_AROUND_A_MESSAGE
    return [_message(run, chosen[n], shares[n], is_earlier=n not in needs) for n in sorted(chosen)]


def _lines_in(text: str) -> float:
    """Counted only as far as a screen goes."""
    rows = _rows(text, 0, _LONGEST_FOLDED)
    return sum(lines for _, _, lines in rows) + LINES * (len(text) > _LONGEST_FOLDED)


def _rows(text: str, start: int, end: int) -> Iterator[tuple[int, int, float]]:
    """Where a browser is likely to break the text, and how many lines each part takes."""
    for row in _ROW.finditer(text, max(start, 0), end):
        width = sum(1 + (east_asian_width(each) in "WF") for each in visible(row[0]))
        ends_paragraph = _BLANK_LINES.match(text, row.end(), row.end() + 80)
        yield row.start(), row.end(), -(-width // _LINE) + (0.25 if ends_paragraph else 0)


def _message(run: Run, said: Said, lines: float, *, is_earlier: bool) -> Message:
    text, end = said.turn.text, len(said.turn.text)
    shown, folded = (0, end), (0, 0)
    # The fold takes a line itself.
    if _lines_in(text) > lines + 1:
        if said.turn.role == "user":
            at = _fitting([*_rows(text, 0, _LONGEST_FOLDED)], lines - 1)[1]
            shown, folded = (0, at), (at, end)
        else:
            at = _fitting([*_rows(text, end - _LONGEST_FOLDED, end)][::-1], lines - 1)[0]
            shown, folded = (at, end), (0, at)
    is_cut = folded[1] - folded[0] > _LONGEST_FOLDED
    rest = [] if is_cut else _paragraphs(said, *folded)
    url = turn_url(run, said.turn.n)
    return Message(
        said.turn, url, said.since_claim, is_earlier, _paragraphs(said, *shown), rest, is_cut
    )


def _fitting(rows: list[tuple[int, int, float]], lines: float) -> Span:
    """The last of `rows` that fits. The first always does."""
    span = rows[0][:2] if rows else (0, 0)
    for start, end, taken in rows:
        if (lines := lines - taken) < 0:
            break
        span = start, end
    return span


def _paragraphs(said: Said, start: int, end: int) -> Paragraphs:
    text = said.turn.text
    paragraphs: Paragraphs = [[]]

    def add_plain(first: int, last: int) -> None:
        for place, part in enumerate(_BLANK_LINES.split(text[first:last])):
            paragraphs.extend([[]] * bool(place))
            paragraphs[-1].append(Piece(visible(part)))

    part = text[start:end]
    start, end = start + len(part) - len(part.lstrip()), start + len(part.rstrip())
    for first, last in said.marks:
        if start <= first and last <= end:
            add_plain(start, first)
            paragraphs[-1].append(Piece(visible(text[first:last]), is_marked=True))
            start = last
    add_plain(start, end)
    return [each for each in paragraphs if any(piece.text for piece in each)]
