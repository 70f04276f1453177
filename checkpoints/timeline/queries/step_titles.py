"""Titles for a chat's checkpoints that have no label, from the messages that each added."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from audit.keys.encryption import Damaged
from checkpoints.content.conversations.turns import Turn
from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Wording, joined
from checkpoints.conversations.services.transcripts import Transcript, stored_transcript_of
from checkpoints.models import Run
from checkpoints.timeline.queries.rows import Row
from checkpoints.visibility.masking import wording_of

_MOST_NAMED = 2
_SPOKE = {
    "system": "instructions were set",
    "user": "the user wrote",
    "assistant": "the agent replied",
}


def name_after_turns(rows: Iterable[Row | None], transcript: Transcript, wording: Wording) -> None:
    for row in rows:
        if row and row.seq and not row.is_labelled:
            row.title = title_from_turns(row.seq, transcript, wording) or row.title


def titles_in(run: Run) -> Callable[[int], str]:
    """A checkpoint's title by its number, for a list that must read no state. It may be empty."""
    transcript, wording = stored_transcript_of(run), wording_of([run])

    def title(seq: int) -> str:
        # These lists lead to the rollback that mends a damaged run, so they must open.
        with suppress(Damaged):
            return title_from_turns(seq, transcript, wording) if transcript else ""
        return ""

    return title


def title_from_turns(seq: int, transcript: Transcript, wording: Wording) -> str:
    """Empty if the checkpoint added no message."""
    before, until = bisect_left(transcript.seqs, seq), bisect_right(transcript.seqs, seq)
    if until - before > _MOST_NAMED:
        return count(until - before, "message")
    # The turn before may hold the call whose result this checkpoint added.
    deeds = (deed for turn in transcript.turns(before, until) for deed in _deeds(turn, seq))
    said = wording.text(joined(list(dict.fromkeys(deeds))))
    return said[:1].upper() + said[1:]


def _deeds(turn: Turn, seq: int) -> Iterator[str]:
    if turn.seq == seq and turn.inserted:
        yield "the agent inserted a message"
    elif turn.seq == seq and not turn.calls:
        yield _SPOKE[turn.role]
    for call in turn.calls[:_MOST_NAMED]:
        if turn.seq == seq:
            yield f"the agent called {call.name or 'a tool'}"
        elif call.result_seq == seq:
            yield f"{'an error' if call.error else 'a result'} came from {call.name or 'a tool'}"
