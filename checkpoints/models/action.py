import uuid
from datetime import datetime
from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Substr
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.references import DerivedIdField, ReferenceField
from checkpoints.models import documents
from checkpoints.models.run import PartOfRun, Run, quiet_timeout, visible_runs
from tenants.access import Caller
from tenants.models import Agent, Person, Tenant

# `Action.warning_bits` with every bit set, until the action is closed and has been examined.
ANY_WARNING = -1


def first_idempotency_key(run_id: uuid.UUID, key: str) -> uuid.UUID:
    """The idempotency key of a key's first action. It is derived, so it survives a recovery."""
    return uuid.uuid5(run_id, key)


class ActionQuerySet(models.QuerySet["Action"]):
    def visible_to(self, actor: Caller, *, with_replays: bool = False) -> Self:
        return self.filter(visible_runs(actor, "run__", with_replays=with_replays))

    def brief(self) -> Self:
        """For lists. A large document stays in the database until it is asked for whole."""
        names, length = (*documents.OUTLINED, "other_report"), documents.LARGE_BYTES + 1
        starts = {
            f"start_of_{name}": Substr(
                f"encrypted_{name}", 1, length, output_field=models.BinaryField()
            )
            for name in names
        }
        return self.defer(*(f"encrypted_{name}" for name in names)).annotate(**starts)

    def needing_a_person(self, long_ago: datetime | None = None) -> Self:
        """Actions with an unknown outcome or a disputed result, and approvals never picked up."""
        long_ago = long_ago or timezone.now() - quiet_timeout()
        lease_ended = Q(run__lease=None) | ~Q(lease=F("run__lease"))
        return self.filter(
            Q(lease_ended | Q(released_at__lte=long_ago), status=Action.Status.RELEASED)
            | Q(status=Action.Status.APPROVED, approved_at__lte=long_ago)
            | Q(disputed_at__isnull=False)
        )


