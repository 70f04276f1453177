"""The entries about a webhook, whether an admin changed it or its receiver's answer did."""

from audit.actors import Actor
from audit.columns import columns, save_columns
from audit.recording import record
from tenants.events import Event
from tenants.models import Webhook

# The columns that every entry about a change binds.
_BOUND = (
    *("tenant_id", "address", "events", "paused", "removed", "secret_number", "old_secret_until"),
    *("encrypted_secret_sha256", "encrypted_old_secret_sha256"),
    "encrypted_secret_address_sha256",
)


def log_webhook(webhook: Webhook, event: Event, actor: Actor, **content: object) -> None:
    content = {"address": webhook.address, **content, "row": columns(webhook, *_BOUND)}
    record(webhook.stream, event, actor=actor, subject=webhook.id, content=content)


def set_paused(webhook: Webhook, paused: bool, actor: Actor, **content: object) -> None:
    """The caller holds the webhook's lock."""
    save_columns(webhook, paused=paused)
    event = Event.WEBHOOK_PAUSED if paused else Event.WEBHOOK_RESUMED
    log_webhook(webhook, event, actor, setting="paused", before=not paused, after=paused, **content)
