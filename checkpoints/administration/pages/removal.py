"""Remove a person from a tenant. It lives here since it ends their grants on runs too."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.administration.services.removal import remove_person
from tenants.access import Right, find_member
from tenants.pages.admin.forms import done
from tenants.pages.admin.people import group_role_warning
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page, sent
from tenants.queries.groups import groups_giving
from tenants.queries.lone_readers import left_alone_without
from tenants.queries.teams import teams_of


@form_page
def removal_page(request: HttpRequest, person_id: UUID) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    member, form = find_member(tenant, person_id), PageForm(sent(request))
    warning = group_role_warning(member, groups_giving(member, tenant), [])
    if form.is_valid():
        with form.showing_refusals(request):
            remove_person(member, tenant, actor=signed_in(request))
            removed = (
                f"{member.username} has no access here {'for now' if warning else 'any more'}."
            )
            return done(request, removed, "admin_people", warning=warning)
    left_alone = left_alone_without([member], tenant)
    context = {"member": member, "form": form, "warning": warning, "left_alone": left_alone}
    context["teams"] = teams_of(member, tenant).order_by("name")
    return render(request, "administration/removal.html", context, status=form.http_status)