class Action(PartOfRun, models.Model):
    """One attempt at a side effect, such as a refund. A run's attempts make up its ledger."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        RELEASED = "released"
        DONE = "done"
        FAILED = "failed"
        REJECTED = "rejected"
        DENIED = "denied"
        VOID = "void"
        DRY_RUN = "dry_run"

    class Ground(models.TextChoices):
        """Why the attempt needs the approvals that it does."""

        RULE = "rule", "A rule matched"
        NO_RULE = "no_rule", "No rule covers this action"
        DENIED = "denied", "A rule denies this action"
        UNCLEAR = "unclear", "A rule could not be evaluated"
        NEGATIVE = "negative", "A number is negative, and the rule sets no lower bound"
        REJECTED_BEFORE = "rejected_before", "An action of this name was rejected in this run"
        CHANGED = "changed", "The agent changed what it had asked for"
        DISPUTED = "disputed", "The result of an earlier attempt is disputed"
        WENT_BACK = "went_back", "The run went back past an action that had been released"
        REPEAT = "repeat", "The same action may have happened already"
        RELEASED_IN_GAP = "released_in_gap", "This or a like action went out before a recovery"
        RECOVERED = "recovered", "Waypost was recovered from a backup"

    IN_PROGRESS = "in_progress"
    OUTCOME_UNKNOWN = "outcome_unknown"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="actions", db_index=False)
    # The run's, repeated here so that one index gives a tenant's or an agent's newest actions.
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    position = models.PositiveIntegerField()
    key = ReferenceField()
    # What the attempts at one action share, whichever keys claimed them.
    idempotency_key = DerivedIdField()
    attempt = models.PositiveIntegerField()
    name = ReferenceField()
    status = models.CharField(max_length=20, choices=Status)

    policy_version = models.PositiveIntegerField()
    rule = models.TextField(blank=True)
    ground = models.CharField(max_length=20, choices=Ground)
    approvals_needed = models.PositiveSmallIntegerField()

    claimed_at = models.DateTimeField(default=timezone.now)
    approved_at = models.DateTimeField(null=True)
    released_at = models.DateTimeField(null=True)
    # The run's head and lease at the moment of "go".
    released_at_seq = models.PositiveIntegerField(null=True)
    lease = models.UUIDField(null=True)
    reported_at = models.DateTimeField(null=True)
    reported_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Set while a second, different result awaits a person.
    disputed_at = models.DateTimeField(null=True)
    # A bit for each warning that a reader may be shown. See `grounds.services.warning_bits`.
    warning_bits = models.IntegerField(default=ANY_WARNING)

    encrypted_claimed_params = models.BinaryField()
    encrypted_edited_params = models.BinaryField(default=b"")
    encrypted_summary = models.BinaryField(default=b"")
    encrypted_result = models.BinaryField(default=b"")
    encrypted_error = models.BinaryField(default=b"")
    # The report that contradicts the recorded one, until a person says which is true.
    encrypted_other_report = models.BinaryField(default=b"")
    # What the policy found at the claim and at each edit. See `policy.kept_reasons`.
    encrypted_reasons = models.BinaryField(default=b"")
    # What lists show of large parameters and results. See `documents`.
    encrypted_outlines = models.BinaryField(default=b"")

    claimed_params = EncryptedBytes(associated_data="action {id} claimed_params")
    edited_params = EncryptedBytes(associated_data="action {id} edited_params")
    summary = EncryptedText(associated_data="action {id} summary")
    result = EncryptedBytes(associated_data="action {id} result")
    error = EncryptedText(associated_data="action {id} error")
    other_report = EncryptedBytes(associated_data="action {id} other_report")
    reasons = EncryptedBytes(associated_data="action {id} reasons")

    start_of_claimed_params = documents.Start()
    start_of_edited_params = documents.Start()
    start_of_result = documents.Start()
    start_of_other_report = documents.Start()

    objects = ActionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "position"], name="action_position"),
            models.UniqueConstraint(
                fields=["run", "idempotency_key", "attempt"], name="action_attempt"
            ),
        ]
        indexes = [
            models.Index(fields=["run", "key"], name="action_by_key"),
            models.Index(fields=["status", "tenant", "claimed_at"], name="action_by_status"),
            models.Index(fields=["tenant", "claimed_at"], name="action_by_tenant"),
            models.Index(fields=["agent", "tenant", "claimed_at"], name="action_by_agent"),
            models.Index(fields=["name", "tenant", "claimed_at"], name="action_by_name"),
            models.Index(fields=["rule", "tenant", "claimed_at"], name="action_by_rule"),
            models.Index(
                fields=["tenant", "claimed_at"],
                condition=~Q(encrypted_edited_params=b""),
                name="action_edited",
            ),
            models.Index(
                fields=["tenant", "claimed_at"], condition=~Q(warning_bits=0), name="action_warned"
            ),
            models.Index(
                fields=["claimed_at"],
                condition=Q(warning_bits=ANY_WARNING),
                name="action_to_examine",
            ),
            models.Index(fields=["claimed_at"], name="action_by_age"),
            models.Index(
                fields=["disputed_at"], condition=Q(disputed_at__isnull=False), name="disputed"
            ),
        ]

    def save(self, *args: Any, **options: Any) -> None:
        only = options.get("update_fields")
        columns = vars(self) if only is None else only
        saved = [name for name in documents.OUTLINED if f"encrypted_{name}" in columns]
        if documents.add_outlines(self, saved) and only is not None:
            options["update_fields"] = [*only, "encrypted_outlines"]
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return f"/actions/{self.id}/"

    @property
    def params(self) -> bytes:
        """What is, or would be, released."""
        return self.edited_params or self.claimed_params

    @property
    def is_edited(self) -> bool:
        return bool(documents.start_of(self, "edited_params"))

    @property
    def has_large_document(self) -> bool:
        sizes = (len(documents.start_of(self, name)) for name in documents.OUTLINED)
        return max(sizes) > documents.LARGE_BYTES

    def document(self, name: str) -> documents.Document:
        """`params`, `claimed_params` or `result`: whole if it is small, and else in outline."""
        if name == "params":
            name = "edited_params" if self.is_edited else "claimed_params"
        return documents.document_of(self, name)

    @property
    def may_have_happened(self) -> bool:
        return self.status in (self.Status.RELEASED, self.Status.DONE)

    @property
    def is_open(self) -> bool:
        return self.status in (self.Status.WAITING, self.Status.APPROVED)

    @property
    def shown_status(self) -> str:
        if self.status != self.Status.RELEASED:
            return self.status
        return self.IN_PROGRESS if self.lease == self.run.lease else self.OUTCOME_UNKNOWN

    @property
    def awaits_outcome(self) -> bool:
        """Whether a person may say what happened: its worker is gone, or has long been silent."""
        return self.shown_status == self.OUTCOME_UNKNOWN or (
            self.status == self.Status.RELEASED
            and self.released_at is not None
            and self.released_at + quiet_timeout() <= timezone.now()
        )


class KeyBinding(PartOfRun, models.Model):
    """After going back past an action, the agent claimed it again under this key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="key_bindings")
    key = ReferenceField()
    action = models.ForeignKey(Action, models.PROTECT, related_name="key_bindings")
    # The run's head at that claim.
    seq = models.PositiveIntegerField()
