"""Webhooks, so that nobody can send events elsewhere without an entry."""

from django.db.models import F

from audit.models import Entry
from records.checks.tables import Expected, Table, logged, replays
from tenants.events import Event
from tenants.models import Webhook

WEBHOOKS = Table("webhook", Webhook.objects.all(), stream=F("tenant__stream"))


@replays(
    Event.WEBHOOK_ADDED,
    Event.WEBHOOK_CHANGED,
    Event.WEBHOOK_TOKEN_ENCRYPTED,
    Event.WEBHOOK_PAUSED,
    Event.WEBHOOK_RESUMED,
    Event.WEBHOOK_SECRET_ROTATED,
    Event.WEBHOOK_REMOVED,
)
def _changed(expected: Expected, entry: Entry) -> None:
    expected.row(WEBHOOKS, entry.subject_id).update(logged(entry))
