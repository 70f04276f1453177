import hashlib
import secrets
from collections.abc import Collection

from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns
from audit.recording import open_stream, record
from audit.refusals import Invalid, NotFound, Unauthenticated
from audit.transactions import service
from tenants import text
from tenants.access import Caller, Right, require
from tenants.events import Event
from tenants.models import Agent, AgentKey, AgentRole, Tenant, Tool

KEY_PREFIX = "wp_"


@service
def create_agent(
    tenant: Tenant, name: str, *, actor: Actor, tools: Collection[Tool] = tuple(Tool)
) -> Agent:
    name = text.reference("agent", name.strip())
    if tenant.agents.filter(name=name).exists():
        raise Invalid.field("agent", f"The agent {name} exists already.")
    assigned = [tool.value for tool in Tool if tool in tools]
    role_name = "All tools" if len(assigned) == len(Tool) else ", ".join(assigned) or "No tools"
    role, _ = AgentRole.objects.get_or_create(
        tenant=tenant, name=role_name, defaults={"tools": assigned}
    )
    agent = Agent.objects.create(
        tenant=tenant, name=name, role=role, stream=open_stream(tenant.log_id, "agent")
    )
    content = {"agent": name, "role": role.name, "tools": role.tools}
    record(agent.stream, Event.AGENT_CREATED, actor=actor, subject=agent.id, content=content)
    return agent


def find_agent(tenant: Tenant, name: str) -> Agent:
    if agent := tenant.agents.filter(name=text.storable("agent", name)).first():
        return agent
    raise NotFound("agent")


@service
def create_key(agent: Agent, *, actor: Actor, user_id: str | None = None) -> str:
    """Returns the key itself, which is not kept and cannot be shown again."""
    secret = KEY_PREFIX + secrets.token_hex(24)
    key = AgentKey.objects.create(
        agent=agent,
        hashed=_hashed(secret),
        ending=secret[-4:],
        user_id="" if user_id is None else text.reference("user_id", user_id),
    )
    content = {"agent": agent.name, "ending": key.ending, "pinned": bool(key.user_id)}
    content["row"] = columns(key, "hashed")
    record(agent.stream, Event.KEY_CREATED, actor=actor, subject=key.id, content=content)
    return secret


def authenticate_key(secret: str) -> AgentKey:
    keys = AgentKey.objects.select_related("agent__role", "agent__tenant")
    try:
        return keys.get(hashed=_hashed(secret))
    except AgentKey.DoesNotExist:
        raise Unauthenticated("This key is not known here. An admin can make a new one.") from None


def _hashed(secret: str) -> str:
    """A key has 192 random bits, so a slow password hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


@service
def set_suspended(
    tenant: Tenant, name: str, suspended: bool, *, actor: Caller, reason: str
) -> Agent:
    """Every request reads the agent afresh, so a suspension holds at once on every node."""
    require(actor, Right.SUSPEND, tenant.id)
    agent = find_agent(tenant, name)
    content = {"agent": agent.name, "reason": text.prose("reason", reason, required=True)}
    agent = Agent.objects.select_for_update(no_key=True).get(id=agent.id)
    if suspended != bool(agent.suspended_at):
        agent.suspended_at = timezone.now() if suspended else None
        agent.save(update_fields=["suspended_at"])
        event = Event.AGENT_SUSPENDED if suspended else Event.AGENT_REINSTATED
        record(agent.stream, event, actor=actor, subject=agent.id, content=content)
    return agent
