import json
import uuid
from datetime import datetime, timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Exists, Func, OuterRef, Q, Subquery
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText, RowText
from audit.models import Stream
from audit.shared_reasons import SharedReason
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.job_kind import JOB_KINDS, JobKind
from checkpoints.models.run import PartOfRun, Run, permitted_runs, visible_runs
from tenants.access import Caller, Right, tenant_ids_with
from tenants.models import Person, Tenant


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, actor: Caller) -> Self:
        if not isinstance(actor, Person):
            return self.none()
        items = JobItem.objects.filter(job=OuterRef("pk"))
        hides_none = ~Exists(items.exclude(permitted_runs(actor, "run__")))
        shows_some = Exists(items.filter(permitted_runs(actor, "run__")))
        indivisible = [name for name, kind in JOB_KINDS.items() if kind.is_indivisible]
        administrative = [name for name, kind in JOB_KINDS.items() if kind.is_administrative]
        about_many = Q(run=None, tenant__in=tenant_ids_with(actor, Right.READ))
        return self.filter(
            Q(kind__in=administrative, tenant__in=tenant_ids_with(actor, Right.READ_JOBS))
            | about_many
            & (hides_none | Q(shows_some) & (~Q(kind__in=indivisible) | Q(asked_by=actor)))
            | visible_runs(actor, "run__", with_replays=True)
        )

    def with_hidden_runs(self, actor: Caller) -> Self:
        """Count the runs that the actor may not see, for `shown_steps` and `shown_steps_done`."""
        hidden = JobItem.objects.filter(job=OuterRef("pk")).exclude(permitted_runs(actor, "run__"))
        counted = hidden.values(count=Func("id", function="COUNT"))
        return self.annotate(
            hidden_runs=Subquery(counted),
            hidden_runs_done=Subquery(counted.exclude(outcome=JobItem.Outcome.PENDING)),
        )


class _SharedRowText(SharedReason, RowText):
    """A shared reason that keeps a link to its job, so it is masked with its runs' secrets."""


class _JobReason(EncryptedText):
    """A job's reason. A run's audit entry stores a pointer to it, and not a copy."""

    def __get__(self, row: Any, owner: type) -> str:
        reason = super().__get__(row, owner)
        if row is not None and reason and row.stream.kind == "job":
            reason = _SharedRowText(reason, row)
            reason.stream_id = row.stream.id
        return reason


class Job(models.Model):
    """Background work. This row is the truth, and Celery carries only its id."""

    class Kind(models.TextChoices):
        ROLLBACK = "rollback", "Roll back a run"
        BULK_STOP = "bulk_stop", "Stop many runs"
        BULK_ROLLBACK = "bulk_rollback", "Roll back many runs"
        EXPORT = "export", "Export evidence"
        HOLD = "hold", "Hold many runs"
        RELEASE = "release", "Release many holds"
        POLICY = "policy", "Change the policy"
        PREVIEW = "preview", "Try a draft of the policy"
        FOUR_EYES = "four_eyes", "Change the four-eyes setting"
        ERASURE = "erasure", "Erase runs"
        RETENTION = "retention", "Change retention"
        REPLAY = "replay", "Prepare a replay"
        SIGN_OFF = "sign_off", "Sign off a replay"
        LIFT = "lift", "Lift a restriction"

    class Status(models.TextChoices):
        AWAITING_APPROVAL = "awaiting_approval", "Needs a second person"
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    TIME_TO_APPROVE = timedelta(days=1)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="jobs")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="jobs")
    # For a job about many runs whose request or reason may name someone. Erasure destroys it,
    # which it could not do in the tenant's stream.
    own_stream = models.OneToOneField(Stream, models.PROTECT, null=True, related_name="job")
    kind = models.CharField(max_length=20, choices=Kind)
    task = models.CharField(max_length=100)
    status = models.CharField(max_length=20, choices=Status, db_index=True)
    asked_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    approved_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    cancelled_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    resumes_approved = models.BooleanField(default=False)
    steps = models.PositiveIntegerField(default=1)
    steps_done = models.PositiveIntegerField(default=0)

    created_at = models.DateTimeField(default=timezone.now)
    approved_at = models.DateTimeField(null=True)
    # When it was last sent to a worker or moved by one.
    touched_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    encrypted_request = models.BinaryField(default=b"")
    encrypted_reason = models.BinaryField(default=b"")
    encrypted_error = models.BinaryField(default=b"")

    request = EncryptedBytes(associated_data="job {id} request")
    reason = _JobReason(associated_data="job {id} reason")
    error = EncryptedText(associated_data="job {id} error")

    # Set by `with_hidden_runs`.
    hidden_runs = hidden_runs_done = 0

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["tenant"],
                condition=models.Q(own_stream__isnull=False),
                name="job_with_own_stream",
            )
        ]

    def get_absolute_url(self) -> str:
        return f"/jobs/{self.id}/"

    @property
    def stream(self) -> Stream:
        return self.run.stream if self.run else self.own_stream or self.tenant.stream

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def definition(self) -> JobKind:
        return JOB_KINDS[self.kind](self)

    @property
    def right_to_approve(self) -> Right:
        return self.definition.right_to_approve

    @property
    def due_at(self) -> datetime:
        return self.created_at + self.TIME_TO_APPROVE

    @property
    def shown_steps(self) -> int:
        """Even the size of a job would give a restricted run away."""
        return self.steps - self.hidden_runs

    @property
    def shown_steps_done(self) -> int:
        return self.steps_done - self.hidden_runs_done

    def items_for(self, actor: Caller) -> models.QuerySet["JobItem"]:
        return self.items.filter(permitted_runs(actor, "run__")).order_by("id")

    def is_locked_out_of(self, run: Run) -> bool:
        """Whether the run has been restricted without whoever asked for the job or approved it."""
        if not run.restricted:
            return False
        people = (self.asked_by, self.approved_by)
        accounts = {person.merged_into_id or person.id for person in people if person}
        return not accounts <= set(run.grants.values_list("user", flat=True))

    @property
    def item_plan(self) -> bytes:
        """What was asked for each run. The audit log records its hash, and that of the outcomes."""
        return self._items_as_json("run", "target", "acknowledged")

    @property
    def item_outcomes(self) -> bytes:
        return self._items_as_json("run", "outcome")

    def _items_as_json(self, *names: str) -> bytes:
        rows = list(self.items.order_by("run_id").values_list(*names))
        return json.dumps(rows, default=str).encode()


