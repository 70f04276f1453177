"""Divide a run into cases, and find for each the state from just before the agent decided."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import NamedTuple
from uuid import UUID

from audit.keys.encryption import Damaged
from checkpoints.content.conversations.cutting import cut_after_user
from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.evidence import is_driven
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold
from checkpoints.content.parsing.values import dump, load, same_meaning
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Checkpoint, ReplayCase, Run
from checkpoints.replays.queries.claims import PlacedClaim, claims_of
from checkpoints.runs.storage.states import read_state

Kind = ReplayCase.Kind

_DAMAGED = "A stored state of this run is damaged."
_NOTHING_SAVED = "The run saved nothing before this action."
_STEP_MISSING = "The run saved no step of that name before this action, or with it."
_STEP_FIRST = "The run saved nothing before that step."
_TURN_UNSAVED = "The agent saves once a turn, and has not saved the turn of this action."
_IN_SUBGRAPH = "The user’s message arrived inside a subgraph, which cannot run alone."
_NO_CHECKPOINT = (
    "No checkpoint lies between the user’s message and the agent’s answer, "
    "and the state holds more than messages that could be cut there."
)


class Start(NamedTuple):
    """Where a case starts. `cut_state` stands in for the checkpoint's own state."""

    kind: ReplayCase.Kind
    checkpoint: Checkpoint | None = None
    turn: int = 0
    cut_state: bytes = b""
    why_not: str = ""


@dataclass(frozen=True)
class PlannedCase:
    start: Start
    last_seq: int
    action_ids: list[UUID] = field(default_factory=list)


def plan_cases(
    run: Run, action_ids: Collection[UUID] = (), *, step: str = "", every_turn: bool = False
) -> list[PlannedCase]:
    """The cases that hold these actions or, without any, all of the run's. It forks nothing."""
    try:
        return _History(run, step).cases(set(action_ids), every_turn=every_turn)
    except Damaged:
        return [unreadable_case(run, action_ids)]


def unreadable_case(run: Run, action_ids: Collection[UUID]) -> PlannedCase:
    ids = [*action_ids] or [*run.actions.order_by("position").values_list("id", flat=True)]
    return PlannedCase(Start(Kind.RUN, why_not=_DAMAGED), run.head_seq, ids)


