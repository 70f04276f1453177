from collections.abc import Collection
from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns, save_columns
from audit.recording import open_stream, record
from audit.refusals import Unauthenticated, find_one
from audit.statements import prepared
from audit.transactions import service
from tenants import text
from tenants.access import Caller, Right, require, tenant_suspended
from tenants.events import Event
from tenants.models import Agent, AgentKey, AgentRole, Tenant, Tool
from tenants.models.agent import ALL_TOOLS
from tenants.services.admin_guards import lock_tenant
from tenants.tokens import hashed, new_token

KEY_PREFIX = "wp_"
# A key's last use is written no more often than this.
LAST_USE_PRECISION = timedelta(minutes=5)


@service
def create_agent(
    tenant: Tenant,
    name: str,
    *,
    actor: Actor,
    tools: Collection[Tool] = tuple(Tool),
    role: AgentRole | None = None,
) -> Agent:
    """Without a `role`, it gets the one that is named after its `tools`."""
    others = lock_tenant(tenant).agents.values_list("name", flat=True)
    name = text.unique_name("agent", name, "agent", others)
    role = role or role_with(tenant, tools)
    agent = Agent.objects.create(
        tenant=tenant,
        name=name,
        role=role,
        stream=open_stream(tenant.log_id, "agent"),
        granted_by=actor.identity.name,
    )
    content = {"agent": name, "role": role.name, "tools": role.tools}
    record(agent.stream, Event.AGENT_CREATED, actor=actor, subject=agent.id, content=content)
    return agent


def role_with(tenant: Tenant, tools: Collection[Tool]) -> AgentRole:
    assigned = [tool.value for tool in Tool if tool in tools]
    name = ALL_TOOLS if len(assigned) == len(Tool) else ", ".join(assigned) or "No tools"
    return tenant.agent_roles.get_or_create(name=name, defaults={"tools": assigned})[0]


@service
def create_key(
    agent: Agent,
    *,
    actor: Actor,
    user_id: str | None = None,
    lifetime: timedelta | None = None,
    replay_id: UUID | None = None,
) -> str:
    """Returns the key itself, which is not kept and cannot be shown again."""
    secret = KEY_PREFIX + new_token()
    key = AgentKey.objects.create(
        id=replay_id or uuid4(),
        for_replay=replay_id is not None,
        agent=agent,
        hashed=hashed(secret),
        ending=secret[-4:],
        user_id="" if user_id is None else text.reference("user_id", user_id),
        created_by=actor.identity.name,
        expires_at=None if lifetime is None else timezone.now() + lifetime,
    )
    content = {"agent": agent.name, "ending": key.ending, "pinned": bool(key.user_id)}
    content["row"] = columns(key, "hashed", "expires_at", "for_replay")
    record(agent.stream, Event.KEY_CREATED, actor=actor, subject=key.id, content=content)
    if key.user_id:
        # Erasure cannot reach the agent's stream, so the user is named in one of the key's own.
        pin = open_stream(agent.tenant.log_id, "pin", id=key.id)
        content["row"] = columns(key, "user_id")
        record(pin, Event.KEY_PINNED, actor=actor, subject=key.id, content=content)
    return secret


@prepared
def _keys_with(digest: str) -> QuerySet[AgentKey]:
    return AgentKey.objects.filter(hashed=digest).select_related("agent__role", "agent__tenant")


def agent_id_of_key(secret: str) -> UUID | None:
    """Whose key it is, whether or not it still works. This grants nothing."""
    return next((key.agent_id for key in _keys_with(hashed(secret))), None)


def authenticate_key(secret: str) -> AgentKey:
    if not (found := _keys_with(hashed(secret))):
        raise Unauthenticated("This key is not known here. An admin can make a new one.")
    [key] = found
    if key.revoked_at or key.has_expired:
        fate = "was revoked" if key.revoked_at else "has expired"
        advice = "Start a new replay" if key.for_replay else "An admin can make a new one"
        detail = f"The key ending {key.ending} {fate}. {advice}."
        raise Unauthenticated(detail, stream=key.agent.stream)
    if key.agent.tenant.suspended_at:
        raise tenant_suspended(key.agent.tenant, key.agent.stream)
    note_use(key)
    return key


def note_use(key: AgentKey) -> None:
    now = timezone.now()
    if key.last_used_at is None or abs(now - key.last_used_at) >= LAST_USE_PRECISION:
        AgentKey.objects.filter(id=key.id, last_used_at=key.last_used_at).update(last_used_at=now)
        key.last_used_at = now


@service
def set_suspended(
    tenant: Tenant, name: str, suspended: bool, *, actor: Caller, reason: str
) -> Agent:
    """Every request reads the agent afresh, so a suspension holds at once on every node."""
    require(actor, Right.SUSPEND, tenant.id)
    agent = find_one(tenant.agents.filter(name=text.storable("agent", name)), "agent")
    content = {"agent": agent.name, "reason": text.prose("reason", reason, required=True)}
    agent = Agent.objects.select_for_update(no_key=True).get(id=agent.id)
    if suspended != bool(agent.suspended_at):
        save_columns(agent, suspended_at=timezone.now() if suspended else None)
        event = Event.AGENT_SUSPENDED if suspended else Event.AGENT_REINSTATED
        record(agent.stream, event, actor=actor, subject=agent.id, content=content)
    return agent
