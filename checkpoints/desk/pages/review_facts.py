"""Template context shared by the review and action pages. All text here is masked already."""

from datetime import datetime
from typing import Any, NamedTuple

from django.urls import reverse

from audit.actors import RECOVERY
from audit.models import Entry
from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.in_words import Words, in_words
from checkpoints.content.display.phrases import cut
from checkpoints.content.display.sentences import joined
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import Value, load
from checkpoints.events import Event
from checkpoints.gate.queries.review import tags_used
from checkpoints.gate.services.after_recovery import REJECTION_LOST
from checkpoints.models import Action, Checkpoint, Decision, Review
from checkpoints.policy.services.reasons import checklist_of, verdicts_on
from tenants.models import Person

_MOST_TAGS = 12
_LONGEST_EARLIER_REASON = 300
_LOOKS = {
    Decision.Kind.APPROVE: ("Approved", "check-circle", "success"),
    Decision.Kind.EDIT: ("Edited and approved", "edit", "success"),
    Decision.Kind.REJECT: ("Rejected", "x-circle", "danger"),
    Decision.Kind.RESPOND: ("Answered", "message", "success"),
}


class HistoryLine(NamedTuple):
    """One line of history: a decision, a report or a voiding, with who made it and when."""

    words: str
    icon: str
    tone: str
    who: str
    at: datetime
    reason: str = ""
    answer: str = ""
    changes: Words | None = None
    outdated_because: str = ""
    cause: str = ""
    details: str = ""


def part_url(action: Action, part: str) -> str:
    return f"{reverse('action_part', args=[action.id])}?of={part}"


def rule_facts(action: Action, lens: Lens, reader: Person) -> dict[str, Any]:
    verdicts = verdicts_on(action, lens, reader)
    checklist = checklist_of(verdicts, lens) if action.approvals_needed else []
    # Where no rule covers any version of the parameters, that is said once.
    verdicts = verdicts if any(each.rules for each in verdicts) else verdicts[:1]
    return {"verdicts": verdicts, "checklist": checklist}


def data_used(review: Review, checkpoint: Checkpoint, lens: Lens) -> dict[str, Any]:
    """What the agent's own tags say."""
    sources, rules = (tags_used(review, checkpoint, name) for name in ("source", "rule"))
    return {
        "label": lens.text(checkpoint.label),
        "sources": [
            (lens.text(use.value), lens.text(use.checkpoint.label), use.checkpoint)
            for use in sources[-_MOST_TAGS:]
        ],
        "rules": [lens.text(use.value) for use in rules[-_MOST_TAGS:]],
        "has_more": max(len(sources), len(rules)) > _MOST_TAGS,
    }


def changes(before: Value, after: Value, lens: Lens, *, revealed: bool) -> Words:
    """The changes in words, masked with the lens's secrets too. A changed secret is listed."""
    return in_words(compare(before, after, reveal=revealed, known=lens.secrets))


def decisions_of(review: Review, lens: Lens, *, revealed: bool) -> list[HistoryLine]:
    points, params = [], review.action.claimed_params if review.action else b""
    for decision in review.decisions.all():
        edits = None
        if decision.params:
            edits = changes(load(params), load(decision.params), lens, revealed=revealed)
            params = decision.params
        points.append(
            HistoryLine(
                *_looks(decision),
                decision.person.username,
                decision.created_at,
                lens.text(decision.reason),
                lens.text(decision.answer),
                edits,
                outdated_because=_why_outdated(decision, review),
                details=lens.text(_stood_for(decision)),
            )
        )
    if review.status == Review.Status.REJECTED and not review.rejection and review.closed_at:
        looks = _LOOKS[Decision.Kind.REJECT]
        points.append(HistoryLine(*looks, RECOVERY.name, review.closed_at, details=REJECTION_LOST))
    return points


def _looks(decision: Decision) -> tuple[str, str, str]:
    if decision.kind == Decision.Kind.EDIT and not decision.counts:
        return "Edited", "edit", ""
    return _LOOKS[Decision.Kind(decision.kind)]


def _stood_for(decision: Decision) -> str:
    if decision.teams:
        teams = sorted(decision.teams.items())
        named = (team if team == own else f"{team} (as a member of {own})" for team, own in teams)
        return f"For {joined(named)}."
    return "" if decision.counts else "This is no approval: the edit sent it to another team."


def _why_outdated(decision: Decision, review: Review) -> str:
    """Only an edit and a recovery change a review's digest."""
    if decision.digest == review.digest:
        return ""
    later = [each for each in review.decisions.all() if each.position > decision.position]
    if any(each.params for each in later):
        return "the parameters were edited afterwards"
    return "it may have been used in the time that the recovery lost"


def earlier_decision_line(entry: Entry, lens: Lens) -> HistoryLine:
    event = Event(entry.event)
    reason, answer = (
        cut(lens.text(entry.content.get(name, "")), _LONGEST_EARLIER_REASON)
        for name in ("reason", "answer")
    )
    words = lens.text(event.heading(entry.content))
    return HistoryLine(words, event.icon, event.tone, entry.actor_name, entry.at, reason, answer)


def voiding_line(entry: Entry, lens: Lens) -> HistoryLine:
    if entry.event == Event.REVIEW_WITHDRAWN:
        return HistoryLine("Withdrawn", "undo", "", entry.actor_name, entry.at)
    cause = lens.text(entry.content["why"])
    return HistoryLine("Made void", "x-circle", "", entry.actor_name, entry.at, cause=cause)