class JobItem(models.Model):
    """One run of a bulk job: what the preview promised for it, then what happened."""

    class Outcome(models.TextChoices):
        PENDING = "pending", "Not reached"
        STOPPED = "stopped", "Stopped"
        ROLLED_BACK = "rolled_back", "Rolled back; its resume awaits a person"
        RESUMED = "resumed", "Rolled back; its resume was approved"
        EXPORTED = "exported", "In the pack"
        ACTED_SINCE = "acted_since", "Not rolled back: it picked up an action after the preview"
        MOVED_SINCE = "moved_since", "Left alone: someone rolled it back after the preview"
        FINISHED = "finished", "Left alone: it had finished"
        DAMAGED = "damaged", "Not rolled back: its stored state is damaged"
        ERASED = "erased", "Erased"
        GONE = "gone", "Left alone: it had been erased"
        HELD = "held", "Kept: it was on hold"
        GROWN = "grown", "Kept: it gained a fork, a customer or a case after the preview"
        PLACED = "placed", "Put on hold"
        RELEASED = "released", "Its hold was released"
        REPLAYED = "replayed", "In the replay"
        RESTRICTED = "restricted", "Left alone: it was restricted after the request"

    job = models.ForeignKey(Job, models.PROTECT, related_name="items", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="job_items")
    # None if the run is only to be stopped. The audit log covers this id, so erasure keeps it.
    target = models.ForeignKey(
        Checkpoint, models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )
    # The ids of the actions that stay done. For a replay, of those that were selected.
    # For an erasure, one number: how many customers, cases and users the run's family had.
    acknowledged = models.JSONField(default=list)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.PENDING)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "run"], name="job_item")]


class RollbackQuerySet(models.QuerySet["Rollback"]):
    def unfinished(self) -> Self:
        return self.filter(result=None, job__status__in=Job.ACTIVE)


class Rollback(PartOfRun, models.Model):
    """A person's rollback of one run. `result` is the checkpoint that its job appended."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="rollbacks")
    job = models.ForeignKey(Job, models.PROTECT, related_name="rollbacks")
    asked_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    target = models.ForeignKey(Checkpoint, models.PROTECT, related_name="+")
    result = models.OneToOneField(Checkpoint, models.PROTECT, null=True, related_name="rollback")
    created_at = models.DateTimeField(default=timezone.now)
    encrypted_reason = models.BinaryField()

    reason = EncryptedText(associated_data="rollback {id} reason")

    objects = RollbackQuerySet.as_manager()
