"""What stays of an erased run: ids and times, and nothing that anyone wrote."""

from typing import ClassVar

from django.db import models

from checkpoints.models.action import Action
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.hold import Hold
from checkpoints.models.job import Job
from checkpoints.models.note import Note
from checkpoints.models.review import Review
from checkpoints.models.run import Run


class Tombstone(models.Model):
    class Cause(models.TextChoices):
        ERASURE = "erasure", "An approved erasure"
        RETENTION = "retention", "Retention"
        JOURNAL = "journal", "Erased again after a recovery"

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="tombstone")
    cause = models.CharField(max_length=20, choices=Cause)
    # The erasure, or the job that put the retention in force. A recovery may have lost it.
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="tombstones")
    erased_at = models.DateTimeField(db_index=True)
    # The keys that were pinned to the run's `user_id`, and so could see it.
    pinned_keys = models.JSONField(default=list)


class ErasedId(models.Model):
    """The id of an erased run, or of anything in it, so that it answers 410 and not 404."""

    # The models whose rows have an address. These words are stored, so they must not change.
    KINDS: ClassVar[dict[type[models.Model], str]] = {
        Run: "run",
        Checkpoint: "checkpoint",
        Action: "action",
        Review: "review",
        Job: "job",
        Note: "note",
        Hold: "hold",
    }

    id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.PROTECT, related_name="erased_ids", db_index=False)
    # One of `KINDS`.
    kind = models.CharField(max_length=20)
