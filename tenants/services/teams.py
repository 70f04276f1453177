"""Teams and their members. Joining one gives authority over reviews, so auditors are told."""

import unicodedata
import uuid
from collections.abc import Collection

from django.contrib.auth.models import Group

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import record
from audit.refusals import Invalid
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Person, Team, Tenant
from tenants.models.team import LONGEST_TEAM_NAME
from tenants.queries.teams import teams_of
from tenants.services.admin_guards import administer
from tenants.services.flags import raise_flag
from tenants.services.group_mappings import end_mapping


@service
def create_team(
    tenant: Tenant, name: str, *, actor: Person, members: Collection[uuid.UUID] = ()
) -> Team:
    tenant = administer(tenant, actor)
    team = add_team(tenant, uuid.uuid4(), checked_name(tenant, name), actor=actor)
    set_members(team, members, actor=actor)
    return team


@service
def set_members(team: Team, members: Collection[uuid.UUID], *, actor: Person) -> None:
    tenant = administer(team.tenant, actor)
    before = set(team.members)
    after = set(Person.objects.filter(id__in=members, tenantgrant__content_object=tenant))
    if len(after) != len(set(members)):
        raise Invalid.field("members", "Choose only people who have a role in this tenant.")
    for person in sorted(before ^ after, key=lambda person: person.username):
        (join_team if person in after else leave_team)(person, team, actor=actor)


def checked_name(tenant: Tenant, name: str, renamed: Team | None = None) -> str:
    name = text.name("name", " ".join(unicodedata.normalize("NFC", name).split()))
    if len(name) > LONGEST_TEAM_NAME:
        raise Invalid.field("name", f"A team’s name has up to {LONGEST_TEAM_NAME} characters.")
    if not name.isprintable():
        raise Invalid.field("name", "This holds an invisible character. Type the name by hand.")
    others = [team.name for team in tenant.teams.all() if team != renamed]
    return text.unique_name("name", name, "team", others, now=renamed.name if renamed else "")


# The callers of the functions below hold the tenant's lock, and have checked the actor's right.


def add_team(tenant: Tenant, team_id: uuid.UUID, name: str, *, actor: Actor) -> Team:
    group = Group.objects.create(name=f"team {team_id}")
    team = tenant.teams.create(id=team_id, name=name, group=group)
    record(tenant.stream, Event.TEAM_CREATED, actor=actor, subject=team.id, content={"team": name})
    return team


def name_team(team: Team, name: str, *, actor: Actor) -> None:
    if name != team.name:
        content = {"was_called": team.name, "team": name}
        save_columns(team, name=name)
        record(
            team.tenant.stream, Event.TEAM_RENAMED, actor=actor, subject=team.id, content=content
        )


def remove_team(team: Team, *, actor: Actor) -> None:
    for mapping in team.group_mappings.order_by("group"):
        end_mapping(mapping, actor=actor)
    for person in team.members:
        leave_team(person, team, actor=actor)
    content, group = {"team": team.name}, team.group
    record(team.tenant.stream, Event.TEAM_DELETED, actor=actor, subject=team.id, content=content)
    team.delete()
    group.delete()


def set_teams(person: Person, tenant: Tenant, teams: Collection[Team], *, actor: Actor) -> None:
    for team in sorted({*teams_of(person, tenant)} ^ {*teams}, key=lambda team: team.name):
        (join_team if team in teams else leave_team)(person, team, actor=actor)


def join_team(person: Person, team: Team, *, actor: Actor) -> None:
    if not team.members.contains(person):
        whom = "themselves" if actor.identity.id == person.id else person.username
        raise_flag(team.tenant, f"added {whom} to the team {team.name}", actor=actor)
        person.groups.add(team.group_id)
        _log_membership(person, team, Event.TEAM_JOINED, actor)


def leave_team(person: Person, team: Team, *, actor: Actor) -> None:
    if team.members.contains(person):
        person.groups.remove(team.group_id)
        _log_membership(person, team, Event.TEAM_LEFT, actor)


def _log_membership(person: Person, team: Team, event: Event, actor: Actor) -> None:
    person.forget_teams()
    content = {"username": person.username, "team": team.name, "team_id": team.id}
    record(team.tenant.stream, event, actor=actor, subject=person.id, content=content)
