"""Find the look-up that a record condition reads, as the run stood at a claim."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain

from django.db.models import Q, QuerySet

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
from checkpoints.grounds.queries.evidence import checkpoint_at_claim, head_of
from checkpoints.grounds.queries.other_actions import of_the_user, seen_beside
from checkpoints.models import Action, Checkpoint, Run
from checkpoints.policy.conditions import Lookup, NoRecord, Record
from checkpoints.policy.lookups import (
    LookedUp,
    Match,
    is_on_record,
    lookups_of_state,
    lookups_of_turn,
)
from checkpoints.runs.queries.rewinds import rewinds_of
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.masking import lens_of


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
            if action and saved <= lookups_in(_with_lookups(self._before(action, head))).items():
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
        steps = self._run.checkpoints.filter(seq__in=[turn.seq - 1, turn.seq]).order_by("seq")
        times = list(steps.values_list("created_at", flat=True))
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
        own = Q(run=self._run, released_at_seq__gte=after_seq)
        # With nothing to match, every action counts, and that would be too many of other runs.
        others = ~Q(run=self._run) & Q(released_at__gte=since) if matches else Q(pk__in=[])
        for action in self._released().filter(own | others).iterator(20):
            params = load(action.params)
            is_the_lookup = action.name == found.name and same_meaning(params, found.arguments)
            if not is_the_lookup and is_on_record(params, matches):
                yield action

    def _released(self) -> QuerySet[Action]:
        rows = Action.objects.filter(of_the_user(self.action), seen_beside(self.action))
        # A failure counts only if nobody has reported a success too.
        failed = Q(status=Action.Status.FAILED, encrypted_other_report=b"")
        if self.as_claimed:
            rows = rows.filter(released_at__lte=self.action.claimed_at)
            failed &= Q(reported_at__lte=self.action.claimed_at)
        rows = rows.filter(~failed, released_at__isnull=False).exclude(id=self.action.id)
        return rows.select_related("run__stream").defer("encrypted_result").order_by("-released_at")

    def _before(self, action: Action, head: Checkpoint) -> Checkpoint | None:
        """The last checkpoint that leads to `head` and was saved before the action went out."""
        steps = self._run.checkpoints.filter(seq__lte=head.seq).order_by("-seq")
        if action.run_id == self._run.id:
            steps = steps.filter(seq__lte=action.released_at_seq or 0)
        else:
            steps = steps.filter(created_at__lte=action.released_at)
        rewinds = rewinds_of(self._run)
        seqs = steps.values_list("seq", flat=True).iterator(50)
        seq = next((each for each in seqs if rewinds.leads_to(each, head.seq)), 0)
        return steps.filter(seq=seq).first()

    @property
    def _run(self) -> Run:
        return self.action.run

    @cached_property
    def _head(self) -> Checkpoint | None:
        return checkpoint_at_claim(self.action) if self.as_claimed else head_of(self._run)

    @cached_property
    def _is_written_by_a_model(self) -> bool:
        """The MCP proxy tags its saves so, since there the model writes the whole state."""
        tags = self._run.tags.filter(name="written_by", value="model")
        return self._head is not None and tags.filter(first_seq__lte=self._head.seq).exists()

    @cached_property
    def _state(self) -> Value:
        return _with_lookups(self._head)

    @cached_property
    def _transcript(self) -> Transcript:
        return transcript_of(self._run) if self.as_claimed else transcript_at_claim(self._run)

    @cached_property
    def _lookups_in_input(self) -> dict[str, Value]:
        """No tool has run before a run's input, so what it holds of this shape was typed."""
        first = self._run.checkpoints.filter(seq=1, kind=Checkpoint.Kind.INPUT).first()
        return lookups_in(_with_lookups(first))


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
