"""Read a run's conversation. Nothing here is masked or logged: whatever shows it must do both.

transcript = transcript_of(run)
transcript.turns(1, 50)                      # with what was undone, marked
transcript.as_of(seq, newest_first=True)     # what the agent had seen by a checkpoint
facts_of(runs)[run.id].newest_user_seq       # for lists
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from uuid import UUID

from audit.keys.encryption import Damaged
from audit.refusals import Erased
from checkpoints.content.conversations.turn_history import TurnHistory
from checkpoints.content.conversations.turns import Turn
from checkpoints.content.parsing.values import Value
from checkpoints.conversations.services.catching_up import catch_up, progress_of
from checkpoints.conversations.storage.transcripts import Stored, call_mark
from checkpoints.models import Run, TranscriptChunk
from checkpoints.runs.queries.rewinds import Rewind, Rewinds

_FEW_STEPS = 16


@dataclass(frozen=True)
class Facts:
    count: int
    # The user's own newest turn that was not undone, and its checkpoint. Both are 0 if none is.
    newest_user_n: int
    newest_user_seq: int
    # How often each tool was called, in undone turns too.
    tools: Counter[str]

    @property
    def is_chat(self) -> bool:
        return self.count > 0


class Transcript:
    """A run's conversation up to checkpoint `seq`. Turns are read only when they are asked for."""

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self.seq, self.count = stored.seq, stored.index.count
        self.facts = Facts(self.count, *stored.index.newest_user, stored.tools)
        self.rewinds = Rewinds([Rewind(*each) for each in stored.index.rewinds])
        # The checkpoints that are damaged, so that what only they held is missing.
        self.unreadable = stored.index.unreadable

    @cached_property
    def seqs(self) -> list[int]:
        """For each turn in order, the checkpoint that first held it. No turn is read for this."""
        return [seq for chunk in self._stored.index.chunks for seq in chunk.seqs][: self.count]

    @property
    def chunks(self) -> list[tuple[tuple[int, int], bytes]]:
        """Each stored chunk's first and last turn, and a hash that changes whenever they do."""
        return [
            ((chunk.first, chunk.first + len(chunk.seqs) - 1), chunk.digest)
            for chunk in self._stored.index.chunks
        ]

    def histories(self, first: int, last: int) -> Iterator[TurnHistory]:
        """These turns with all that any checkpoint did to them, on whichever line of history."""
        return self._histories(range(first, min(last, self.count) + 1))

    def turns(self, first: int = 1, last: int | None = None) -> list[Turn]:
        """The turns from `first` to `last`, both included."""
        last = self.count if last is None else min(last, self.count)
        return [*self.numbered(range(max(first, 1), last + 1)).values()]

    def numbered(self, numbers: Iterable[int], *, as_of: int | None = None) -> dict[int, Turn]:
        """These turns by their `n`: all of them, or those that `as_of` would give, as it would."""
        histories = self._histories(sorted({n for n in numbers if 1 <= n <= self.count}))
        if as_of is not None:
            return {turn.n: turn for turn in self._standing(histories, as_of)}
        line = partial(self.rewinds.leads_to, head=self.seq)
        return {each.turn.n: each.with_undone(line, self.seq) for each in histories}

    def as_of(self, seq: int, *, newest_first: bool = False) -> Iterator[Turn]:
        """The turns that led to checkpoint `seq`, trimmed ones too, as they stood then.

        What had been undone by then is left out, and so are results that came later.
        """
        numbers = range(1, self.count_at(seq) + 1)
        return self._standing(self._histories(numbers[::-1] if newest_first else numbers), seq)

    def calling(self, tool: str, values: Sequence[Value], *, as_of: int) -> Iterator[Turn]:
        """Of what `as_of` gives, the turns that may call `tool` with these values, newest first.

        Only the chunks that hold such a call are read, however long the conversation is.
        """
        name, wanted = tool.encode(errors="surrogatepass"), {call_mark(tool, v) for v in values}
        unmarked = call_mark(tool)
        for chunk in self._stored.index.chunks[::-1]:
            if name in chunk.tools and (wanted <= chunk.marks or unmarked in chunk.marks):
                numbers = range(chunk.first, min(chunk.first + len(chunk.seqs), self.count + 1))
                yield from self._standing(self._histories(numbers[::-1]), as_of)

    def since(self, seq: int) -> Iterator[Turn]:
        """The turns that came after checkpoint `seq` and were not undone, oldest first."""
        numbers = range(self.count_at(seq) + 1, self.count + 1)
        return self._standing(self._histories(numbers), self.seq)

    def count_at(self, seq: int) -> int:
        """How many turns there were at checkpoint `seq`, undone ones too."""
        return bisect_right(self.seqs, seq)

    def _standing(self, histories: Iterable[TurnHistory], seq: int) -> Iterator[Turn]:
        line = partial(self.rewinds.leads_to, head=min(seq, self.seq))
        return (each.as_of(line) for each in histories if line(each.turn.seq))

    def _histories(self, numbers: Sequence[int]) -> Iterator[TurnHistory]:
        for n in numbers:
            while True:
                try:
                    history = self._stored.turns[n]
                except Damaged:
                    # A later transcript holds all that this one does, under the same numbers.
                    self._stored = catch_up(self._stored.run, failed=self._stored)
                    if self._stored.index.count < self.count:
                        raise Damaged("the checkpoints no longer hold every turn") from None
                else:
                    break
            yield history


def transcript_of(run: Run) -> Transcript:
    """Catches the transcript up first. Raises `Erased`."""
    return Transcript(catch_up(run))


def stored_transcript_of(run: Run) -> Transcript | None:
    """As far as it is stored, for a page that must read no state. None if the run is erased."""
    progress = progress_of([run]).get(run.id)
    return Transcript(progress.stored) if progress else None


def transcript_at_claim(run: Run) -> Transcript:
    """For an agent that waits: read once for all rules, and a few new steps are not stored.

    The worker stores them within seconds.
    """
    known: Transcript | None = vars(run).get("transcript_at_claim")
    if known is None or known.seq < run.head_seq:
        known = vars(run)["transcript_at_claim"] = Transcript(catch_up(run, unsaved=_FEW_STEPS))
    return known


def transcripts_of(runs: Iterable[Run]) -> dict[UUID, Transcript]:
    """One query for all that are up to date. Erased runs are left out."""
    found = {}
    for run_id, progress in progress_of(runs).items():
        with suppress(Erased):
            stored = progress.stored
            found[run_id] = Transcript(catch_up(stored.run) if progress.is_behind else stored)
    return found


def fetch_chunks(transcripts: dict[UUID, Transcript], numbers: Iterable[int]) -> None:
    """Fetch these chunks of all the transcripts in one query, for a reader who will need them."""
    rows = TranscriptChunk.objects.filter(run__in=transcripts, number__in=numbers)
    for run_id, number, blob in rows.values_list("run", "number", "encrypted_turns"):
        transcripts[run_id]._stored.fetched[number] = bytes(blob)


def facts_of(runs: Iterable[Run]) -> dict[UUID, Facts]:
    return {run_id: each.facts for run_id, each in transcripts_of(runs).items()}
