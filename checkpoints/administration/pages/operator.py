"""The operator's pages: the tenants and their usage figures, never their content."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from audit.refusals import find_one
from checkpoints.administration.queries import Usage, usage_of
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import wants_csv
from tenants.access import require_operator
from tenants.models import Tenant
from tenants.pages.admin.agents import SuspensionForm
from tenants.pages.admin.forms import sent_by_button
from tenants.pages.admin.people import InviteeForm
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page, redirect_saying, sent
from tenants.pages.sent_forms import show_once
from tenants.services.admin_guards import view_as_operator
from tenants.services.invitations import invite_admin, withdraw_as_operator
from tenants.services.tenants import add_tenant, set_tenant_suspended

_COLUMNS = (
    *("Tenant", "Short name", "Created at", "Suspended at", "People", "Admins", "Agents", "Runs"),
    *("Checkpoints", "Bytes of states as saved", "Bytes of states as stored"),
)


class TenantForm(PageForm):
    name = forms.CharField()
    slug = forms.CharField(
        label="Short name (optional)",
        required=False,
        help_text="For addresses and commands, as in retail-bank. It cannot be changed.",
    )


@form_page
def tenants_page(request: HttpRequest) -> HttpResponse:
    actor, form = signed_in(request), TenantForm(sent(request))
    require_operator(actor)
    if form.is_valid():
        name, slug = form.cleaned_data["name"], form.cleaned_data["slug"]
        with form.showing_refusals(request):
            tenant = add_tenant(slug, name, actor=actor)
            return _done(request, tenant, "The tenant is created. Now invite its first admin.")
    view_as_operator("the list of tenants", actor=actor)
    usage = usage_of(list(Tenant.objects.order_by("name")))
    if wants_csv(request):
        return csv_response("tenants", _COLUMNS, map(_row, usage))
    context = {"usage": usage, "form": form}
    return render(request, "administration/tenants.html", context, status=form.http_status)


@form_page
def tenant_page(request: HttpRequest, slug: str) -> HttpResponse:
    actor, tenant = signed_in(request), _find(request, slug)
    inviting, suspend, lift = sent_by_button(request, "invite", "suspend", "lift")
    invite, suspension = InviteeForm(inviting), SuspensionForm(suspend or lift)
    if invite.is_valid():
        with invite.showing_refusals(request):
            made, link = invite_admin(tenant, actor=actor, **invite.cleaned_data)
            return show_once(
                request, "administration/invited.html", {"invitation": made, "link": link}
            )
    if suspension.is_valid():
        with suspension.showing_refusals(request):
            set_tenant_suspended(tenant, bool(suspend), actor=actor, **suspension.cleaned_data)
            message = f"The tenant is {'' if suspend else 'no longer '}suspended."
            return _done(request, tenant, message)
    view_as_operator(f"the usage of the tenant {tenant.slug}", actor=actor)
    context = {
        "usage": usage_of([tenant])[0],
        "invited": tenant.invitations.open().filter(as_operator=True).select_related("invited_by"),
        "invite": invite,
        "suspension": suspension,
    }
    status = max(invite.http_status, suspension.http_status)
    return render(request, "administration/tenant.html", context, status=status)


@require_POST
def withdraw(request: HttpRequest, slug: str, invitation_id: UUID) -> HttpResponse:
    tenant = _find(request, slug)
    withdraw_as_operator(tenant, invitation_id, actor=signed_in(request))
    return _done(request, tenant, "The invitation is withdrawn. Its link no longer works.")


def _find(request: HttpRequest, slug: str) -> Tenant:
    require_operator(signed_in(request))
    return find_one(Tenant.objects.filter(slug=slug.lower()), "tenant")


def _done(request: HttpRequest, tenant: Tenant, message: str) -> HttpResponse:
    return redirect_saying(request, message, "operator_tenant", tenant.slug)


def _row(usage: Usage) -> tuple[object, ...]:
    tenant, *counts = vars(usage).values()
    return tenant.name, tenant.slug, tenant.created_at, tenant.suspended_at, *counts
