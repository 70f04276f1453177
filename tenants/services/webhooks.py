import base64
import secrets
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from audit.actors import SYSTEM
from audit.database import rewrite_tables
from audit.recording import record
from audit.refusals import Invalid, NotFound, Refusal, find_one
from audit.transactions import service
from tenants.access import Right, require
from tenants.events import Event
from tenants.models import Delivery, Person, Tenant, Topic, Webhook
from tenants.reading.addresses import HIDDEN, Address, read_address
from tenants.services import outbox
from tenants.services.admin_guards import administer
from tenants.services.webhook_log import log_webhook, set_paused
from tenants.webhook_requests import allowed_address

MOST_WEBHOOKS = 20
OVERLAP = timedelta(hours=24)


@service
def add_webhook(tenant: Tenant, *, actor: Person, address: str, events: Collection[str]) -> Webhook:
    tenant = administer(tenant, actor)
    if tenant.webhooks.in_use().count() >= MOST_WEBHOOKS:
        detail = f"A tenant can have {MOST_WEBHOOKS} webhooks. Remove one first."
        raise Refusal("too_many_webhooks", detail)
    webhook = Webhook(tenant=tenant)
    _set_address(webhook, _checked_address(webhook, address))
    webhook.events = _checked_events(events)
    webhook.secret = _new_secret()
    webhook.save(force_insert=True)
    log_webhook(webhook, Event.WEBHOOK_ADDED, actor, events=webhook.events)
    return webhook


@service
def change_webhook(
    webhook: Webhook, *, actor: Person, address: str, events: Collection[str]
) -> None:
    """What is waiting goes to the new address."""
    webhook = _lock(webhook, actor)
    if address.strip() != (before := webhook.address):
        if str(checked := _checked_address(webhook, address)) != webhook.whole_address:
            _set_address(webhook, checked)
            _save_change(webhook, "address", before, actor)
        _make_due(webhook)
    if (topics := _checked_events(events)) != (topics_before := webhook.events):
        webhook.events = topics
        _save_change(webhook, "events", topics_before, actor)


def encrypt_stored_tokens() -> None:
    """For an upgrade, since the first release stored every address plain."""
    changed = False
    for webhook in Webhook.objects.filter(encrypted_secret_address=b"").select_related("tenant"):
        if HIDDEN not in webhook.address:
            address = read_address(webhook.address)
            if address.without_tokens != webhook.address:
                _encrypt_token(webhook, address)
                changed = True
    if changed:
        rewrite_tables([Webhook._meta.db_table])


@service
def _encrypt_token(webhook: Webhook, address: Address) -> None:
    _set_address(webhook, address)
    if webhook.removed:
        webhook.secret_address = ""
    webhook.save(update_fields=["address", "encrypted_secret_address"])
    log_webhook(webhook, Event.WEBHOOK_TOKEN_ENCRYPTED, SYSTEM)


@service
def pause_webhook(webhook: Webhook, *, actor: Person, paused: bool) -> None:
    webhook = _lock(webhook, actor)
    if webhook.paused != paused:
        set_paused(webhook, paused, actor)
        if not paused:
            _make_due(webhook)


@service
def rotate_secret(webhook: Webhook, *, actor: Person, overlap: bool) -> Webhook:
    webhook = _lock(webhook, actor)
    replaces = webhook.secret_number
    webhook.old_secret = webhook.secret if overlap else ""
    webhook.old_secret_until = timezone.now() + OVERLAP if overlap else None
    webhook.secret, webhook.secret_number = _new_secret(), replaces + 1
    webhook.save()
    log_webhook(webhook, Event.WEBHOOK_SECRET_ROTATED, actor, before=replaces, after=replaces + 1)
    return webhook


@service
def remove_webhook(webhook: Webhook, *, actor: Person) -> None:
    webhook = _lock(webhook, actor)
    webhook.removed, webhook.secret, webhook.old_secret = True, "", ""
    webhook.secret_address = ""
    webhook.save()
    unsent = webhook.deliveries.waiting().count()
    log_webhook(
        webhook, Event.WEBHOOK_REMOVED, actor, before=webhook.events, after=None, unsent=unsent
    )


@service
def send_test(webhook: Webhook, *, actor: Person) -> None:
    webhook = _lock_unpaused(webhook, actor)
    outbox.put([webhook], Delivery.TEST, webhook.id, webhook_id=webhook.id)
    outbox.end_backoff(webhook)
    log_webhook(webhook, Event.WEBHOOK_TESTED, actor)


@service
def resend(webhook: Webhook, delivery_id: UUID, *, actor: Person) -> None:
    webhook = _lock_unpaused(webhook, actor)
    delivery = webhook.deliveries.filter(id=delivery_id)
    if not delivery.update(delivered_at=None, outcome="", next_try_at=timezone.now()):
        raise NotFound("delivery")
    outbox.end_backoff(webhook)
    log_webhook(webhook, Event.WEBHOOK_RESENT, actor, what=delivery.get().message_id)


@service
def retry_waiting(webhook: Webhook, *, actor: Person) -> None:
    webhook = _lock_unpaused(webhook, actor)
    _make_due(webhook)
    log_webhook(webhook, Event.WEBHOOK_RESENT, actor, what="all that was waiting")


@service
def view_webhooks(tenant: Tenant, *, actor: Person, webhook: Webhook | None = None) -> None:
    require(actor, Right.ADMINISTER, tenant.id)
    what = f"the webhook to {webhook.address}" if webhook else "the webhooks"
    stream, subject = actor.stream_in(tenant), webhook.id if webhook else None
    record(stream, Event.WEBHOOK_READ, actor=actor, subject=subject, content={"what": what})


def _lock(webhook: Webhook, actor: Person) -> Webhook:
    """The tenant's lock keeps two webhooks from taking one address."""
    administer(webhook.tenant, actor)
    return find_one(
        Webhook.objects.in_use().select_for_update(no_key=True).filter(id=webhook.id), "webhook"
    )


def _lock_unpaused(webhook: Webhook, actor: Person) -> Webhook:
    webhook = _lock(webhook, actor)
    if webhook.paused:
        raise Refusal("webhook_paused", "This webhook is paused. Resume it first.")
    return webhook


def _checked_address(webhook: Webhook, text: str) -> Address:
    try:
        address = allowed_address(text)
    except ValueError as error:
        raise Invalid.field("address", str(error)) from None
    others = webhook.tenant.webhooks.in_use().exclude(id=webhook.id)
    if any(other.whole_address == str(address) for other in others):
        raise Invalid.field("address", "A webhook with this address exists already.")
    return address


def _set_address(webhook: Webhook, address: Address) -> None:
    webhook.address = address.without_tokens
    webhook.secret_address = "" if webhook.address == str(address) else str(address)


def _checked_events(events: Collection[str]) -> list[str]:
    if not events or set(events) - set(Topic.values):
        raise Invalid.field("events", "Choose at least one event from the list.")
    return [topic for topic in Topic.values if topic in events]


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _save_change(webhook: Webhook, setting: str, before: object, actor: Person) -> None:
    webhook.save(update_fields=["address", "encrypted_secret_address", "events"])
    after = getattr(webhook, setting)
    log_webhook(webhook, Event.WEBHOOK_CHANGED, actor, setting=setting, before=before, after=after)


def _make_due(webhook: Webhook) -> None:
    now = timezone.now()
    webhook.deliveries.waiting().filter(next_try_at__gt=now).update(next_try_at=now)
    outbox.end_backoff(webhook)
