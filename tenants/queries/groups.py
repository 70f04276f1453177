"""Which mappings give a person roles."""

from collections.abc import Collection

from tenants.models import GroupMapping, Person, Tenant

# No username holds a space, so a role's `granted_by` tells whether a group gave it.
BY_GROUP = "single sign-on"


def mappings_for(person: Person, tenant: Tenant, groups: Collection[str]) -> list[GroupMapping]:
    """The mappings for these groups, except those that the person added from any account."""
    mappings = tenant.group_mappings.filter(issuer=person.issuer, group__in=groups)
    return list(mappings.exclude(added_by__in=person.account_ids).order_by("group"))


def groups_giving(person: Person, tenant: Tenant) -> dict[str, list[str]]:
    """For each role, the groups that give it, as far as the last sign-in showed."""
    giving: dict[str, list[str]] = {}
    for mapping in mappings_for(person, tenant, person.provider_groups):
        giving.setdefault(mapping.role, []).append(mapping.group)
    return giving


def depending_on(mapping: GroupMapping) -> list[Person]:
    """Those who hold the mapping's role through it alone."""
    grants = mapping.tenant.grants.filter(
        permission__codename=mapping.role, granted_by=BY_GROUP, user__issuer=mapping.issuer
    )
    return [
        grant.user
        for grant in grants.select_related("user")
        if mapping.group in grant.user.provider_groups
        and groups_giving(grant.user, mapping.tenant).get(mapping.role) == [mapping.group]
    ]
