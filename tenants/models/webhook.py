import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from audit.content import EncryptedText
from audit.models import Stream
from tenants.models.tenant import Tenant


class Topic(models.TextChoices):
    """The events that a webhook can take. Each value is a message's `type`."""

    REVIEW_ASKED = "review.asked", "A review is asked for"
    REVIEW_DECIDED = "review.decided", "A review is approved or rejected"
    REVIEW_VOIDED = "review.voided", "A review is withdrawn or voided"
    REVIEW_ESCALATED = "review.escalated", "A review misses its deadline"
    REVIEW_REROUTED = "review.rerouted", "A review comes to wait for other teams"
    RUN_STOPPED = "run.stopped", "A run is stopped"
    RUN_ROLLED_BACK = "run.rolled_back", "A run is rolled back"
    JOB_ASKED = "job.asked", "A job is asked for"
    JOB_APPROVED = "job.approved", "A job is approved"
    JOB_DONE = "job.done", "A job is done"
    JOB_FAILED = "job.failed", "A job fails"
    JOB_CANCELLED = "job.cancelled", "A job is cancelled"


class WebhookQuerySet(models.QuerySet["Webhook"]):
    def in_use(self) -> Self:
        return self.filter(removed=False)

    def sending(self) -> Self:
        return self.in_use().filter(paused=False)


class Webhook(models.Model):
    """An address that an admin set up to be told of events."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="webhooks")
    # The URL as it is shown and logged. If a token is hidden here, `secret_address` has the full
    # URL.
    address = models.TextField()
    encrypted_secret_address = models.BinaryField(default=b"")
    events = models.JSONField()
    paused = models.BooleanField(default=False)
    # Soft deletion, since deleting the row could fail a transaction that is queuing a delivery.
    removed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    secret_number = models.PositiveIntegerField(default=1)
    encrypted_secret = models.BinaryField()
    encrypted_old_secret = models.BinaryField(default=b"")
    old_secret_until = models.DateTimeField(null=True)

    # No worker may start sending before this time. The sending worker keeps moving it ahead.
    next_turn_at = models.DateTimeField(default=timezone.now)
    # The receiver asked, with Retry-After, to be sent nothing before this.
    retry_after = models.DateTimeField(null=True)
    # Which of the installation's `outbox.SLOTS` the worker that is sending to this webhook holds.
    slot = models.PositiveSmallIntegerField(null=True)

    secret = EncryptedText(associated_data="webhook {id} secret")
    old_secret = EncryptedText(associated_data="webhook {id} old_secret")
    secret_address = EncryptedText(associated_data="webhook {id} secret_address")

    objects = WebhookQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["slot"], condition=Q(slot__isnull=False), name="webhook_slot"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("admin_webhook", args=[self.id])

    @property
    def stream(self) -> Stream:
        return self.tenant.stream

    @property
    def whole_address(self) -> str:
        return self.secret_address or self.address

    @property
    def is_resting(self) -> bool:
        return self.retry_after is not None and timezone.now() < self.retry_after

    @property
    def old_secret_signs(self) -> bool:
        return self.old_secret_until is not None and timezone.now() < self.old_secret_until


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def waiting(self) -> Self:
        return self.filter(delivered_at=None)

    def due(self) -> Self:
        return self.waiting().filter(next_try_at__lte=timezone.now())


class Delivery(models.Model):
    """One event for one webhook: the outbox while it waits, and the delivery log after."""

    TEST = "webhook.test"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    webhook = models.ForeignKey(Webhook, models.PROTECT, related_name="deliveries", db_index=False)
    event = models.CharField(max_length=60)
    # The run that it concerns, or else the job or webhook.
    about = models.UUIDField(db_index=True)
    ids = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    attempts = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    # How the last attempt ended, in Waypost's words. Of the answer, only the status code is kept.
    outcome = models.TextField(blank=True)
    next_try_at = models.DateTimeField(default=timezone.now)
    delivered_at = models.DateTimeField(null=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "created_at"], name="delivery_by_age"),
            models.Index(
                fields=["webhook", "next_try_at"],
                condition=Q(delivered_at=None),
                name="delivery_waiting",
            ),
        ]

    @property
    def message_id(self) -> str:
        """The `webhook-id` header: the same on every attempt, so a receiver can drop repeats."""
        return f"msg_{self.id.hex}"
