"""The tenant, the people and the agent of a throwaway installation. Needs Django set up."""

import time

from audit.actors import COMMAND_LINE
from benchmarks.cluster import ADMIN, PASSWORD, REVIEWERS, TENANT
from checkpoints.models import Run
from checkpoints.search.queries.unindexed import unindexed_among
from tenants.models import Agent, AgentKey, Person, Role, Tenant
from tenants.services import agents, keys, people, tenants


def populate() -> str:
    """Returns the agent's key."""
    tenant = tenants.create_tenant(TENANT, actor=COMMAND_LINE)
    for name, role in {ADMIN: Role.ADMIN, **dict.fromkeys(REVIEWERS, Role.REVIEWER)}.items():
        person = people.create_person(name, PASSWORD, actor=COMMAND_LINE)
        people.grant_roles(person, tenant, [role], actor=COMMAND_LINE)
    agent = agents.create_agent(tenant, "refunds", actor=COMMAND_LINE)
    return agents.create_key(agent, actor=COMMAND_LINE)


def revealer(name: str = "revealer") -> str:
    """Returns the name of a new reviewer who may reveal."""
    person = people.create_person(name, PASSWORD, actor=COMMAND_LINE)
    roles = [Role.REVIEWER, Role.REVEAL]
    people.grant_roles(person, Tenant.objects.get(slug=TENANT), roles, actor=COMMAND_LINE)
    return person.username


def exporting_tenant() -> str:
    """A second tenant, with the reviewer "exporter". Returns its agent's key."""
    tenant = tenants.create_tenant("exporting", actor=COMMAND_LINE)
    person = people.create_person("exporter", PASSWORD, actor=COMMAND_LINE)
    people.grant_roles(person, tenant, [Role.REVIEWER, Role.REVEAL], actor=COMMAND_LINE)
    agent = agents.create_agent(tenant, "exported", actor=COMMAND_LINE)
    return agents.create_key(agent, actor=COMMAND_LINE)


def more_agents(count: int) -> list[str]:
    """Returns their keys."""
    tenant = tenants.create_tenant("crowded", actor=COMMAND_LINE)
    made = (agents.create_agent(tenant, f"agent-{n}", actor=COMMAND_LINE) for n in range(count))
    return [agents.create_key(agent, actor=COMMAND_LINE) for agent in made]


def wait_until_indexed() -> None:
    while unindexed_among(Run.objects.all()).exists():
        time.sleep(1)


def spare_key() -> str:
    return agents.create_key(Agent.objects.get(), actor=COMMAND_LINE)


def revoke_newest_key() -> None:
    key, admin = AgentKey.objects.latest("created_at"), Person.objects.get(username=ADMIN)
    keys.revoke_key(key.agent.tenant, key.id, actor=admin)
