"""Check the right to read an action or a review, and log the read."""

from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.reviews import about_of, log_action, log_review
from checkpoints.models import Action, Review
from checkpoints.runs.services.viewing import require_readable
from checkpoints.visibility.read_log import in_words
from tenants.access import Caller, Right, require
from tenants.models import AgentKey


@service
def view_action(action: Action, *, actor: Caller, did: str = "") -> None:
    require_readable(action.run, actor)
    log_action(action, Event.ACTION_READ, actor=actor, **in_words(did, f"the action {action.name}"))


@service
def view_review(review: Review, *, actor: Caller, did: str = "") -> None:
    require(actor, Right.READ, review.run.tenant_id, stream=review.stream)
    is_poll = isinstance(actor, AgentKey) and review.status == Review.Status.PENDING
    if not is_poll:
        log_review(review, Event.REVIEW_READ, actor=actor, **in_words(did, about_of(review)))
