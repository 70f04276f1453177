import uuid
from datetime import UTC, date
from decimal import Decimal

from django.db import models
from django.utils import timezone

from audit.content import EncryptedText
from checkpoints.models.run import PartOfRun, Run
from checkpoints.models.selection import Source
from tenants.models import Agent, Person, Tenant


class Sample(models.Model):
    """Runs drawn at random for a quality check, with all that it takes to draw them again."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="samples")
    drawn_by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    # Empty if the population is all runs of the days, and not a selection.
    source = models.CharField(max_length=20, choices=Source, blank=True)
    # The days, in `time_zone`, on which the population's runs started.
    first_day = models.DateField()
    last_day = models.DateField()
    time_zone = models.CharField(max_length=64)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)

    seed = models.CharField(max_length=32)
    # One run id a line, sorted.
    population = models.TextField()

    def get_absolute_url(self) -> str:
        return f"/oversight/samples/{self.id}/"


class SampledRun(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="drawn", db_index=False)
    position = models.PositiveIntegerField()
    run = models.ForeignKey(Run, models.PROTECT, related_name="samplings")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sample", "position"], name="sampled_position")
        ]


class ActionDraw(PartOfRun, models.Model):
    """A freed action's chance of a quality check. It outlives an erasure, and holds no content."""

    # That of the action.
    id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.PROTECT, related_name="draws")
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField()
    # Its chances in 10,000.
    basis_points = models.PositiveSmallIntegerField()
    drawn = models.BooleanField()
    # From the draw to the first mark. Every page counts these, for the queue.
    awaits_check = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "created_at"], name="draw_by_age"),
            models.Index(
                fields=["tenant"], condition=models.Q(awaits_check=True), name="draw_awaiting_check"
            ),
        ]

    @property
    def day(self) -> date:
        """The day whose seed it was drawn with."""
        return self.created_at.astimezone(UTC).date()

    @property
    def percent(self) -> str:
        return f"{Decimal(self.basis_points) / 100:f}"


class Mark(PartOfRun, models.Model):
    """A reviewer's pass or fail. A correction is a further mark, and the last one counts."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    position = models.PositiveIntegerField()
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    passed = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)
    encrypted_reason = models.BinaryField()

    class Meta:
        abstract = True


class QualityMark(Mark):
    sampled = models.ForeignKey(SampledRun, models.PROTECT, related_name="marks", db_index=False)

    reason = EncryptedText(associated_data="qualitymark {id} reason")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["sampled", "position"], name="mark_position")
        ]

    @property
    def run(self) -> Run:
        return self.sampled.run


class ActionMark(Mark):
    draw = models.ForeignKey(ActionDraw, models.PROTECT, related_name="marks", db_index=False)

    reason = EncryptedText(associated_data="actionmark {id} reason")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["draw", "position"], name="action_mark_position")
        ]

    @property
    def run(self) -> Run:
        return self.draw.run
