"""The earlier attempts in a run that the reviewer of an action should know about."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from checkpoints.events import Event
from checkpoints.gate.queries.ledger import Precedents
from checkpoints.gate.queries.outcome_reports import Statement, statements_on
from checkpoints.gate.queries.review import last_entry
from checkpoints.models import Action

# The most earlier attempts that are listed. The run's timeline has the rest.
MOST_LISTED = 8
# Comparing parameters means decrypting them, so only the latest of that name are compared.
_MOST_COMPARED = 20


class Relation(StrEnum):
    """How an earlier attempt bears on this one. Where several hold, the first is given."""

    GONE_BACK_PAST = "gone_back_past"
    EARLIER_ATTEMPT = "earlier_attempt"
    SAME_PARAMETERS = "same_parameters"
    DISPUTED = "disputed"
    RELEASED_SINCE = "released_since"


@dataclass(frozen=True)
class Earlier:
    attempt: Action
    relation: Relation
    statements: list[Statement]
    # Why it became void, or the reviewer's reason for rejecting or editing it.
    why_void: str
    reviewers_reason: str
    # A reviewer edited it, and the agent now asks again for what it had asked then.
    edit_dropped: bool


@dataclass(frozen=True)
class Past:
    """The related attempts that are listed, oldest first, and how many more there are."""

    listed: list[Earlier]
    unlisted: int


def past_of(action: Action) -> Past:
    """The attempts related to this action, whatever the policy said about it."""
    known = Precedents(action)
    related = _related(known)
    chosen = known.ledger.filter(id__in=list(related)[:MOST_LISTED]).select_related("review")
    listed = [_earlier(attempt, related[attempt.id], known) for attempt in chosen]
    return Past(listed, len(related) - len(listed))


def _related(known: Precedents) -> dict[UUID, Relation]:
    """The related attempts' ids, most important first, since only the first few are listed."""
    action, newest_first = known.asked, known.ledger.reverse()
    namesakes = list(newest_first.filter(name=action.name)[:_MOST_COMPARED])
    equal = [each for each in namesakes if known.matches(each)] + list(
        known.unconfirmed_duplicates()
    )
    keys = {action.idempotency_key, *(each.idempotency_key for each in known.under_key)}
    own = list(newest_first.filter(idempotency_key__in=keys).values_list("id", flat=True))
    # A framework claims under a new key when its model asks again.
    if namesakes and namesakes[0].status in (Action.Status.VOID, Action.Status.FAILED):
        own.append(namesakes[0].id)
    passed = known.gone_back_past
    released = newest_first.filter(name=action.name, released_at__isnull=False)
    released |= newest_first.filter(idempotency_key__in=keys, released_at__isnull=False)
    groups = {
        Relation.GONE_BACK_PAST: [
            row_id for row_id, key in released.values_list("id", "idempotency_key") if key in passed
        ],
        Relation.EARLIER_ATTEMPT: own,
        Relation.SAME_PARAMETERS: [each.id for each in equal],
        Relation.DISPUTED: list(known.contradicted().values_list("id", flat=True)),
        Relation.RELEASED_SINCE: [
            row_id
            for key in {each.idempotency_key for each in equal} & passed.keys()
            for row_id in known.released_since_going_back(key).values_list("id", flat=True)
        ],
    }
    relations: dict[UUID, Relation] = {}
    for relation, ids in groups.items():
        relations = dict.fromkeys(ids, relation) | relations
    urgent = [*groups[Relation.DISPUTED], *groups[Relation.SAME_PARAMETERS], *own]
    rest = [*groups[Relation.GONE_BACK_PAST], *groups[Relation.RELEASED_SINCE]]
    return {row_id: relations[row_id] for row_id in [*urgent, *rest]}


def _earlier(attempt: Action, relation: Relation, known: Precedents) -> Earlier:
    review = getattr(attempt, "review", None)
    why_void = reviewers_reason = ""
    if review:
        review.run = attempt.run
        reasons = [decision.reason for decision in review.decisions.all() if decision.reason]
        reviewers_reason = reasons[-1] if reasons else ""
    if review and attempt.status == Action.Status.VOID:
        entry = last_entry(review, Event.REVIEW_VOIDED) or last_entry(attempt, Event.ACTION_VOIDED)
        why_void = entry.content["why"] if entry else "the agent withdrew it"
    edit_dropped = (
        bool(attempt.encrypted_edited_params)
        and known.asks_for(attempt.claimed_params)
        and not known.asks_for(attempt.params)
    )
    return Earlier(
        attempt, relation, statements_on(attempt), why_void, reviewers_reason, edit_dropped
    )
