"""Escalate overdue reviews, and tell reviewers by mail. A missed deadline never approves."""

from collections import Counter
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
from checkpoints.content.display.sentences import joined
from checkpoints.events import Event
from checkpoints.gate.queries.handovers import handovers
from checkpoints.gate.services.deciders import decidable_by
from checkpoints.gate.services.reviews import log_review
from checkpoints.models import Review
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.webhook_events import announce_review
from tenants.access import people_with
from tenants.mail import send_to_each
from tenants.models import MailDue, Person, Role, Tenant, Topic

_LINKS_IN_A_MAIL = 20
_LABELS = {"handed-over": "Handed to you", "overdue": "Overdue", "new": "New"}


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
        reviews = reviews.filter(decidable_by(person, tenant)).select_related("run")
        if theirs := list(reviews.order_by("due_at")):
            yield person, *_compose(tenant, person, theirs)
        else:
            own.delete()


def _compose(tenant: Tenant, person: Person, reviews: list[Review]) -> tuple[str, str]:
    """The subject and body. They hold only links and counts, since mail leaves Waypost."""
    handed = handovers(review for review in reviews if review.assignee_id == person.id)
    # What was handed over comes first, so that a long list cannot leave it out.
    reviews = sorted(reviews, key=lambda review: review.id not in handed)
    words = {
        review: "handed-over"
        if review.id in handed
        else "overdue"
        if review.escalated_at
        else "new"
        for review in reviews
    }
    counts = Counter(words.values())
    summary = joined(f"{counts[word]} {word}" for word in _LABELS if counts[word])
    subject = f"Waypost: {summary} review{'s' * (len(reviews) > 1)} in {tenant.slug}"
    lines = [
        f"{_LABELS[words[review]]}: {settings.WAYPOST_URL}{review.get_absolute_url()}"
        for review in reviews[:_LINKS_IN_A_MAIL]
    ]
    queue = f"Your queue: {settings.WAYPOST_URL}/?tenant={tenant.slug}"
    return subject, "\n".join([*lines, "", queue, ""])
