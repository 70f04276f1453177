"""A tenant's teams, and how their members came into them."""

from uuid import UUID

from django.db.models import QuerySet

from audit.models import Entry
from audit.refusals import find_one
from tenants.events import Event
from tenants.models import Person, Team, Tenant
from tenants.queries.groups import BY_GROUP


def find_team(tenant: Tenant, team_id: UUID) -> Team:
    return find_one(tenant.teams.filter(id=team_id), "team")


def teams_of(person: Person, tenant: Tenant) -> QuerySet[Team]:
    return tenant.teams.filter(group__user=person)


def joinings(tenant: Tenant, person: Person | None = None) -> dict[tuple[UUID, UUID], Entry]:
    """The entry of each person's last joining of each team, by their ids."""
    entries = tenant.stream.entries.filter(event=Event.TEAM_JOINED).order_by("seq")
    if person:
        entries = entries.filter(subject_id=person.id)
    return {(UUID(str(each.subject_id)), UUID(each.content["team_id"])): each for each in entries}


def teams_by_hand(person: Person, tenant: Tenant) -> set[Team]:
    """The person's teams, without those that single sign-on put them in."""
    if not (teams := set(teams_of(person, tenant))):
        return teams
    entries = joinings(tenant, person)
    by_group = {team_id for (_, team_id), each in entries.items() if each.actor_name == BY_GROUP}
    return {team for team in teams if team.id not in by_group}
