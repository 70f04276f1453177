"""Check the right to read an action or a review, and log the read."""

from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.reviews import log_action, log_review
from checkpoints.models import Action, Review
from checkpoints.runs.services.viewing import require_readable
from tenants.access import Caller, Right, require
from tenants.models import AgentKey


@service
def view_action(action: Action, *, actor: Caller) -> None:
    require_readable(action.run, actor)
    log_action(action, Event.ACTION_READ, actor=actor)


@service
def view_review(review: Review, *, actor: Caller) -> None:
    require(actor, Right.READ, review.run.tenant_id, stream=review.stream)
    is_poll = isinstance(actor, AgentKey) and review.status == Review.Status.PENDING
    if not is_poll:
        log_review(review, Event.REVIEW_READ, actor=actor)
