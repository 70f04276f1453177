"""Which of the identity provider's groups give which roles in a tenant."""

from collections.abc import Collection
from uuid import UUID

from django.conf import settings

from audit.columns import columns
from audit.recording import record
from audit.refusals import Invalid, Refusal, find_one
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Person, Role, Tenant
from tenants.services.admin_guards import administer
from tenants.services.flags import READING_ROLES, in_words, raise_flag


@service
def map_group(tenant: Tenant, group: str, roles: Collection[Role], *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    if not settings.OIDC:
        detail = "No identity provider is set up. Whoever runs Waypost sets WAYPOST_OIDC_ISSUER."
        raise Refusal("no_provider", detail)
    group = text.reference("group", group.strip())
    if not group.isprintable():
        raise Invalid.field("group", "This holds an invisible character. Type the name by hand.")
    place = {"issuer": settings.OIDC.issuer, "group": group}
    mapped = tenant.group_mappings.filter(**place).values_list("role", flat=True)
    if not (added := sorted(set(roles) - set(mapped))):
        raise Invalid.field("roles", "Choose a role that this group does not give yet.")
    if READING_ROLES.intersection(added):
        raise_flag(tenant, f"gave the group {group} {in_words(added)}", actor=actor)
    for role in added:
        mapping = tenant.group_mappings.create(**place, role=role.value, added_by=actor)
        content = columns(mapping, "group", "role") | {"row": columns(mapping, "issuer")}
        record(tenant.stream, Event.GROUP_MAPPED, actor=actor, subject=mapping.id, content=content)


@service
def unmap_group(tenant: Tenant, mapping_id: UUID, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    mapping = find_one(tenant.group_mappings.filter(id=mapping_id), "group")
    content = columns(mapping, "group", "role")
    record(tenant.stream, Event.GROUP_UNMAPPED, actor=actor, subject=mapping.id, content=content)
    mapping.delete()
