import uuid
from typing import Self, TypedDict

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.references import ReferenceField
from checkpoints.models.run import PartOfRun, Run, visible_runs
from tenants.access import Caller
from tenants.models import AgentKey


class Lineage(TypedDict, total=False):
    """The columns that place a checkpoint in a framework's thread."""

    framework: str
    namespace: str
    framework_id: str
    framework_parent_id: str
    invocation: str


class CheckpointQuerySet(models.QuerySet["Checkpoint"]):
    def visible_to(self, actor: Caller, *, with_replays: bool = False) -> Self:
        not_hidden = Q(hidden_by=None) if isinstance(actor, AgentKey) else Q()
        return self.filter(visible_runs(actor, "run__", with_replays=with_replays), not_hidden)


class WithoutStates(models.Manager["Checkpoint"]):
    """Defers the state, which only `runs.storage` reads. A `select_related` must defer it too."""

    def get_queryset(self) -> models.QuerySet["Checkpoint"]:
        return super().get_queryset().defer("encrypted_state")


class Checkpoint(PartOfRun, models.Model):
    class Kind(models.TextChoices):
        SAVED = "saved"
        INPUT = "input"
        PLANNED = "planned"
        RESTORED = "restored"
        ROLLED_BACK = "rolled_back"
        FORKED = "forked"

    class Framework(models.TextChoices):
        LANGGRAPH = "langgraph"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="checkpoints", db_index=False)
    seq = models.PositiveIntegerField()
    # The entry that logged it. It orders checkpoints across runs, whatever the clock does.
    entry_id = models.BigIntegerField(db_index=True)
    kind = models.CharField(max_length=20, choices=Kind)
    label = ReferenceField(blank=True)
    # JSON text, since a JSON column would turn version 1.10 into 1.1.
    tags = ReferenceField(blank=True)
    size = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    restored_from = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", db_index=False
    )
    superseded_by = models.ForeignKey(
        "Rollback", models.PROTECT, null=True, related_name="superseded", db_index=False
    )

    # Whose serializer wrote the state. This and the next four are empty for plain JSON.
    framework = models.CharField(max_length=20, choices=Framework, blank=True)
    # Empty for the root graph, to which a run's head always belongs.
    namespace = models.TextField(blank=True)
    framework_id = models.TextField(blank=True)
    framework_parent_id = models.TextField(blank=True)
    # The framework's id for the call of the graph that saved it.
    invocation = models.TextField(blank=True)
    # The entry that logged its deletion by the framework, after which only people see it.
    hidden_by = models.BigIntegerField(null=True)

    encrypted_sha256 = models.BinaryField()
    encrypted_plan = models.BinaryField(default=b"")
    encrypted_state = models.BinaryField()

    sha256 = EncryptedText(associated_data="checkpoint {id} sha256")
    plan = EncryptedBytes(associated_data="checkpoint {id} plan")

    objects = WithoutStates.from_queryset(CheckpointQuerySet)()

    class Meta:
        base_manager_name = "objects"
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="checkpoint_position")]
        indexes = [
            models.Index(
                fields=["run", "framework_id"],
                condition=Q(framework_id__gt=""),
                name="checkpoint_by_framework_id",
            ),
            models.Index(
                fields=["run", "namespace", "seq"],
                condition=Q(namespace__gt=""),
                name="checkpoint_by_namespace",
            ),
            models.Index(
                fields=["invocation"],
                condition=Q(invocation__gt=""),
                name="checkpoint_by_invocation",
            ),
            # An erasure checks these two keys. A plain save sets neither, and so writes to neither.
            models.Index(
                fields=["restored_from"],
                condition=Q(restored_from__isnull=False),
                name="checkpoint_by_source",
            ),
            models.Index(
                fields=["superseded_by"],
                condition=Q(superseded_by__isnull=False),
                name="checkpoint_by_rollback",
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/checkpoints/{self.id}/"
