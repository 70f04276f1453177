import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.models import Stream
from checkpoints.models.run import Run, visible_runs
from tenants.access import Caller


class CheckpointQuerySet(models.QuerySet["Checkpoint"]):
    def visible_to(self, actor: Caller) -> Self:
        return self.filter(visible_runs(actor, "run__"))


class WithoutStates(models.Manager["Checkpoint"]):
    """Only `checkpoints.storage` fetches states. A `select_related` must defer them itself."""

    def get_queryset(self) -> models.QuerySet["Checkpoint"]:
        return super().get_queryset().defer("encrypted_state")


class Checkpoint(models.Model):
    class Kind(models.TextChoices):
        SAVED = "saved"
        INPUT = "input"
        PLANNED = "planned"
        RESTORED = "restored"
        ROLLED_BACK = "rolled_back"
        FORKED = "forked"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="checkpoints", db_index=False)
    seq = models.PositiveIntegerField()
    # The entry that logged it. It orders checkpoints across runs, whatever the clock does.
    entry_id = models.BigIntegerField(db_index=True)
    kind = models.CharField(max_length=20, choices=Kind)
    label = models.TextField(blank=True)
    # JSON text, since a JSON column would turn version 1.10 into 1.1.
    tags = models.TextField(blank=True)
    size = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    restored_from = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", db_index=False
    )
    superseded_by = models.ForeignKey(
        "Rollback", models.PROTECT, null=True, related_name="superseded", db_index=False
    )
    encrypted_sha256 = models.BinaryField()
    encrypted_plan = models.BinaryField(default=b"")
    encrypted_state = models.BinaryField()

    sha256 = EncryptedText()
    plan = EncryptedBytes()

    objects = WithoutStates.from_queryset(CheckpointQuerySet)()

    class Meta:
        base_manager_name = "objects"
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="checkpoint_position")]

    def get_absolute_url(self) -> str:
        return f"/checkpoints/{self.id}/"

    @property
    def stream(self) -> Stream:
        return self.run.stream
