"""Find the look-up that a record condition reads, as the run stood at a claim."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain

from django.db.models import Q

from audit.keys.encryption import Damaged
from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.evidence import lookups_in
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, load, same_meaning
from checkpoints.conversations.services.transcripts import (
    Transcript,
    transcript_at_claim,
    transcript_of,
)
from checkpoints.grounds.queries.evidence import checkpoint_at_claim
from checkpoints.grounds.queries.other_actions import released_beside
from checkpoints.models import Action, Checkpoint, Run
from checkpoints.policy.conditions import Lookup, NoRecord, Record
from checkpoints.policy.lookups import (
    LookedUp,
    Match,
    is_on_record,
    lookups_of_state,
    lookups_of_turn,
)
from checkpoints.policy.services.lost_actions import last_loss
from checkpoints.runs.queries.prepared import checkpoints_between, head_of, tags_named
from checkpoints.runs.queries.rewinds import rewinds_of
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.masking import lens_of

_NEVER = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass
class RecordFinder:
    """Answers a `Lookup` for an action with these parameters."""

    action: Action
    params: Value
    # Otherwise the run is read as it stands now, as for a new claim or an edit.
    as_claimed: bool = False
    # Whether a person typed the parameter at this pointer without seeing what masking hides.
    is_guess: Callable[[str], bool] = lambda pointer: False

    def __call__(self, lookup: Lookup) -> Record | NoRecord:
        try:
            matches = [
                Match(argument, parameter, pointers.resolve(self.params, parameter))
                for argument, parameter in lookup.match
            ]
        except LookupError:
            return NoRecord.NO_PARAMETER
        if self._head is None or self._is_written_by_a_model:
            return NoRecord.NOT_LOOKED_UP
        try:
            return (
                self._in_state(self._head, lookup.tool, matches)
                or self._in_conversation(self._head, lookup.tool, matches)
                or NoRecord.NOT_LOOKED_UP
            )
        except Damaged:
            return NoRecord.UNREADABLE

    def _in_state(
        self, head: Checkpoint, tool: str, matches: Sequence[Match]
    ) -> Record | NoRecord | None:
        for slot, found in lookups_of_state(self._state, tool):
            saved = {slot: lookups_in(self._state)[slot]}.items()
            if not self._fits(found, matches) or saved <= self._lookups_in_input.items():
                continue
            if isinstance(found.result, NoRecord):
                return found.result
            # A state does not say when it gained a look-up, so the one before the action is asked.
            action = next(self._acted_on(found, matches, self._run.created_at), None)
            earlier = [self._before(action, head)] if action else []
            if lost_at := self._last_loss(matches):
                earlier.append(self._last_step(head, Q(created_at__lte=lost_at)))
            if any(saved <= lookups_in(_with_lookups(each)).items() for each in earlier):
                return NoRecord.ACTED_ON_SINCE
            return Record(found.result, head.seq)
        return None

    def _in_conversation(
        self, head: Checkpoint, tool: str, matches: Sequence[Match]
    ) -> Record | NoRecord | None:
        if lookups_in(self._state):
            return None
        values = [value for match in matches for _, value in leaves(match.value)]
        lost = max((seq for seq in self._transcript.unreadable if seq <= head.seq), default=0)
        for turn in self._transcript.calling(tool, values, as_of=head.seq):
            for seq, found in lookups_of_turn(turn, tool):
                if not self._fits(found, matches):
                    continue
                if lost >= turn.seq:
                    return NoRecord.UNREADABLE
                if isinstance(found.result, NoRecord):
                    return found.result
                if self._is_stale(turn, found, matches, head):
                    return NoRecord.ACTED_ON_SINCE
                return Record(found.result, seq)
        return NoRecord.UNREADABLE if lost else None

    def _fits(self, found: LookedUp, matches: Sequence[Match]) -> bool:
        # Some agents save an answer to the action's own call, such as "pending", before they claim.
        if found.name == self.action.name and same_meaning(found.arguments, self.params):
            return False
        if not all(match.is_at(match.argument, found.arguments) for match in matches):
            return False
        # A match with a masked argument would confirm a reviewer's guess at it.
        guesses = [match for match in matches if self.is_guess(match.parameter)]
        shown = guesses and lens_of(self._run, found.arguments).value(found.arguments)
        return all(match.is_at(match.argument, shown or None) for match in guesses)

    def _is_stale(
        self, turn: Turn, found: LookedUp, matches: Sequence[Match], head: Checkpoint
    ) -> bool:
        """The tool may have run at any time after the checkpoint before the one with its call."""
        times = [each.created_at for each in checkpoints_between(self._run, turn.seq - 1, turn.seq)]
        if (lost_at := self._last_loss(matches)) and times[-1] <= lost_at:
            return True
        for action in self._acted_on(found, matches, times[0], after_seq=turn.seq - 1):
            if action.run_id != self._run.id or (action.released_at_seq or 0) >= turn.seq:
                return True
            # It went out between the two checkpoints, so only the order of the calls can tell.
            numbers = range(turn.n, self._transcript.count_at(turn.seq) + 1)
            later = self._transcript.numbered(numbers, as_of=head.seq).values()
            calls = (call for each in later for call in each.calls if call.answered)
            claimed = load(action.claimed_params)
            if any(
                call.name == action.name and same_meaning(call.arguments, claimed)
                for call in calls
                if call.result_seq == turn.seq
            ):
                return True
        return False

    def _acted_on(
        self, found: LookedUp, matches: Sequence[Match], since: datetime, after_seq: int = 0
    ) -> Iterator[Action]:
        """The actions on the record, in this run or the user's others, the latest first."""
        # With nothing to match, every action counts, and that would be too many of other runs.
        since = since if matches else _NEVER
        for action in released_beside(
            self.action, from_seq=after_seq, elsewhere_from=since, until=self._until
        ):
            params = load(action.params)
            is_the_lookup = action.name == found.name and same_meaning(params, found.arguments)
            if not is_the_lookup and is_on_record(params, matches):
                yield action

    def _last_loss(self, matches: Sequence[Match]) -> datetime | None:
        return last_loss(self._run, self._until, in_other_runs=bool(matches))

    def _before(self, action: Action, head: Checkpoint) -> Checkpoint | None:
        """The last checkpoint that leads to `head` and was saved before the action went out."""
        if action.run_id == self._run.id:
            return self._last_step(head, Q(seq__lte=action.released_at_seq or 0))
        return self._last_step(head, Q(created_at__lte=action.released_at))

    def _last_step(self, head: Checkpoint, among: Q) -> Checkpoint | None:
        steps = self._run.checkpoints.filter(among, seq__lte=head.seq).order_by("-seq")
        rewinds = rewinds_of(self._run)
        seqs = steps.values_list("seq", flat=True).iterator(50)
        seq = next((each for each in seqs if rewinds.leads_to(each, head.seq)), 0)
        return steps.filter(seq=seq).first()

    @property
    def _run(self) -> Run:
        return self.action.run

    @property
    def _until(self) -> datetime:
        return self.action.claimed_at if self.as_claimed else _NEVER

    @cached_property
    def _head(self) -> Checkpoint | None:
        return checkpoint_at_claim(self.action) if self.as_claimed else head_of(self._run)

    @cached_property
    def _is_written_by_a_model(self) -> bool:
        """The MCP proxy tags its saves so, since there the model writes the whole state."""
        seq, tags = self._head.seq if self._head else 0, tags_named(self._run, "written_by")
        return any(tag.value == "model" and tag.first_seq <= seq for tag in tags)

    @cached_property
    def _state(self) -> Value:
        return _with_lookups(self._head)

    @cached_property
    def _transcript(self) -> Transcript:
        return transcript_of(self._run) if self.as_claimed else transcript_at_claim(self._run)

    @cached_property
    def _lookups_in_input(self) -> dict[str, Value]:
        """No tool has run before a run's input, so what it holds of this shape was typed."""
        inputs = (it for it in checkpoints_between(self._run, 1, 1) if it.kind == it.Kind.INPUT)
        return lookups_in(_with_lookups(next(inputs, None)))


def lookups_of(run: Run) -> Iterator[LookedUp]:
    """The look-ups that stand in the run and gave a result, the newest first."""
    with suppress(Damaged):
        state = _with_lookups(run.head)
        turns = (
            () if lookups_in(state) else transcript_of(run).as_of(run.head_seq, newest_first=True)
        )
        found = chain(lookups_of_state(state), chain.from_iterable(map(lookups_of_turn, turns)))
        yield from (each for _, each in found if not isinstance(each.result, NoRecord))


def _with_lookups(checkpoint: Checkpoint | None) -> Value:
    """The state, if it may hold what `run.lookup` saves. A long chat is not parsed for that."""
    state = read_state(checkpoint) if checkpoint and not checkpoint.framework else b""
    return load(state) if b'"lookups"' in state else None
