from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from audit.refusals import find_one
from tenants.access import Right, tenant_ids_with
from tenants.models import Delivery, Person, Webhook


def webhooks_for(person: Person) -> QuerySet[Webhook]:
    return Webhook.objects.in_use().filter(tenant__in=tenant_ids_with(person, Right.ADMINISTER))


def find_webhook(person: Person, webhook_id: UUID) -> Webhook:
    return find_one(with_last_error(webhooks_for(person)).filter(id=webhook_id), "webhook")


def with_last_error(webhooks: QuerySet[Webhook]) -> QuerySet[Webhook]:
    """Add `trouble`: how the last attempt ended, for the waiting delivery that is tried last."""
    failed = Delivery.objects.waiting().filter(webhook=OuterRef("pk")).exclude(outcome="")
    return webhooks.annotate(
        trouble=Subquery(failed.order_by("-next_try_at").values("outcome")[:1])
    )
