import json
import uuid
from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.references import ReferenceField
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.job import Job
from checkpoints.models.run import PartOfRun, Run, visible_runs
from tenants.access import Caller
from tenants.models import Agent, AgentKey, Tenant


class ReplayQuerySet(models.QuerySet["Replay"]):
    def visible_to(self, actor: Caller) -> Self:
        if isinstance(actor, AgentKey):
            return self.filter(key=actor.id)
        return self.filter(job__in=Job.objects.visible_to(actor))


class Replay(models.Model):
    """Past decisions of one agent, put before a new version of it.

    It shares its id with its job and its key, so the log hides all three from the same people.
    """

    class Status(models.TextChoices):
        PREPARING = "preparing"
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"
        EXPIRED = "expired"
        FAILED = "failed"

    KEY_LIFETIME = timedelta(weeks=1)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="replays")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="replays")
    # The job makes the cases. It holds who asked and why, and has an item for each source run.
    job = models.OneToOneField(Job, models.PROTECT, related_name="replay")
    key = models.OneToOneField(AgentKey, models.PROTECT, related_name="+")
    version = ReferenceField(blank=True)
    # A job holds who signed and why, since erasure reaches the reason of a job about many runs.
    sign_off = models.OneToOneField(Job, models.PROTECT, null=True, related_name="signed_replay")
    accepted = models.BooleanField(null=True)

    objects = ReplayQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return f"/replays/{self.id}/"

    @property
    def step(self) -> str:
        return str(json.loads(self.job.request)["step"])

    @property
    def takes_every_turn(self) -> bool:
        return bool(json.loads(self.job.request)["every_turn"])


class ReplayCaseQuerySet(models.QuerySet["ReplayCase"]):
    def visible_to(self, actor: Caller) -> Self:
        if isinstance(actor, AgentKey):
            return self.filter(replay=actor.replay_id) if actor.replay_id else self.none()
        return self.filter(visible_runs(actor, "source__"))

    def pending(self) -> Self:
        return self.filter(verdict="")


class ReplayCase(PartOfRun, models.Model):
    """One decision of a source run, and the fork in which the candidate makes it again."""

    class Kind(models.TextChoices):
        TURN = "turn", "After the user’s last message"
        STEP = "step", "Before the named step"
        RUN = "run", "From the run’s start"

    class Verdict(models.TextChoices):
        SAME = "same"
        CHANGED = "changed"
        DROPPED = "dropped"
        ADDED = "added"
        NOT_RUN = "not_run"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    replay = models.ForeignKey(Replay, models.PROTECT, related_name="cases", db_index=False)
    source = models.ForeignKey(Run, models.PROTECT, related_name="replay_cases")
    # Both are None if the source has no checkpoint from just before the decision.
    start = models.ForeignKey(Checkpoint, models.PROTECT, null=True, related_name="+")
    fork = models.OneToOneField(Run, models.PROTECT, null=True, related_name="replay_case")
    kind = models.CharField(max_length=10, choices=Kind)
    # The fork starts from the messages of `start` only as far as the user's.
    is_cut = models.BooleanField(default=False)
    # The number of the user's turn in the source's transcript, or 0.
    turn = models.PositiveIntegerField(default=0)
    # The source's last checkpoint on the line of history that the case belongs to.
    last_seq = models.PositiveIntegerField()
    action_ids = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    # Each resume starts a new try, and the fork's earlier claims then no longer count.
    tries = models.PositiveIntegerField(default=0)
    earlier_claims = models.PositiveIntegerField(default=0)

    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    # Separated by spaces, since SQLite cannot search a JSON list.
    reading_names = models.TextField(blank=True)
    judged_at = models.DateTimeField(null=True)

    encrypted_why_not_run = models.BinaryField(default=b"")
    encrypted_live_call_list = models.BinaryField(default=b"")

    why_not_run = EncryptedText(associated_data="replay case {id} why_not_run")
    live_call_list = EncryptedBytes(associated_data="replay case {id} live_call_list")

    objects = ReplayCaseQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["replay", "created_at"], name="case_by_age"),
            models.Index(
                fields=["replay", "created_at"], condition=Q(verdict=""), name="case_pending"
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/replays/{self.replay_id}/cases/{self.id}/"

    @property
    def run(self) -> Run:
        """The run whose stream holds the case's entries and the key to its content."""
        return self.fork or self.source

    @property
    def readings(self) -> list[str]:
        return self.reading_names.split()

    @property
    def live_calls(self) -> list[str]:
        """The tools and steps that the user allowed to run for real, in any try."""
        return list(json.loads(self.live_call_list or b"[]"))
