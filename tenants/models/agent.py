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


# What a replay's key may do in its forks, whatever the agent's role.
_REPLAY_TOOLS = [tool.value for tool in (Tool.SAVE, Tool.RESTORE, Tool.CLAIM, Tool.PLAN)]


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
    def unended(self) -> Self:
        return self.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())

    def working(self) -> Self:
        """The agents' own keys that have not ended. A replay's is shown with its replay."""
        return self.unended().filter(for_replay=False)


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
    # It belongs to the replay with the same id, and reaches only that replay's forks.
    for_replay = models.BooleanField(default=False)

    # Set for a replay's key when a request is authenticated.
    has_cases_left = False

    objects = AgentKeyQuerySet.as_manager()

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def replay_id(self) -> uuid.UUID | None:
        return self.id if self.for_replay else None

    @property
    def is_spent(self) -> bool:
        """Whether it is a replay's key with no case left to run, and so opens no run any more."""
        return self.for_replay and not self.has_cases_left

    @property
    def is_suspended(self) -> bool:
        """A replay goes on while its agent is suspended, since that is when a fix is tested."""
        return bool(self.agent.suspended_at) and not self.for_replay

    @property
    def tools(self) -> list[str]:
        if self.for_replay:
            return [] if self.is_spent else _REPLAY_TOOLS
        return list(self.agent.role.tools)

    @property
    def identity(self) -> Identity:
        if self.for_replay:
            return Identity(
                "agent", self.id, f"Replay {self.id.hex[:8]} of {self.agent.name}"[:255]
            )
        return Identity("agent", self.agent_id, self.agent.name)

    def stream_in(self, tenant: Tenant) -> Stream:
        return self.agent.stream

    def own_stream(self) -> Stream:
        return self.agent.stream
