import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from audit.actors import Identity
from audit.models import Stream
from audit.references import ReferenceField
from tenants.models.person import Person
from tenants.models.tenant import Tenant

ALL_TOOLS = "All tools"


class Tool(models.TextChoices):
    """What an agent may be assigned. Each stands for the tools that only work together."""

    SAVE = "checkpoint_save", "Save checkpoints and finish runs"
    RESTORE = "checkpoint_restore", "Resume, restore and read"
    FORK = "checkpoint_fork", "Fork runs"
    REQUEST_REVIEW = "request_review", "Ask for a review"
    CLAIM = "claim_action", "Claim actions and report their results"
    PLAN = "plan_status", "Read and update the plan"
    RETRY = "retry_job", "Retry failed runs"


class AgentRole(models.Model):
    """A named set of tools."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="agent_roles")
    name = models.CharField(max_length=255)
    tools = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="agent_role_name")]


class Agent(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=255)
    role = models.ForeignKey(AgentRole, models.PROTECT, related_name="agents")
    stream = models.OneToOneField(Stream, models.PROTECT, related_name="agent")
    # Each new run is then restricted to `restricts_to`, even once everyone named there has left.
    restricts_runs = models.BooleanField(default=False)
    restricts_to = models.ManyToManyField(Person, related_name="+")
    suspended_at = models.DateTimeField(null=True)
    # Who last set its tools, and when.
    granted_by = models.CharField(max_length=255, blank=True)
    granted_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="agent_name")]


class Network(models.Model):
    """Agents that may read each other's checkpoints."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="networks")
    name = models.CharField(max_length=255)
    agents = models.ManyToManyField(Agent, related_name="networks")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="network_name")]


class AgentKeyQuerySet(models.QuerySet["AgentKey"]):
    def working(self) -> Self:
        return self.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())


class AgentKey(models.Model):
    """An agent's credential. In a request it stands for the agent, within the key's `user_id`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    hashed = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    user_id = ReferenceField(blank=True)
    created_by = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    # Another key has taken its place, and this one runs out at `expires_at`.
    rotated = models.BooleanField(default=False)
    last_used_at = models.DateTimeField(null=True)

    objects = AgentKeyQuerySet.as_manager()

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def identity(self) -> Identity:
        return Identity("agent", self.agent_id, self.agent.name)

    def stream_in(self, tenant: Tenant) -> Stream:
        return self.agent.stream

    def own_stream(self) -> Stream:
        return self.agent.stream
