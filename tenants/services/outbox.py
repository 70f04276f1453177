"""The webhook outbox. All state is in the database, and Celery tasks only wake a worker.

A worker sends to one webhook for a turn. It holds the turn by `next_turn_at` and not by a lock, so
the turn expires if the worker dies. No transaction is open during a request to a receiver.
"""

import random
import time
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from audit.actors import SYSTEM
from audit.transactions import service
from tenants.models import Delivery, Topic, Webhook
from tenants.models.webhook import WebhookQuerySet
from tenants.services.webhook_log import set_paused
from tenants.webhook_requests import Outcome, post

# Slow receivers can take up this many of the routine lane's threads, and sweeps keep the rest.
SLOTS = 2
TURN_SECONDS = 5
FIRST_WAIT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(minutes=15)
# Each wait varies by up to this share, so that what failed together is not tried again together.
JITTER = 0.2


def listeners(tenant_id: UUID, topic: Topic) -> list[Webhook]:
    """A paused webhook listens too: its events wait for it."""
    webhooks = Webhook.objects.in_use().filter(tenant=tenant_id).only("tenant", "events")
    return [webhook for webhook in webhooks if topic in webhook.events]


def put(
    webhooks: Iterable[Webhook],
    event: str,
    about: UUID,
    teams: Sequence[str] = (),
    /,
    **ids: UUID | None,
) -> None:
    """Call this in the transaction that makes the change. It takes only ids and teams' names."""
    known: dict[str, object] = {name: str(value) for name, value in ids.items() if value}
    if teams:
        known["teams"] = list(teams)
    Delivery.objects.bulk_create(
        Delivery(
            webhook=webhook,
            event=event,
            about=about,
            ids={"tenant_id": str(webhook.tenant_id), **known},
        )
        for webhook in webhooks
    )


def forget(about: Iterable[UUID]) -> None:
    """Take what concerns these runs or jobs out of the outbox and the delivery log."""
    Delivery.objects.filter(about__in=about).delete()


def end_backoff(webhook: Webhook) -> None:
    """End the webhook's backoff, unless a worker is sending to it now, and wake a worker."""
    Webhook.objects.filter(id=webhook.id).update(retry_after=None)
    Webhook.objects.filter(id=webhook.id, slot=None).update(next_turn_at=timezone.now())
    wake_a_worker()


def wake_a_worker() -> None:
    """Send the task now, without waiting for beat. If the broker is down, beat sends it later."""

    def publish() -> None:
        current_app.send_task("tenants.tasks.send_webhooks")

    transaction.on_commit(publish, robust=True)


def has_work() -> bool:
    return Delivery.objects.due().filter(webhook__in=Webhook.objects.sending()).exists()


def send_due() -> bool:
    """Give a turn to the webhook that has waited longest. False if there was none to give."""
    webhook = _take_turn()
    if webhook is None:
        return False
    ends, backoff = time.monotonic() + TURN_SECONDS, timedelta()
    while not backoff and time.monotonic() < ends:
        delivery = webhook.deliveries.due().order_by("next_try_at").first()
        if delivery is None or not _keep_turn(webhook):
            break
        outcome = post(webhook, delivery)
        _record_attempt(webhook, delivery, outcome)
        if outcome.is_gone:
            _pause(webhook, outcome.words)
        elif outcome.receiver_is_down:
            backoff = FIRST_WAIT * (1 - _jitter())
    own_turn = Webhook.objects.filter(id=webhook.id, next_turn_at=webhook.next_turn_at)
    own_turn.update(slot=None, next_turn_at=timezone.now() + backoff)
    return True


def _take_turn() -> Webhook | None:
    now = timezone.now()
    # A time that far ahead means that the clock was set back.
    is_free = Q(next_turn_at__lte=now) | Q(next_turn_at__gt=_turn_expiry() + LONGEST_WAIT)
    has_work = Exists(Delivery.objects.due().filter(webhook=OuterRef("pk")))
    willing = Webhook.objects.sending().exclude(retry_after__gt=now)
    webhook = willing.filter(is_free, has_work).order_by("next_turn_at").first()
    if webhook is None:
        return None
    Webhook.objects.filter(is_free, slot__isnull=False).update(slot=None)
    unchanged = Webhook.objects.filter(id=webhook.id, next_turn_at=webhook.next_turn_at)
    webhook.next_turn_at = _turn_expiry()
    taken = set(Webhook.objects.exclude(slot=None).values_list("slot", flat=True))
    for slot in set(range(SLOTS)) - taken:
        try:
            with transaction.atomic():
                won = unchanged.update(slot=slot, next_turn_at=webhook.next_turn_at)
        except IntegrityError:
            continue
        return webhook if won else None
    return None


def _keep_turn(webhook: Webhook) -> bool:
    """Hold the turn for one more attempt, and pick up what an admin changed meanwhile."""
    own_turn = Webhook.objects.filter(id=webhook.id, next_turn_at=webhook.next_turn_at)
    if not own_turn.sending().update(next_turn_at=(expiry := _turn_expiry())):
        return False
    webhook.refresh_from_db()
    webhook.next_turn_at = expiry
    return not (webhook.paused or webhook.removed)


def _turn_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=3 * settings.WEBHOOK_TIMEOUT_SECONDS)


def _jitter() -> float:
    return random.uniform(0, JITTER)  # noqa: S311


def _unchanged(webhook: Webhook) -> WebhookQuerySet:
    """The webhook, unless its address has changed, since a response is about the old address."""
    return Webhook.objects.filter(
        id=webhook.id,
        address=webhook.address,
        encrypted_secret_address=webhook.encrypted_secret_address,
    )


@service
def _pause(webhook: Webhook, reason: str) -> None:
    for locked in _unchanged(webhook).sending().select_for_update(no_key=True):
        set_paused(locked, True, SYSTEM, reason=reason)


def _record_attempt(webhook: Webhook, delivery: Delivery, outcome: Outcome) -> None:
    now = timezone.now()
    wait = min(FIRST_WAIT * 2 ** min(delivery.attempts, 20), LONGEST_WAIT) * (1 - _jitter())
    if outcome.retry_after:
        asked = outcome.retry_after + min(outcome.retry_after, LONGEST_WAIT) * _jitter()
        _unchanged(webhook).update(retry_after=now + asked)
        wait = max(wait, asked)
    Delivery.objects.filter(id=delivery.id).update(
        attempts=F("attempts") + 1,
        tried_at=now,
        outcome=outcome.words,
        next_try_at=now + wait,
        delivered_at=now if outcome.is_delivered else None,
    )


def prune() -> None:
    """What has not been delivered stays, however old, for as long as its webhook does."""
    long_ago = timezone.now() - timedelta(days=settings.WEBHOOK_LOG_DAYS)
    Delivery.objects.filter(delivered_at__lt=long_ago).delete()
    Delivery.objects.filter(webhook__in=Webhook.objects.filter(removed=True)).delete()
