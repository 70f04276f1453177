"""Which mappings give a person roles and teams."""

from collections.abc import Collection

from django.db.models import QuerySet

from tenants.models import GroupMapping, Person, Team, Tenant

# No username holds a space, so a role's `granted_by` tells whether a group gave it.
BY_GROUP = "single sign-on"


def mappings_for(person: Person, tenant: Tenant, groups: Collection[str]) -> list[GroupMapping]:
    """The mappings by which these groups give the person roles."""
    return list(_applying_to(person, tenant, groups).filter(team=None).order_by("group"))


def teams_filled_by(person: Person, tenant: Tenant, groups: Collection[str]) -> set[Team]:
    return set(tenant.teams.filter(group_mappings__in=_applying_to(person, tenant, groups)))


def _applying_to(person: Person, tenant: Tenant, groups: Collection[str]) -> QuerySet[GroupMapping]:
    """The mappings for these groups, except those that the person added from any account."""
    mappings = tenant.group_mappings.filter(issuer=person.issuer, group__in=groups)
    return mappings.exclude(added_by__in=person.account_ids)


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
