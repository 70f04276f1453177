"""Fold a run's new checkpoints into its transcript, in memory."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from cachetools import LRUCache

from checkpoints.content.conversations.holdings import MAIN
from checkpoints.content.conversations.merging import Merger
from checkpoints.content.conversations.units import RESULT, Known, Units, kind_of
from checkpoints.content.conversations.unparsed import Found
from checkpoints.conversations.queries.messages import OnRead, messages_of
from checkpoints.conversations.storage.transcripts import Rows, Stored
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.rewinds import rewinds_of

_TRACKS_KEPT = 4


class Folding:
    def __init__(self, stored: Stored, head_seq: int) -> None:
        self._stored, self._run, self._head_seq = stored, stored.run, head_seq
        self._index, self._changes = stored.index, stored.read_changes()
        self._rewinds = rewinds_of(stored.run)
        self._known: LRUCache[str, Known] = LRUCache(_TRACKS_KEPT)
        # The user's newest turn is known among the turns up to this one.
        self._searched = stored.turns.count
        self._merger = self._merger_at(stored.seq)

    def steps(self, on_read: OnRead | None = None) -> Iterator[None]:
        """Folds one checkpoint at each step. `rows` may be called between any two."""
        stored, rewound = self._stored, {each.at for each in self._rewinds.all}
        if not stored.seq and self._run.forked_from and not self._starts_cut():
            self._inherit(self._run.forked_from)
        self._recall_last_list()
        for checkpoint, found in messages_of(self._run, stored.seq + 1, self._head_seq, on_read):
            if checkpoint.seq in rewound:
                self._merger = self._merger_at(checkpoint.seq)
                self._searched, self._index.newest_user, self._index.last_list_seq = 0, (0, 0), 0
            if found is None:
                self._index.unreadable.append(checkpoint.seq)
            elif self._fold(checkpoint, found, checkpoint.seq):
                self._index.last_list_seq = checkpoint.seq
            stored.seq = checkpoint.seq
            yield
        stored.seq = self._head_seq

    def rows(self) -> Rows:
        """What to store for the checkpoints that were folded so far."""
        turns, seq = self._stored.turns, self._stored.seq
        self._index.rewinds = [(at, to) for at, to in self._rewinds.all if at <= seq]
        for history in turns.newest_first(after=self._searched):
            turn = history.turn
            if turn.role == "user" and not turn.inserted and self._merger.line(turn.seq):
                self._index.newest_user = turn.n, turn.seq
                break
        self._searched = turns.count
        return self._stored.rows(self._changes)

    def _merger_at(self, head: int) -> Merger:
        def line(seq: int) -> bool:
            return seq >= head or self._rewinds.leads_to(seq, head)

        return Merger(self._stored.turns, self._changes.changes, line)

    def _fold(self, checkpoint: Checkpoint, found: Found, seq: int) -> bool:
        """Whether the checkpoint held the main list of messages."""
        track = checkpoint.namespace
        is_first_step = checkpoint.framework_id and not checkpoint.framework_parent_id
        if is_first_step and track == MAIN and checkpoint.kind == Checkpoint.Kind.SAVED:
            self._merger.start_afresh(seq)
        known = self._known.get(track) or self._known.get(MAIN)
        units = Units(found.messages, known) if found.messages else None
        queued = Units(found.queued) if found.queued and track == MAIN else None
        self._note_handed_in(checkpoint, found, units, queued)
        self._merger.merge(seq, units, queued, track)
        if not (units and units.keys):
            return False
        self._known[track] = units.known
        if track == MAIN:
            self._changes.sizes = [*map(len, units.known.keys)]
        return track == MAIN

    def _note_handed_in(
        self, checkpoint: Checkpoint, found: Found, units: Units | None, queued: Units | None
    ) -> None:
        """A result that waits in an input is still that input's when the next step takes it."""
        handed_in = {*self._changes.queued_results}
        if checkpoint.namespace == MAIN:
            keys = queued.keys if queued else ()
            self._changes.queued_results = [key for key in keys if kind_of(key) == RESULT]
            handed_in.update(self._changes.queued_results)
        if units and (found.is_given or checkpoint.kind == Checkpoint.Kind.INPUT):
            handed_in.update(units.keys)
        self._merger.handed_in = handed_in

    def _recall_last_list(self) -> None:
        """Pair the last list's bytes with its stored keys, so that it need not be parsed again."""
        seq, sizes = self._index.last_list_seq, self._changes.sizes
        keys = [slot.key for slot in self._merger.holdings.slots(MAIN)]
        for _, found in messages_of(self._run, seq, seq) if seq else ():
            items = found.messages.items if found and found.messages else ()
            if len(items) == len(sizes) and len(keys) == sum(sizes):
                ends = pairwise(accumulate(sizes, initial=0))
                self._known[MAIN] = Known(items, [keys[start:end] for start, end in ends])

    def _starts_cut(self) -> bool:
        """A replay's fork may start from part of a checkpoint, and must not learn of the rest."""
        return bool(self._run.replay_id) and self._run.replay_case.is_cut

    def _inherit(self, source: Checkpoint) -> None:
        """A fork's first checkpoint brings along the conversation that led to it."""
        lineage: list[tuple[Run, int]] = [(source.run, source.seq)]
        while earlier := lineage[-1][0].forked_from:
            lineage.append((earlier.run, earlier.seq))
        for run, last in reversed(lineage):
            rewinds = rewinds_of(run)
            for checkpoint, found in messages_of(run, 1, last):
                if found and rewinds.leads_to(checkpoint.seq, last):
                    self._fold(checkpoint, found, 1)
