"""The two ledgers of a replay's case: what the original claimed, and what the candidate did."""

from collections.abc import Sequence
from typing import NamedTuple

from audit.refusals import Refusal
from checkpoints.content.diffs.actions import ComparedActions, compare_actions
from checkpoints.content.parsing.values import load, same_meaning
from checkpoints.models import Action, ReplayCase, Run
from checkpoints.runs.queries.attempts import attempt_of

# It ends a candidate's endless loop, in which each claim would cost more than the last.
MOST_EXTRA_CLAIMS = 200

Status = Action.Status
_CAME_TO_NOTHING = (Status.FAILED, Status.REJECTED, Status.DENIED)


def case_of(fork: Run) -> ReplayCase:
    """The fork's lock guards its case, so the caller who holds it may change the case."""
    case = ReplayCase.objects.select_related("source__stream").get(fork=fork)
    case.fork = fork
    return case


def original_actions(case: ReplayCase) -> list[Action]:
    ledger = case.source.actions.filter(id__in=case.action_ids)
    return list(ledger.select_related("review").order_by("position"))


def candidate_actions(case: ReplayCase) -> list[Action]:
    """The claims of the latest try. Each is a dry run, whatever the candidate was told."""
    if case.fork is None:
        return []
    return list(case.fork.actions.filter(position__gt=case.earlier_claims).order_by("position"))


def comparison_of(case: ReplayCase) -> ComparedActions:
    """Until its fork has finished, the candidate had no chance to do what is missing."""
    has_finished = case.fork is not None and case.fork.status == Run.Status.FINISHED
    return compare_actions(
        [attempt_of(action) for action in original_actions(case)],
        [attempt_of(action) for action in candidate_actions(case)],
        cut_short=not has_finished,
    )


class Match(NamedTuple):
    """`repeated` is the row of a claim that was only sent again. `original` gives the answer."""

    repeated: Action | None
    original: Action | None


def match_of(asked: Action) -> Match:
    """The nth equal claim of a try fares as the original's nth did."""
    case = case_of(asked.run)
    outcomes = _outcomes_for(asked, original_actions(case))
    claims = candidate_actions(case)
    if len(claims) >= len(case.action_ids) + MOST_EXTRA_CLAIMS:
        detail = f"This is {MOST_EXTRA_CLAIMS} actions more than the original's. End the case."
        raise Refusal("too_many_claims", detail, stream=asked.stream)
    equal = [each for each in claims if _asks_for(asked, each, each.params)]
    if places := [at for at, each in enumerate(equal) if each.key == asked.key]:
        original = _nth(outcomes, places[-1])
        # As in the gate, the same key after a failure asks for another attempt.
        is_retry = original and original.status == Status.FAILED and len(equal) < len(outcomes)
        if not is_retry:
            return Match(equal[places[-1]], original)
    return Match(None, _nth(outcomes, len(equal)))


def _asks_for(claim: Action, other: Action, params: bytes) -> bool:
    return claim.name == other.name and same_meaning(load(claim.claimed_params), load(params))


def _outcomes_for(claim: Action, originals: Sequence[Action]) -> list[Action]:
    """The originals that equal the claim, as claimed or else as edited, and came to an outcome."""
    ended = [each for each in originals if each.status in (Status.DONE, *_CAME_TO_NOTHING)]
    as_claimed = [each for each in ended if _asks_for(claim, each, each.claimed_params)]
    return as_claimed or [each for each in ended if _asks_for(claim, each, each.params)]


def _nth(outcomes: Sequence[Action], earlier: int) -> Action | None:
    """What a claim gets after `earlier` equal ones. A refusal repeats, and a success does not."""
    if earlier < len(outcomes):
        return outcomes[earlier]
    return outcomes[-1] if outcomes and outcomes[-1].status != Status.DONE else None
