"""What admins decide about an agent: its tools, and who may see its runs."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import record
from audit.refusals import Invalid, Refusal, find_one
from audit.transactions import service
from tenants import text
from tenants.access import possible_readers
from tenants.events import Event
from tenants.models import Agent, AgentRole, Person, Tenant, Tool
from tenants.models.agent import ALL_TOOLS
from tenants.services.admin_guards import administer
from tenants.services.agents import create_agent, create_key, role_with
from tenants.services.flags import raise_flag


def agent_by_id(tenant: Tenant, agent_id: UUID) -> Agent:
    return find_one(tenant.agents.select_related("role").filter(id=agent_id), "agent")


def find_role(tenant: Tenant, role_id: int | None) -> AgentRole:
    """None stands for the role with all tools, which every tenant has."""
    if role_id is None:
        return role_with(tenant, list(Tool))
    return find_one(tenant.agent_roles.filter(id=role_id), "role")


@service
def add_agent(
    tenant: Tenant,
    name: str,
    *,
    actor: Person,
    role_id: int | None,
    user_id: str | None,
    lifetime: timedelta | None,
) -> tuple[Agent, str]:
    """Create an agent and its first key. No flag is raised, since the agent has saved nothing."""
    tenant = administer(tenant, actor)
    agent = create_agent(tenant, name, actor=actor, role=find_role(tenant, role_id))
    return agent, create_key(agent, actor=actor, user_id=user_id, lifetime=lifetime)


@service
def assign_role(agent: Agent, role_id: int | None, *, actor: Person) -> None:
    tenant = administer(agent.tenant, actor)
    agent, role = agent_by_id(tenant, agent.id), find_role(tenant, role_id)
    if role != (before := agent.role):
        agent.role = role
        _give_tools(agent, before.name, before.tools, actor)


@service
def save_role(
    tenant: Tenant, role_id: int | None, *, actor: Person, name: str, tools: Collection[Tool]
) -> AgentRole:
    """Without an id, a new role. A change holds at once for every agent that has the role."""
    tenant = administer(tenant, actor)
    role = AgentRole(tenant=tenant, tools=[]) if role_id is None else find_role(tenant, role_id)
    if role.name == ALL_TOOLS:
        raise Refusal("role_fixed", f"“{ALL_TOOLS}” cannot be changed. Make another role.")
    others = tenant.agent_roles.exclude(id=role.id).values_list("name", flat=True)
    name = text.unique_name("name", name, "role", [ALL_TOOLS, *others], now=role.name)
    was_called, before = role.name, role.tools
    role.name, role.tools = name, [tool.value for tool in Tool if tool in tools]
    if (was_called, before) == (role.name, role.tools):
        return role
    role.save()
    content = {"role": name, "was_called": was_called, "before": before, "after": role.tools}
    event = Event.ROLE_CREATED if role_id is None else Event.ROLE_CHANGED
    record(tenant.stream, event, actor=actor, content=content)
    if before != role.tools:
        for agent in role.agents.order_by("id"):
            _give_tools(agent, was_called, before, actor)
    return role


@service
def delete_role(tenant: Tenant, role_id: int, *, actor: Person) -> None:
    role = find_role(administer(tenant, actor), role_id)
    if role.agents.exists():
        raise Refusal("role_in_use", "An agent has this role. Give it another one first.")
    content = {"role": role.name, "before": role.tools}
    record(tenant.stream, Event.ROLE_DELETED, actor=actor, content=content)
    role.delete()


def _give_tools(agent: Agent, role_before: str, before: list[str], actor: Person) -> None:
    agent.granted_by, agent.granted_at = actor.username, timezone.now()
    agent.save(update_fields=["role", "granted_by", "granted_at"])
    content = {"agent": agent.name, "role_before": role_before, "role": agent.role.name}
    tools = {"before": before, "tools": agent.role.tools}
    event = Event.AGENT_TOOLS_CHANGED
    record(agent.stream, event, actor=actor, subject=agent.id, content={**content, **tools})
    if Tool.RESTORE in agent.role.tools and Tool.RESTORE not in before:
        raise_flag(agent.tenant, f"let the agent {agent.name} read checkpoints", actor=actor)


@service
def restrict_agent(agent: Agent, person_ids: Collection[UUID], *, actor: Person) -> None:
    """Restrict its new runs to these people, or with none, stop restricting them."""
    tenant = administer(agent.tenant, actor)
    agent = agent_by_id(tenant, agent.id)
    people = list(possible_readers(tenant).filter(id__in=person_ids))
    if len(people) != len(set(person_ids)):
        raise Invalid.field("people", "Name only reviewers and auditors of this tenant.")
    if len(people) == 1:
        raise Invalid.field("people", "Name at least two, so that nobody is alone with the runs.")
    was_restricted, before = agent.restricts_runs, set(agent.restricts_to.all())
    if (was_restricted, before) == (bool(people), set(people)):
        return
    name_readers(agent, people, restricts=bool(people), actor=actor)
    if was_restricted and not people:
        raise_flag(tenant, f"stopped restricting the runs of the agent {agent.name}", actor=actor)
    elif was_restricted and (added := [each.username for each in people if each not in before]):
        what = f"let {', '.join(added)} see the restricted runs of the agent {agent.name}"
        raise_flag(tenant, what, actor=actor)


def name_readers(
    agent: Agent, people: Collection[Person], *, restricts: bool, actor: Actor
) -> None:
    """The caller holds the tenant's lock."""
    before = _readers_in_words(agent)
    save_columns(agent, restricts_runs=restricts)
    agent.restricts_to.set(people)
    content = {
        "agent": agent.name,
        "before": before,
        "after": _readers_in_words(agent),
        "restricts_runs": restricts,
        "person_ids": [person.id for person in people],
    }
    record(agent.stream, Event.AGENT_RESTRICTED, actor=actor, subject=agent.id, content=content)


def _readers_in_words(agent: Agent) -> str:
    names = ", ".join(sorted(person.username for person in agent.restricts_to.all()))
    return names or ("nobody" if agent.restricts_runs else "every reviewer and auditor")
