"""Who holds what in a tenant. Grants on restricted runs are left out, as those runs are."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Max, OuterRef, QuerySet, Subquery

from audit.models import Entry
from tenants.events import Event
from tenants.models import Agent, AgentKey, Person, Tenant, TenantGrant
from tenants.models.agent import ALL_TOOLS
from tenants.queries.teams import joinings


class Kind(models.TextChoices):
    PERSON = "person", "People"
    INVITATION = "invitation", "Open invitations"
    AGENT = "agent", "Agents"
    KEY = "key", "Keys"


class Member(NamedTuple):
    person: Person
    grants: list[TenantGrant]
    last_used: datetime | None


@dataclass(frozen=True)
class Holding:
    kind: Kind
    holder_id: str
    holder: str
    holds: str
    granted_by: str
    granted_at: datetime | None
    last_used: datetime | None = None
    expires_at: datetime | None = None
    detail: str = ""

    @property
    def terms(self) -> str:
        """The fields that a sign-off covers. `last_used` is left out, since it always changes."""
        return f"{self.holder_id} {self.holds} {self.detail} {self.granted_at} {self.expires_at}"


def members(tenant: Tenant) -> list[Member]:
    """A person's own stream has their sign-ins and every list that they opened."""
    own = Entry.objects.filter(stream=OuterRef("stream"), actor_id=OuterRef("person"))
    newest = Subquery(own.order_by("-seq").values("at")[:1])
    last_used = dict(tenant.memberships.annotate(at=newest).values_list("person", "at"))
    held: dict[Person, list[TenantGrant]] = {}
    grants = tenant.grants.select_related("user", "permission")
    for grant in grants.order_by("user__username", "permission__codename"):
        held.setdefault(grant.user, []).append(grant)
    return [Member(person, grants, last_used.get(person.id)) for person, grants in held.items()]


def agents_in(tenant: Tenant) -> QuerySet[Any]:
    agents = tenant.agents.select_related("role").prefetch_related("networks", "restricts_to")
    return agents.annotate(last_used=Max("keys__last_used_at")).order_by("name")


def holdings(tenant: Tenant) -> list[Holding]:
    return [*_of_people(tenant), *_of_invitees(tenant), *_of_agents(tenant), *_of_keys(tenant)]


def _of_people(tenant: Tenant) -> Iterator[Holding]:
    joined = joinings(tenant)
    places = tenant.teams.values_list("group__user", "id", "name")
    teams: dict[UUID, list[tuple[UUID, str]]] = {}
    for person_id, team_id, name in places:
        teams.setdefault(person_id, []).append((team_id, name))
    for person, grants, last_used in members(tenant):
        for grant in grants:
            role = grant.permission.codename.capitalize()
            given = grant.granted_by, grant.granted_at
            yield Holding(Kind.PERSON, str(person.id), person.username, role, *given, last_used)
        for team_id, name in teams.get(person.id, ()):
            entry = joined.get((person.id, team_id))
            by, at = (entry.actor_name, entry.at) if entry else ("", None)
            who = Kind.PERSON, str(person.id), person.username
            yield Holding(*who, f"Team {name}", by, at, last_used)


def _of_invitees(tenant: Tenant) -> Iterator[Holding]:
    for each in tenant.invitations.open().select_related("invited_by").order_by("created_at"):
        roles = ", ".join(each.roles).capitalize()
        given = each.invited_by.username, each.created_at
        yield Holding(
            Kind.INVITATION, str(each.id), each.invitee, roles, *given, None, each.expires_at
        )


def _of_agents(tenant: Tenant) -> Iterator[Holding]:
    joined = _network_joinings(tenant)
    for agent in agents_in(tenant):
        who = Kind.AGENT, str(agent.id), agent.name
        given = agent.granted_by, agent.granted_at
        yield Holding(*who, agent.role.name, *given, agent.last_used, detail=_detail(agent))
        for network in sorted(agent.networks.all(), key=lambda network: network.name):
            by, at = joined.get((str(network.id), str(agent.id)), ("", None))
            yield Holding(*who, f"Network {network.name}", by, at, agent.last_used)


def _detail(agent: Agent) -> str:
    said = [] if agent.role.name == ALL_TOOLS else [", ".join(agent.role.tools) or "No tools"]
    if agent.restricts_runs:
        names = sorted(person.username for person in agent.restricts_to.all())
        said.append(f"Runs restricted to {', '.join(names) or 'nobody'}")
    return ". ".join([*said, "Suspended"] if agent.suspended_at else said)


def _network_joinings(tenant: Tenant) -> dict[tuple[str, str], tuple[str, datetime]]:
    """Who last put each agent into each network, and when."""
    joined, inside = {}, dict[str, set[str]]()
    changes = tenant.stream.entries.filter(event__in=[Event.NETWORK_CREATED, Event.NETWORK_CHANGED])
    for entry in changes.order_by("seq"):
        network, agents = str(entry.subject_id), set(entry.content["agent_ids"])
        for agent in agents - inside.get(network, set()):
            joined[network, agent] = entry.actor_name, entry.at
        inside[network] = agents
    return joined


def _of_keys(tenant: Tenant) -> Iterator[Holding]:
    keys = AgentKey.objects.working().filter(agent__tenant=tenant).select_related("agent")
    for key in keys.order_by("agent__name", "created_at"):
        yield Holding(
            Kind.KEY,
            str(key.id),
            f"Key ending {key.ending}",
            f"Acts as {key.agent.name}",
            key.created_by,
            key.created_at,
            key.last_used_at,
            key.expires_at,
            "Pinned to one user_id" if key.user_id else "",
        )
