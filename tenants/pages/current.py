"""Who is asking for a page, and in which tenant."""

from typing import cast
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, QueryDict

from audit.models import Stream
from audit.refusals import Forbidden, NotFound
from tenants.access import (
    Right,
    find_tenant,
    refuse_if_suspended,
    require,
    tenant_suspended,
    tenants_of,
)
from tenants.models import Person, Tenant

_SESSION_KEY = "tenant"
_TOLD_OF = "suspensions_told_of"
# What people whose only tenant is suspended can still open.
_NEED_NO_TENANT = ("/accounts/", "/invitations/")


def signed_in(request: HttpRequest) -> Person:
    """The person behind a page. The middleware has sent everyone else to sign in."""
    return cast(Person, request.user)


def current_tenant(request: HttpRequest, right: Right) -> Tenant:
    """The tenant that a list or a form is for, in which the person must have the right."""
    person = signed_in(request)
    if person.acting_in is None:
        refuse_if_suspended(person)
        raise Forbidden("forbidden", "You hold no role in any tenant. An admin can give you one.")
    require(person, right, person.acting_in.id)
    return person.acting_in


def posted_with(
    request: HttpRequest, right: Right, tenant_id: UUID, stream: Stream | None = None
) -> QueryDict | None:
    """What a form sent, if one did. Someone without the right is refused, and gets no form back."""
    if request.method != "POST":
        return None
    require(signed_in(request), right, tenant_id, stream=stream)
    return request.POST


def own_tenants(request: HttpRequest) -> list[Tenant]:
    """Read once for a request."""
    if "own_tenants" not in vars(request):
        vars(request)["own_tenants"] = list(tenants_of(signed_in(request)))
    return cast(list[Tenant], vars(request)["own_tenants"])


def choose_tenant(request: HttpRequest) -> None:
    """Act in the tenant that the address names, else the one last used, else the first."""
    person, tenants = signed_in(request), {tenant.slug: tenant for tenant in own_tenants(request)}
    last = request.session.get(_SESSION_KEY, "")
    person.acting_in = tenants.get(last, next(iter(tenants.values()), None))
    if slug := request.GET.get("tenant", "").strip().lower():
        switch_to(request, (tenants.get(slug) or find_tenant(person, slug)).id)
    elif not (tenants or person.is_operator or request.path_info.startswith(_NEED_NO_TENANT)):
        refuse_if_suspended(person)
    # A page that refreshes itself shows no messages.
    if (tenants or person.is_operator) and "HX-Request" not in request.headers:
        _tell_of_suspensions(request)


def _tell_of_suspensions(request: HttpRequest) -> None:
    """Once in a sign-in, since a suspension may last for good. The tenant menu keeps saying it."""
    for tenant in signed_in(request).suspended_tenants:
        told, suspension = request.session.get(_TOLD_OF, []), f"{tenant.id} {tenant.suspended_at}"
        if suspension not in told:
            request.session[_TOLD_OF] = [*told, suspension]
            messages.warning(request, tenant_suspended(tenant, None).detail)


def switch_to(request: HttpRequest, tenant_id: UUID) -> Tenant:
    """For an object's page, so that a pasted link opens in the tenant that it belongs to."""
    for tenant in own_tenants(request):
        if tenant.id == tenant_id:
            person = signed_in(request)
            # A tab that refreshes itself must not pull the person's other tabs along.
            if tenant != person.acting_in and "HX-Request" not in request.headers:
                request.session[_SESSION_KEY] = tenant.slug
            person.acting_in = tenant
            return tenant
    raise NotFound("tenant")
