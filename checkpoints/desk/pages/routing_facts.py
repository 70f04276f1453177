"""What the Review page says about whom a review waits for. All text here is masked already."""

from typing import Any

from audit.refusals import why_not
from checkpoints.content.masking.lens import Lens
from checkpoints.desk.pages.queue_rows import teams_so_far
from checkpoints.desk.pages.review_facts import HistoryLine
from checkpoints.gate.queries.handovers import handovers
from checkpoints.gate.services import deciders
from checkpoints.gate.services.assignments import require_may_hand_over
from checkpoints.models import Decision, Review
from tenants.models import Person


def routing_facts(review: Review, person: Person, lens: Lens) -> dict[str, Any]:
    facts: dict[str, Any] = {"teams": [*dict.fromkeys(route.team for route in review.routes.all())]}
    if review.status != Review.Status.PENDING:
        return facts
    if entry := handovers([review]).get(review.id):
        to = "you" if review.assignee == person else entry.content["to"]
        note = lens.text(entry.content["reason"])
        looks = f"Handed to {to}", "person", ""
        facts["handover"] = HistoryLine(*looks, entry.actor_name, entry.at, note)
    reviewers = deciders.reviewers_of(review.run.tenant)
    return facts | {
        "waits_for": deciders.awaited_in_words(review),
        "teams_so_far": teams_so_far(review),
        "is_undecidable": bool(deciders.teams_short_of_people(review, reviewers)),
        "may_take": not why_not(deciders.require_eligible, review, person, Decision.Kind.REJECT),
        "may_hand_over": not why_not(require_may_hand_over, review, person),
    }
