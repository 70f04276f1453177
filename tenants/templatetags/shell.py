import re

from django import template

from tenants.models import Person, Tenant

register = template.Library()


@register.simple_tag
def unseen_flags(tenant: Tenant, person: Person) -> int:
    """The number of unseen flags, leaving out those that the person raised."""
    return tenant.flags.filter(seen_at=None).exclude(raiser_id=person.id).count()


@register.filter
def initials(username: str) -> str:
    return "".join(part[0] for part in re.findall(r"[^\W_]+", username)[:2]).upper()
