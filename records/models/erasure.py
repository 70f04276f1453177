import uuid

from django.db import models

from audit.models import Log
from checkpoints.models import Job, Run


class JournalDue(models.Model):
    """Something erased that the journal does not list yet. It commits with the erasure."""

    class Kind(models.TextChoices):
        RUN = "runs"
        HOLD = "holds"
        REQUEST = "requests"
        PIN = "pins"

    log = models.ForeignKey(Log, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    subject = models.UUIDField()


class LeftOut(models.Model):
    """A run of an erased customer or user that the erasure did not cover.

    Only people who can see the run see this row, so it does not reveal a restricted run.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="left_out", db_index=False)
    # None for a retention that a recovery put in force again.
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="left_out")
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "job"], name="left_out_once")]
