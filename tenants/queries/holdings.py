"""Who holds what in a tenant. Grants on restricted runs are left out, as those runs are."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Max, Q, QuerySet

from audit.models import Entry
from audit.recording import INSTALLATION
from tenants.events import Event
from tenants.models import Agent, AgentKey, Person, Tenant, TenantGrant
from tenants.models.agent import ALL_TOOLS
from tenants.queries.last_use import last_uses
from tenants.queries.teams import joinings


class Kind(models.TextChoices):
    PERSON = "person", "People"
    OPERATOR = "operator", "Operators"
    GROUP = "group", "Groups at the identity provider"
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
    people = Person.objects.filter(id__in=tenant.grants.values("user"))
    last_used = last_uses(people, tenant.log_id)
    held: dict[Person, list[TenantGrant]] = {}
    grants = tenant.grants.select_related("user", "permission")
    for grant in grants.order_by("user__username", "permission__codename"):
        held.setdefault(grant.user, []).append(grant)
    return [Member(person, grants, last_used.get(person.id)) for person, grants in held.items()]


def agents_in(tenant: Tenant) -> QuerySet[Any]:
    agents = tenant.agents.select_related("role").prefetch_related("networks", "restricts_to")
    own_use = Max("keys__last_used_at", filter=Q(keys__for_replay=False))
    return agents.annotate(last_used=own_use).order_by("name")


def holdings(tenant: Tenant) -> list[Holding]:
    people = members(tenant)
    return [
        *_of_people(tenant, people),
        *_of_operators(tenant),
        *_of_groups(tenant, people),
        *_of_invitees(tenant),
        *_of_agents(tenant),
        *_of_keys(tenant),
    ]


def _of_people(tenant: Tenant, people: list[Member]) -> Iterator[Holding]:
    joined = joinings(tenant)
    places = tenant.teams.values_list("group__user", "id", "name")
    teams: dict[UUID, list[tuple[UUID, str]]] = {}
    for person_id, team_id, name in places:
        teams.setdefault(person_id, []).append((team_id, name))
    for person, grants, last_used in people:
        for grant in grants:
            role = grant.permission.codename.capitalize()
            given = grant.granted_by, grant.granted_at
            yield Holding(Kind.PERSON, str(person.id), person.username, role, *given, last_used)
        for team_id, name in teams.get(person.id, ()):
            entry = joined.get((person.id, team_id))
            by, at = (entry.actor_name, entry.at) if entry else ("", None)
            who = Kind.PERSON, str(person.id), person.username
            yield Holding(*who, f"Team {name}", by, at, last_used)


def _of_operators(tenant: Tenant) -> Iterator[Holding]:
    """What an operator does as a member of another tenant is not this one's to know."""
    operators = Person.objects.filter(is_operator=True, is_active=True).order_by("username")
    namings = Entry.objects.filter(stream=INSTALLATION, event=Event.OPERATOR_NAMED)
    named = {each.subject_id: (each.actor_name, each.at) for each in namings.order_by("seq")}
    uses = [last_uses(operators, log_id) for log_id in (INSTALLATION, tenant.log_id)]
    for person in operators:
        by, at = named.get(person.id, ("", None))
        yield Holding(
            Kind.OPERATOR,
            str(person.id),
            person.username,
            "Operator",
            by,
            at,
            max((each[person.id] for each in uses if person.id in each), default=None),
            detail="Can suspend this tenant and invite an admin to it",
        )


def _of_groups(tenant: Tenant, people: list[Member]) -> Iterator[Holding]:
    """Anyone in such a group gets in by signing in. It was last used when one of them was here."""
    for each in tenant.group_mappings.select_related("team", "added_by").order_by("added_at"):
        uses = (
            last_used
            for person, _, last_used in people
            if last_used and person.issuer == each.issuer and each.group in person.provider_groups
        )
        yield Holding(
            Kind.GROUP,
            f"{each.group} at {each.issuer}",
            each.group,
            f"Team {each.team.name}" if each.team else each.role.capitalize(),
            each.added_by.username,
            each.added_at,
            max(uses, default=None),
            detail=f"For everyone in this group at {each.issuer}",
        )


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
    """The key of a replay of only restricted runs is left out, as those runs are."""
    replays = tenant.replays.filter(job__items__run__restricted=False)
    listed = Q(for_replay=False) | Q(id__in=replays.values("key"))
    keys = AgentKey.objects.unended().filter(listed, agent__tenant=tenant).select_related("agent")
    for key in keys.order_by("agent__name", "created_at"):
        pin = "Pinned to one user_id" if key.user_id else ""
        yield Holding(
            Kind.KEY,
            str(key.id),
            f"Key ending {key.ending}",
            f"{'Replays' if key.for_replay else 'Acts as'} {key.agent.name}",
            key.created_by,
            key.created_at,
            key.last_used_at,
            key.expires_at,
            "Reaches only the copies of runs in its replay" if key.for_replay else pin,
        )
