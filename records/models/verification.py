from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.models import Log


class VerificationQuerySet(models.QuerySet["Verification"]):
    def ended(self) -> Self:
        return self.exclude(ended_at=None).order_by("-id")


class Verification(models.Model):
    """One check of a log. As with a job, the state is in this row, and not in Celery."""

    log = models.ForeignKey(Log, models.PROTECT, related_name="verifications")
    asked_at = models.DateTimeField(default=timezone.now)
    # When a worker last moved it. None until one takes it.
    touched_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    steps = models.BigIntegerField(default=0)
    steps_done = models.BigIntegerField(default=0)
    damage_count = models.BigIntegerField(default=0)
    # The first findings, each as its text and its stream's id.
    damage = models.JSONField(default=list)
    # Otherwise it checks what is new, and a part of the rest.
    is_full = models.BooleanField(default=True)
    # After one that is not full: the time since which all of the log has been checked.
    all_checked_since = models.DateTimeField(null=True)
    # Where the next one goes on. See `records.checks.schedule`.
    progress = models.JSONField(default=dict)

    objects = VerificationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["log"], condition=Q(ended_at=None), name="one_open_verification"
            )
        ]

    @property
    def percent(self) -> int:
        return min(100 * self.steps_done // (self.steps or 1), 100)
