from typing import Any

from django.conf import settings
from django.http import HttpRequest

from tenants.access import Right, may
from tenants.models import Person
from tenants.pages.current import own_tenants
from tenants.pages.middleware import is_page


def shell(request: HttpRequest) -> dict[str, Any]:
    """A context processor for the page header, and for the person's rights in the current
    tenant."""
    installation = {
        "demo": settings.DEMO,
        "provider": settings.OIDC,
        "passwords": settings.PASSWORDS,
        "idle_minutes": settings.IDLE_MINUTES,
    }
    if not is_page(request) or not isinstance(person := request.user, Person):
        return installation
    tenant, tenants = person.acting_in, own_tenants(request)
    rights = {right for right in Right if tenant and may(person, right, tenant.id)}
    return {
        **installation,
        "person": person,
        "tenant": tenant,
        "tenants": tenants,
        "closed_tenants": [each.name for each in person.closed_tenants],
        "tenant_query": f"?tenant={tenant.slug}" if tenant and len(tenants) > 1 else "",
        "roles": sorted(person.roles[tenant.id]) if tenant else [],
        "may": {right.name: right in rights for right in Right},
        "why_not": {right.name: "" if right in rights else right.why_not for right in Right},
    }
