"""Agents in one network may read each other's checkpoints."""

from collections.abc import Collection
from uuid import UUID

from audit.recording import record
from audit.refusals import Invalid, find_one
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Agent, Network, Person, Tenant
from tenants.services.admin_guards import administer
from tenants.services.flags import raise_flag


def find_network(tenant: Tenant, network_id: UUID) -> Network:
    return find_one(tenant.networks.filter(id=network_id), "network")


@service
def save_network(
    tenant: Tenant, network_id: UUID | None, *, actor: Person, name: str, agents: Collection[UUID]
) -> Network:
    """Without an id, a new network."""
    tenant = administer(tenant, actor)
    network = find_network(tenant, network_id) if network_id else Network(tenant=tenant)
    others = tenant.networks.exclude(id=network.id).values_list("name", flat=True)
    name = text.unique_name("name", name, "network", others, now=network.name)
    after = set(tenant.agents.filter(id__in=agents))
    if len(after) != len(set(agents)):
        raise Invalid.field("agents", "Choose only agents of this tenant.")
    was_called, before = network.name, set(network.agents.all())
    if (was_called, before) == (name, after):
        return network
    network.name = name
    network.save()
    network.agents.set(after)
    content = {
        "name": name,
        "was_called": was_called,
        "before": _names(before),
        "after": _names(after),
        "agent_ids": [agent.id for agent in after],
    }
    event = Event.NETWORK_CHANGED if network_id else Event.NETWORK_CREATED
    record(tenant.stream, event, actor=actor, subject=network.id, content=content)
    if joined := ", ".join(_names(after - before)):
        peers = f", beside {', '.join(_names(after & before))}" if after & before else ""
        raise_flag(tenant, f"joined {joined} to the network {name}{peers}", actor=actor)
    return network


@service
def delete_network(tenant: Tenant, network_id: UUID, *, actor: Person) -> None:
    network = find_network(administer(tenant, actor), network_id)
    content = {"name": network.name, "before": _names(network.agents.all())}
    record(tenant.stream, Event.NETWORK_DELETED, actor=actor, subject=network.id, content=content)
    network.delete()


def _names(agents: Collection[Agent]) -> list[str]:
    return sorted(agent.name for agent in agents)
