"""What was said and looked up in a case, by the original and the candidate. Nothing is masked."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from django.db.models import Min, Q

from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.grounds.evidence import lookups_in
from checkpoints.content.parsing.values import Value, same_meaning
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Checkpoint, ReplayCase
from checkpoints.replays.queries.claims import PlacedClaim, claims_of
from checkpoints.runs.queries.states import readable_state


class Recorded(NamedTuple):
    result: Value
    is_error: bool = False
    # How many of the case's actions the original had asked for by then.
    after_actions: int = 0


def original_turns(case: ReplayCase) -> list[Turn]:
    """From the user's message up to their next one. Empty if the source is no chat."""
    if not case.turn:
        return []
    turns = transcript_of(case.source).as_of(case.last_seq)
    since = [turn for turn in turns if turn.n >= case.turn]
    return [*since[:1], *takewhile(lambda turn: not _is_the_users(turn), since[1:])]


def candidate_turns(case: ReplayCase) -> list[Turn]:
    """From the user's message on, as far as the candidate saved them in its latest try."""
    if not (case.turn and case.fork):
        return []
    transcript = transcript_of(case.fork)
    turns = list(transcript.as_of(transcript.seq))
    inherited = [at for at, turn in enumerate(turns) if turn.seq == 1 and _is_the_users(turn)]
    return turns[inherited[-1] :] if inherited else turns


def recorded_lookup(
    case: ReplayCase, name: str, arguments: Value, occurrence: int
) -> Recorded | None:
    """What the original got for this call, at the nearest point to where the candidate is."""
    assert case.fork
    assert case.start
    own, others = _driven_lookups(case, case.start, name, arguments)
    if not (own or others):
        own, others = _tool_results(case, case.start, name, arguments)
    # A record that the original read only after acting shows what it did, so that comes last.
    claimed = case.fork.actions.filter(position__gt=case.earlier_claims).count()
    reached = [each for each in own if each.after_actions <= claimed]
    if not reached:
        return next(iter([*others, *own]), None)
    stage = reached[-1].after_actions
    first_of_stage = sum(each.after_actions < stage for each in reached)
    return reached[min(max(occurrence - 1, first_of_stage), len(reached) - 1)]


def _driven_lookups(
    case: ReplayCase, start: Checkpoint, name: str, arguments: Value
) -> tuple[list[Recorded], list[Recorded]]:
    """Those that `run.lookup` saved after the start, and those before it, the newest first."""
    if start.framework or case.turn:
        return [], []
    before = lookups_in(readable_state(start))
    last = case.source.checkpoints.get(seq=case.last_seq)
    found = {
        slot: Recorded(saved.get("result"))
        for slot, saved in lookups_in(readable_state(last)).items()
        if isinstance(saved, dict) and saved.get("name") == name
        if same_meaning(saved.get("arguments"), arguments)
    }
    own = [each for slot, each in found.items() if slot not in before]
    return own, [each for slot, each in reversed(found.items()) if slot in before]


def _tool_results(
    case: ReplayCase, start: Checkpoint, name: str, arguments: Value
) -> tuple[list[Recorded], list[Recorded]]:
    """The results in the case's own turn, and those of other turns, the best first."""
    ledger, claims = case.source.actions, list(claims_of(case.source, until=case.last_seq))
    gated = {claim.action.name for claim in claims}
    # An action that is no longer claimed must not pass for a look-up, and so for a dropped one.
    if name in gated:
        return [], []
    earlier, own, later = _turns_around(case, start)
    acted = ledger.filter(Q(id__in=case.action_ids) | Q(released_at_seq__gte=start.seq))
    acted_at = acted.aggregate(seq=Min("released_at_seq"))["seq"]
    if acted_at is not None:
        later = [] if case.is_cut else [turn for turn in later if turn.seq <= acted_at]

    def results(turns: list[Turn]) -> Iterator[Recorded]:
        actions = 0
        for turn in turns:
            for call in turn.calls:
                is_asked = call.name == name and same_meaning(call.arguments, arguments)
                if is_asked and call.answered and not _may_have_acted(turn, call, claims):
                    yield Recorded(call.result, call.error, actions)
            actions += sum(call.name in gated for call in turn.calls)

    return [*results(own)], [*reversed([*results(earlier)]), *results(later)]


def _may_have_acted(turn: Turn, call: Call, claims: list[PlacedClaim]) -> bool:
    """Whether an action of another name was claimed while the call ran, as by a sub-agent."""
    called = {each.name for each in turn.calls}
    return any(
        turn.seq <= claim.seq < call.result_seq and claim.action.name not in called
        for claim in claims
    )


def _turns_around(case: ReplayCase, start: Checkpoint) -> tuple[list[Turn], list[Turn], list[Turn]]:
    turns = list(transcript_of(case.source).as_of(case.last_seq))
    if not case.turn:
        first = sum(turn.seq <= start.seq for turn in turns)
        return turns[:first], turns[first:], []
    first = sum(turn.n <= case.turn for turn in turns)
    own = list(takewhile(lambda turn: not _is_the_users(turn), turns[first:]))
    return turns[:first], own, turns[first + len(own) :]


def _is_the_users(turn: Turn) -> bool:
    return turn.role == "user" and not turn.inserted
