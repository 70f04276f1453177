"""Webhooks, so that nobody can send events elsewhere without an entry."""

from django.db.models import F

from records.checks.tables import Table, replay_columns
from tenants.events import Event
from tenants.models import Webhook

WEBHOOKS = Table("webhook", Webhook.objects.all(), stream=F("tenant__stream"))

replay_columns(
    WEBHOOKS,
    Event.WEBHOOK_ADDED,
    Event.WEBHOOK_CHANGED,
    Event.WEBHOOK_TOKEN_ENCRYPTED,
    Event.WEBHOOK_PAUSED,
    Event.WEBHOOK_RESUMED,
    Event.WEBHOOK_SECRET_ROTATED,
    Event.WEBHOOK_REMOVED,
)