class _History:
    def __init__(self, run: Run, step: str) -> None:
        self._run, self._step = run, fold(mask_text(step))
        self._transcript = transcript_of(run)
        if self._transcript.unreadable:
            raise Damaged(f"a checkpoint of run {run.id} cannot be read")
        self._steps = list(run.checkpoints.filter(seq__lte=self._transcript.seq).order_by("seq"))
        self._leads_to = self._transcript.rewinds.leads_to
        self._starts_by_turn: dict[int, Start] = {}

    def cases(self, selected: set[UUID], *, every_turn: bool) -> list[PlannedCase]:
        claims_by_start = defaultdict(list)
        for claim in claims_of(self._run, until=self._transcript.seq):
            claims_by_start[self._start_of(claim)].append(claim)
        cases = [
            PlannedCase(start, self._last_seq(line[-1].seq), [each.action.id for each in line])
            for start, claims in claims_by_start.items()
            for line in self._lines(claims)
        ]
        if selected:
            return [case for case in cases if not selected.isdisjoint(case.action_ids)]
        if every_turn:
            head = self._transcript.seq
            idle = [start for start in self._all_starts() if start not in claims_by_start]
            cases += [PlannedCase(start, head) for start in idle]
        # In a whole run, what came before the named step is not what was asked for.
        asked_for = [case for case in cases if case.start.why_not != _STEP_MISSING]
        return sorted(asked_for or cases, key=lambda case: case.start.turn)

    def _lines(self, claims: Sequence[PlacedClaim]) -> list[list[PlacedClaim]]:
        """A run that went back and decided again has a case for each of its decisions."""
        lines: list[list[PlacedClaim]] = []
        left = list(claims)
        while left:
            tip = left[-1].seq
            lines.insert(0, [each for each in claims if self._leads_to(each.seq, tip)])
            left = [each for each in left if not self._leads_to(each.seq, tip)]
        return lines

    def _last_seq(self, seq: int) -> int:
        later = range(self._transcript.seq, seq, -1)
        return next((head for head in later if self._leads_to(seq, head)), seq)

    @cached_property
    def _turns(self) -> list[Turn]:
        """None for a driven run, whose steps may hold messages that no user wrote to it."""
        if not self._transcript.count:
            return []
        first = self._steps[0]
        if not first.framework and is_driven(load(read_state(first))):
            return []
        turns = self._transcript.turns()
        return [turn for turn in turns if turn.role != "system" and not turn.inserted]

    def _start_of(self, claim: PlacedClaim) -> Start:
        held = [turn for turn in self._turns if self._leads_to(turn.seq, claim.seq)]
        user = next((turn for turn in reversed(held) if turn.role == "user"), None)
        if self._turns and (not held or (held[-1].role == "assistant" and not held[-1].calls)):
            # The conversation was at rest, so the claim may belong to a turn that was saved later.
            saves_once_a_turn = not user or user.seq == held[-1].seq
            is_new_turn = saves_once_a_turn and claim.follows_resume
            if later := self._user_saved_after(claim, is_new_turn=is_new_turn):
                return self._after_user(later)
            if is_new_turn and user:
                return Start(Kind.TURN, why_not=_TURN_UNSAVED)
        return self._after_user(user) if user else self._without_chat(claim.seq)

    def _user_saved_after(self, claim: PlacedClaim, *, is_new_turn: bool) -> Turn | None:
        """The user's turn that led to the claim, among those that the next save brought."""
        later = [
            turn
            for turn in self._turns
            if turn.seq > claim.seq and self._leads_to(claim.seq, turn.seq)
        ]
        user, asked, params = None, [], load(claim.action.claimed_params)
        for turn in takewhile(lambda turn: turn.seq == later[0].seq, later):
            if turn.role == "user":
                user = turn
            elif user:
                calls = [call for call in turn.calls if call.name == claim.action.name]
                if any(same_meaning(call.arguments, params) for call in calls):
                    return user
                if is_new_turn:
                    asked.append(user)
        return asked[0] if asked else None

    def _all_starts(self) -> list[Start]:
        standing = [turn for turn in self._turns if not turn.undone]
        pairs = pairwise(standing)
        answered = [
            turn for turn, after in pairs if (turn.role, after.role) == ("user", "assistant")
        ]
        return [*map(self._after_user, answered)] or [self._without_chat(self._transcript.seq)]

    def _after_user(self, user: Turn) -> Start:
        if user.n not in self._starts_by_turn:
            self._starts_by_turn[user.n] = self._find_after_user(user)
        return self._starts_by_turn[user.n]

    def _find_after_user(self, user: Turn) -> Start:
        checkpoint = self._steps[user.seq - 1]
        if checkpoint.namespace:
            return Start(Kind.TURN, turn=user.n, why_not=_IN_SUBGRAPH)
        saved_with_it = [turn for turn in self._turns if turn.seq == user.seq]
        after = [turn for turn in saved_with_it if turn.n > user.n]
        if not after:
            return Start(Kind.TURN, checkpoint, user.n)
        if not checkpoint.framework:
            is_first_new = all(turn.role != "user" for turn in saved_with_it if turn.n < user.n)
            before = self._before(checkpoint)
            state = cut_after_user(
                load(read_state(checkpoint)),
                load(read_state(before)) if before else None,
                user.text,
                later_user_turns=sum(turn.role == "user" for turn in after),
                is_first_new=is_first_new,
            )
            if state is not None:
                return Start(Kind.TURN, checkpoint, user.n, dump(state))
        return Start(Kind.TURN, turn=user.n, why_not=_NO_CHECKPOINT)

    def _without_chat(self, seq: int) -> Start:
        line = [each for each in self._steps[:seq] if self._leads_to(each.seq, seq)]
        line = [each for each in line if not each.namespace]
        if not self._step:
            return Start(Kind.RUN, line[0]) if line else Start(Kind.RUN, why_not=_NOTHING_SAVED)
        # The step that makes a claim is saved only after it.
        following = (each for each in self._steps[seq:] if not each.namespace)
        line += [each for each in islice(following, 1) if self._leads_to(seq, each.seq)]
        for place, checkpoint in enumerate(line):
            # A graph's label lists the nodes that ran in the step.
            nodes = checkpoint.label.split(", ") if checkpoint.framework else []
            if self._step in map(fold, [checkpoint.label, *nodes]):
                if not place:
                    return Start(Kind.STEP, why_not=_STEP_FIRST)
                return Start(Kind.STEP, line[place - 1])
        return Start(Kind.STEP, why_not=_STEP_MISSING)

    def _before(self, checkpoint: Checkpoint) -> Checkpoint | None:
        earlier = reversed(self._steps[: checkpoint.seq - 1])
        return next((each for each in earlier if self._leads_to(each.seq, checkpoint.seq)), None)
