"""Who is working on a review: take it, put it back, or hand it to a colleague."""

from django.conf import settings
from django.db.models import prefetch_related_objects

from audit.columns import save_columns
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services import deciders, reviews
from checkpoints.models import Decision, Review
from tenants import text
from tenants.access import Caller, Right
from tenants.models import MailDue, Person


@service
def assign_review(
    review: Review, *, actor: Caller, take: bool, assignee_seen: str | None = None
) -> Review:
    """Take a review, from a colleague too, or put one's own back in the queue.

    With `assignee_seen`, the username that a page showed or "", it is taken from nobody else.
    """
    review = reviews.lock_review(review, actor, Right.DECIDE)
    assert isinstance(actor, Person)
    reviews.require_pending(review)
    if take:
        deciders.require_eligible(review, actor, Decision.Kind.REJECT)
        holder = review.assignee
        if (
            assignee_seen is not None
            and holder
            and holder != actor
            and holder.username != assignee_seen
        ):
            detail = f"{holder.username} has this review now. Take it over if you still want it."
            raise Refusal("assigned_elsewhere", detail, stream=review.stream)
    else:
        reviews.refuse_if_assigned_elsewhere(review, actor)
    before, review.assignee = review.assignee, actor if take else None
    if before != review.assignee:
        review.save(update_fields=["assignee"])
        event = Event.REVIEW_TAKEN if take else Event.REVIEW_RETURNED
        reviews.log_review(review, event, actor=actor, before=before.username if before else None)
    return review


@service
def hand_over(review: Review, *, actor: Caller, to: str, note: str = "") -> Review:
    """Assign the review to the colleague whose username is `to`, and have them told."""
    review = reviews.lock_review(review, actor, Right.DECIDE)
    assert isinstance(actor, Person)
    require_may_hand_over(review, actor)
    note, name = text.prose("note", note), to.strip().casefold()
    prefetch_related_objects([review], "routes", "decisions")
    able = {each.username.casefold(): each for each in colleagues_for(review, actor)}
    if not (colleague := able.get(name)):
        raise Invalid.field("to", "Name another reviewer who can see this review and approve it.")
    save_columns(review, assignee=colleague)
    reviews.log_review(review, Event.REVIEW_HANDED, actor=actor, to=colleague.username, reason=note)
    if settings.SENDS_MAIL:
        due = MailDue(tenant=review.run.tenant, person=colleague, review_id=review.id)
        MailDue.objects.bulk_create([due], ignore_conflicts=True)
    return review


def require_may_hand_over(review: Review, person: Person) -> None:
    reviews.require_pending(review)
    # Someone who has left the team can still pass on the review that they hold.
    if review.assignee != person:
        deciders.require_eligible(review, person, Decision.Kind.REJECT)
        reviews.refuse_if_assigned_elsewhere(review, person)


def colleagues_for(review: Review, person: Person) -> list[Person]:
    others = deciders.who_sees(review, deciders.reviewers_of(review.run.tenant))
    return [each for each in others if each != person and deciders.is_eligible(review, each)]
