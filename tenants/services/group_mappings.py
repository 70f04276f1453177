"""Which of the identity provider's groups give which roles, or fill which teams, in a tenant."""

from collections.abc import Collection
from uuid import UUID

from django.conf import settings

from audit.actors import Actor
from audit.columns import columns
from audit.recording import record
from audit.refusals import Invalid, Refusal, find_one
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import GroupMapping, Person, Role, Team, Tenant
from tenants.services.admin_guards import administer
from tenants.services.flags import READING_ROLES, in_words, raise_flag


@service
def map_group(tenant: Tenant, group: str, roles: Collection[Role], *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    place = _checked_group(group)
    mapped = tenant.group_mappings.filter(**place).values_list("role", flat=True)
    if not (added := sorted(set(roles) - set(mapped))):
        raise Invalid.field("roles", "Choose a role that this group does not give yet.")
    if READING_ROLES.intersection(added):
        raise_flag(tenant, f"gave the group {place['group']} {in_words(added)}", actor=actor)
    for role in added:
        mapping = tenant.group_mappings.create(**place, role=role.value, added_by=actor)
        content = columns(mapping, "group", "role") | {"row": columns(mapping, "issuer")}
        record(tenant.stream, Event.GROUP_MAPPED, actor=actor, subject=mapping.id, content=content)


@service
def map_group_to_team(team: Team, group: str, *, actor: Person) -> None:
    tenant = administer(team.tenant, actor)
    place = _checked_group(group)
    if team.group_mappings.filter(**place).exists():
        raise Invalid.field("group", "This group fills the team already.")
    raise_flag(tenant, f"let the group {place['group']} fill the team {team.name}", actor=actor)
    mapping = tenant.group_mappings.create(**place, team=team, added_by=actor)
    content = columns(mapping, "group", "role") | {"team": team.name}
    content["row"] = columns(mapping, "issuer", "team_id")
    record(tenant.stream, Event.TEAM_MAPPED, actor=actor, subject=mapping.id, content=content)


def _checked_group(group: str) -> dict[str, str]:
    if not settings.OIDC:
        detail = "No identity provider is set up. Whoever runs Waypost sets WAYPOST_OIDC_ISSUER."
        raise Refusal("no_provider", detail)
    group = text.reference("group", group.strip())
    if not group.isprintable():
        raise Invalid.field("group", "This holds an invisible character. Type the name by hand.")
    return {"issuer": settings.OIDC.issuer, "group": group}


@service
def unmap_group(tenant: Tenant, mapping_id: UUID, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    end_mapping(find_one(tenant.group_mappings.filter(id=mapping_id), "group"), actor=actor)


def end_mapping(mapping: GroupMapping, *, actor: Actor) -> None:
    """The caller holds the tenant's lock."""
    event, content = Event.GROUP_UNMAPPED, columns(mapping, "group", "role")
    if mapping.team:
        event, content = Event.TEAM_UNMAPPED, {"group": mapping.group, "team": mapping.team.name}
    record(mapping.tenant.stream, event, actor=actor, subject=mapping.id, content=content)
    mapping.delete()
