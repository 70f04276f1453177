import uuid
from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.references import ReferenceField
from checkpoints.models.action import Action
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.run import PartOfRun, Run, visible_runs
from tenants.access import Caller
from tenants.models import Person

if TYPE_CHECKING:
    from checkpoints.models.route import Route


class ReviewQuerySet(models.QuerySet["Review"]):
    def visible_to(self, actor: Caller, *, with_replays: bool = False) -> Self:
        return self.filter(visible_runs(actor, "run__", with_replays=with_replays))

    def pending(self) -> Self:
        return self.filter(status=Review.Status.PENDING)

    def rejections_in_force(self) -> Self:
        return self.filter(status=Review.Status.REJECTED, lifted=False)


class Review(PartOfRun, models.Model):
    class Kind(models.TextChoices):
        RESUME = "resume"
        ACTION = "action"

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        VOID = "void"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="reviews")
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    key = ReferenceField(blank=True)
    # None if the run's agent asked.
    asked_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")

    action = models.OneToOneField(Action, models.PROTECT, null=True, related_name="review")
    rollback = models.OneToOneField("Rollback", models.PROTECT, null=True, related_name="review")
    # A rollback's target, or else the head when the review was asked for.
    checkpoint = models.ForeignKey(Checkpoint, models.PROTECT, null=True, related_name="+")
    digest = models.CharField(max_length=64)
    approvals_needed = models.PositiveSmallIntegerField(default=1)

    assignee = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField()
    escalated_at = models.DateTimeField(null=True)
    mail_due = models.BooleanField(default=True)
    closed_at = models.DateTimeField(null=True)
    closed_at_seq = models.PositiveIntegerField(null=True)
    # A person rolled the run back to before this was decided, so the agent must ask again.
    lifted = models.BooleanField(default=False)

    encrypted_salt = models.BinaryField()
    encrypted_summary = models.BinaryField(default=b"")
    encrypted_question = models.BinaryField(default=b"")

    salt = EncryptedBytes(associated_data="review {id} salt")
    summary = EncryptedText(associated_data="review {id} summary")
    question = EncryptedText(associated_data="review {id} question")

    objects = ReviewQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(status="pending"), name="review_pending"),
            models.Index(fields=["created_at"], name="review_by_age"),
            models.Index(fields=["closed_at"], name="review_by_closing"),
        ]

    def get_absolute_url(self) -> str:
        return f"/reviews/{self.id}/"

    @property
    def approvals(self) -> list["Decision"]:
        """The approvals that count. An edit changes the digest, and so voids earlier ones."""
        return [
            decision
            for decision in self.decisions.all()
            if decision.digest == self.digest
            and decision.counts
            and decision.kind != Decision.Kind.REJECT
        ]

    @property
    def unmet_routes(self) -> list["Route"]:
        return [route for route in self.routes.all() if not route.met]

    @property
    def awaited_teams(self) -> list[str]:
        """The teams of which one member could bring the review nearer to its approval now."""
        if self.status != self.Status.PENDING:
            return []
        routes = self.unmet_routes or self.routes.all()
        return [*dict.fromkeys(team for route in routes for team in route.teams_with_authority)]

    @property
    def rejection(self) -> "Decision | None":
        """The rejecting decision. None too if a recovery rejected the review, as that is lost."""
        return next((each for each in self.decisions.all() if each.kind == each.Kind.REJECT), None)

    @property
    def involved(self) -> set[uuid.UUID | None]:
        """The ids of the asker and the approvers, who under four eyes may not approve again."""
        return {self.asked_by_id, *(approval.person_id for approval in self.approvals)}


class Decision(PartOfRun, models.Model):
    class Kind(models.TextChoices):
        APPROVE = "approve"
        EDIT = "edit"
        REJECT = "reject"
        RESPOND = "respond"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    review = models.ForeignKey(Review, models.PROTECT, related_name="decisions", db_index=False)
    position = models.PositiveIntegerField()
    person = models.ForeignKey(Person, models.PROTECT, related_name="decisions")
    kind = models.CharField(max_length=20, choices=Kind)
    # What was decided on. For an edit, that is the review with the new parameters.
    digest = models.CharField(max_length=64)
    # Each team that the person stood for, with their own team that let them.
    teams = models.JSONField(default=dict)
    # False if it adds no approver: for an edit that is beyond its editor's authority, and under
    # four eyes for a person's second approval, which they gave for another team.
    counts = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    encrypted_reason = models.BinaryField(default=b"")
    encrypted_answer = models.BinaryField(default=b"")
    encrypted_params = models.BinaryField(default=b"")

    reason = EncryptedText(associated_data="decision {id} reason")
    answer = EncryptedText(associated_data="decision {id} answer")
    params = EncryptedBytes(associated_data="decision {id} params")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["review", "position"], name="decision_position")
        ]
        indexes = [models.Index(fields=["created_at"], name="decision_by_age")]

    @property
    def run(self) -> Run:
        return self.review.run
