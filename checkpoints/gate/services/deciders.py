"""Who may decide a review. Deciding, the pages' explanations and the mail all ask here."""

from audit.refusals import Forbidden, Refusal, why_not
from checkpoints.gate.services.reviews import refuse_if_assigned_elsewhere, require_pending
from checkpoints.models import Decision, Review
from tenants.access import Right, barred_by_four_eyes, require
from tenants.models import Person


def require_eligible(review: Review, person: Person, kind: str = Decision.Kind.APPROVE) -> None:
    """Refuse a person who has no authority to make this kind of decision on this review."""
    tenant, stream = review.run.tenant, review.stream
    require(person, Right.DECIDE, tenant.id, stream=stream)
    if kind == Decision.Kind.REJECT:
        return
    if barred_by_four_eyes(person, tenant, review.asked_by_id):
        detail = "You asked for this, so another reviewer must approve it."
        raise Forbidden("four_eyes", detail, stream=stream)
    # An edit starts the count again, so someone who has approved may still edit.
    if kind != Decision.Kind.EDIT and barred_by_four_eyes(person, tenant, *review.involved):
        detail = "You have approved this. The second approval must be another reviewer's."
        raise Forbidden("four_eyes", detail, stream=stream)


def is_eligible(review: Review, person: Person) -> bool:
    """Whether the person could approve, even if a rollback or a colleague holds the review up."""
    return not why_not(require_eligible, review, person)


def require_may_decide(review: Review, person: Person, kind: str = Decision.Kind.APPROVE) -> None:
    """Refuse unless the person is eligible and nothing holds the review up just now."""
    require_pending(review)
    require_eligible(review, person, kind)
    if review.run.rollbacks.unfinished().exists():
        detail = "A rollback of this run is still under way. Decide when its job is done."
        raise Refusal("job_unfinished", detail, stream=review.stream)
    if review.rollback and not review.rollback.result_id:
        detail = "The rollback that this review is for failed. Roll back again, or stop the run."
        raise Refusal("job_unfinished", detail, stream=review.stream)
    refuse_if_assigned_elsewhere(review, person)
