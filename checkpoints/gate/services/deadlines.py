"""Escalate overdue reviews, and tell reviewers by mail. A missed deadline never approves."""

from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from audit.actors import SYSTEM
from audit.columns import save_columns
from audit.database import process_lock
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.deciders import is_eligible
from checkpoints.gate.services.reviews import log_review
from checkpoints.models import Review
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.webhook_events import announce_review
from tenants.access import people_with
from tenants.mail import send_to_each
from tenants.models import MailDue, Person, Role, Tenant, Topic

_LINKS_IN_A_MAIL = 20


def escalate_overdue() -> None:
    overdue = Review.objects.pending().filter(escalated_at=None, due_at__lte=timezone.now())
    for review in overdue.select_related("run"):
        _escalate(review)


@service
def _escalate(review: Review) -> None:
    review = lock_run(review.run).reviews.get(id=review.id)
    if review.status == Review.Status.PENDING and not review.escalated_at:
        taken_from = review.assignee.username if review.assignee else None
        save_columns(review, escalated_at=timezone.now(), assignee=None, mail_due=True)
        log_review(review, Event.REVIEW_ESCALATED, actor=SYSTEM, taken_from=taken_from)
        announce_review(review, Topic.REVIEW_ESCALATED)


def mail_reviewers() -> None:
    """Send each reviewer one mail about all new reviews. A failed mail is tried again later."""
    if not settings.SENDS_MAIL:
        return
    # A slow server can outlast beat's interval, and two rounds at once would both send.
    with suppress(BlockingIOError), process_lock("mail", wait=False):
        # Nobody sees a suspended tenant's reviews, so its mail waits too.
        tenants = Tenant.objects.filter(suspended_at=None)
        new = Review.objects.pending().filter(mail_due=True)
        for tenant in tenants.filter(id__in=new.values("run__tenant")):
            readers = list(people_with(tenant, Role.REVIEWER).exclude(email=""))
            for review_id in list(new.filter(run__tenant=tenant).values_list("id", flat=True)):
                _note_mail_due(tenant, review_id, readers)
        for tenant in tenants.filter(id__in=MailDue.objects.values("tenant")):
            for person in send_to_each(_mails(tenant)):
                MailDue.objects.filter(tenant=tenant, person=person).delete()


@transaction.atomic
def _note_mail_due(tenant: Tenant, review_id: UUID, people: list[Person]) -> None:
    Review.objects.filter(id=review_id).update(mail_due=False)
    rows = (MailDue(tenant=tenant, person=person, review_id=review_id) for person in people)
    MailDue.objects.bulk_create(rows, ignore_conflicts=True)


def _mails(tenant: Tenant) -> Iterator[tuple[Person, str, str]]:
    """Compose each mail only when it is sent, since reviews, roles and grants can change."""
    due = MailDue.objects.filter(tenant=tenant)
    readers = people_with(tenant, Role.REVIEWER).exclude(email="")
    due.exclude(person__in=readers).delete()
    for person in readers.filter(id__in=due.values("person")).order_by("username"):
        own = due.filter(person=person)
        reviews = Review.objects.visible_to(person).pending().filter(id__in=own.values("review_id"))
        reviews = reviews.select_related("run__tenant", "run__stream").prefetch_related("decisions")
        if theirs := [each for each in reviews.order_by("due_at") if is_eligible(each, person)]:
            yield person, *_compose(tenant, theirs)
        else:
            own.delete()


def _compose(tenant: Tenant, reviews: list[Review]) -> tuple[str, str]:
    """The subject and body. They hold only links and counts, since mail leaves Waypost."""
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
