"""Escalate overdue reviews, and tell reviewers by mail. A missed deadline never approves."""

from django.conf import settings
from django.utils import timezone

from audit.actors import SYSTEM
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Review
from checkpoints.services.announcing import announce_review
from checkpoints.services.guards import lock
from checkpoints.services.reviews import log_review
from tenants.access import people_with
from tenants.mail import send_to_each
from tenants.models import Person, Role, Tenant, Topic

_LINKS_IN_A_MAIL = 20


def escalate_overdue() -> None:
    overdue = Review.objects.pending().filter(escalated_at=None, due_at__lte=timezone.now())
    for review in overdue.select_related("run"):
        _escalate(review)


@service
def _escalate(review: Review) -> None:
    review = lock(review.run).reviews.get(id=review.id)
    if review.status == Review.Status.PENDING and not review.escalated_at:
        taken_from = review.assignee.username if review.assignee else None
        review.escalated_at, review.assignee, review.mail_due = timezone.now(), None, True
        review.save(update_fields=["escalated_at", "assignee", "mail_due"])
        log_review(review, Event.REVIEW_ESCALATED, actor=SYSTEM, taken_from=taken_from)
        announce_review(review, Topic.REVIEW_ESCALATED)


def mail_reviewers() -> None:
    """One mail to each reviewer about all that is new. It stays due while the server is down."""
    if not settings.SENDS_MAIL:
        return
    due = Review.objects.pending().filter(mail_due=True)
    # Nobody sees a suspended tenant's reviews, so its mail waits too.
    for tenant in Tenant.objects.filter(id__in=due.values("run__tenant"), suspended_at=None):
        reviews = list(
            due.filter(run__tenant=tenant).prefetch_related("decisions").order_by("due_at")
        )
        mails = []
        for person in people_with(tenant, Role.REVIEWER).exclude(email=""):
            if theirs := _for_person(reviews, person, tenant):
                mails.append((person, *_compose(tenant, theirs)))
        if send_to_each(mails):
            for review in reviews:
                # One that was escalated meanwhile is due again.
                unchanged = Review.objects.filter(id=review.id, escalated_at=review.escalated_at)
                unchanged.update(mail_due=False)


def _for_person(reviews: list[Review], person: Person, tenant: Tenant) -> list[Review]:
    """Those that the person may see and could approve."""
    visible = set(Review.objects.visible_to(person).pending().values_list("id", flat=True))
    return [
        review
        for review in reviews
        if review.id in visible and not (tenant.four_eyes and person.account_ids & review.involved)
    ]


def _compose(tenant: Tenant, reviews: list[Review]) -> tuple[str, str]:
    """Links and counts only: mail leaves the perimeter."""
    overdue = sum(bool(review.escalated_at) for review in reviews)
    counts = {"overdue": overdue, "new": len(reviews) - overdue}
    summary = " and ".join(f"{count} {word}" for word, count in counts.items() if count)
    subject = f"Waypost: {summary} review{'s' * (len(reviews) > 1)} in {tenant.slug}"
    lines = [
        f"{'Overdue' if review.escalated_at else 'New'}: "
        f"{settings.WAYPOST_URL}{review.get_absolute_url()}"
        for review in reviews[:_LINKS_IN_A_MAIL]
    ]
    queue = f"The whole queue: {settings.WAYPOST_URL}/?tenant={tenant.slug}"
    return subject, "\n".join([*lines, "", queue, ""])
