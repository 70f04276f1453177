from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from tenants.access import Right, find_member
from tenants.models import Person, Role, Tenant
from tenants.pages.admin.forms import Checkboxes, Option, done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, sent
from tenants.pages.sent_forms import give_an_address, show_once
from tenants.queries.duplicate_accounts import duplicates_among
from tenants.queries.groups import groups_giving
from tenants.queries.holdings import members
from tenants.queries.lone_readers import left_alone_without
from tenants.services import invitations
from tenants.services.admin_guards import view_access
from tenants.services.flags import in_words
from tenants.services.roles import change_roles

ROLES = {
    Role.REVIEWER: Option("Reviewer", "Reads runs and the log, decides, stops and rolls back."),
    Role.AUDITOR: Option("Auditor", "Reads runs, the log and who has access. Changes no run."),
    Role.ADMIN: Option("Admin", "Manages people, agents, policy and settings. Reads no run."),
    Role.REVEAL: Option("May reveal", "Beside a role: shows masked values, with a logged reason."),
}


class RolesForm(EditingForm):
    what = "roles"
    roles = Checkboxes(Role, ROLES.items())


class InviteeForm(PageForm):
    invitee = forms.CharField(
        label="Who is it for?",
        help_text="A name or an email address, for the record. You send them the link yourself.",
    )


class InviteForm(InviteeForm):
    roles = Checkboxes(Role, ROLES.items())


@require_safe
def people_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    view_access(tenant, "the list of people", actor=signed_in(request))
    invited = tenant.invitations.open().select_related("invited_by").order_by("-created_at")
    found = members(tenant)
    doubles = duplicates_among(member.person for member in found)
    rows = [(member, doubles[member.person]) for member in found]
    return render(request, "admin/people.html", {"members": rows, "invited": invited})


@form_page
def invite_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    form = InviteForm(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            made, link = invitations.invite(tenant, actor=signed_in(request), **form.cleaned_data)
            return show_once(request, "admin/invited.html", {"invitation": made, "link": link})
    return render(request, "admin/invite.html", {"form": form}, status=form.http_status)


@require_POST
def withdraw(request: HttpRequest, invitation_id: UUID) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    invitations.withdraw(tenant, invitation_id, actor=signed_in(request))
    return done(request, "The invitation is withdrawn. Its link no longer works.", "admin_people")


@form_page
def person_page(request: HttpRequest, person_id: UUID) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    member = find_member(tenant, person_id)
    form = RolesForm(sent(request), lambda: _stored_roles(member, tenant), tenant)
    form.fields["roles"].disabled = member == actor
    giving = groups_giving(member, tenant)
    form.set_choices("roles", _role_options(giving))
    roles = form.cleaned_data["roles"] if form.is_valid() else []
    stops_reading = roles and set(roles).isdisjoint(Right.READ.roles)
    left_alone = left_alone_without([member], tenant) if stops_reading else []
    if left_alone and "confirmed" not in request.POST:
        give_an_address(request)
    elif form.is_valid():
        with form.showing_refusals(request):
            form.if_unchanged(change_roles)(member, tenant, actor=actor, **form.cleaned_data)
            saved = f"The roles of {member.username} are saved."
            warning = group_role_warning(member, giving, form.cleaned_data["roles"])
            return done(request, saved, "admin_people", warning=warning)
    view_access(tenant, f"the roles of {member.username}", actor=actor)
    context = {"member": member, "form": form, "left_alone": left_alone}
    return render(request, "admin/person.html", context, status=form.http_status)


def group_role_warning(member: Person, giving: dict[str, list[str]], held: Collection[Role]) -> str:
    """`giving` is what `groups_giving` says of the member."""
    if not (returning := sorted(giving.keys() - set(held))):
        return ""
    groups = sorted({group for role in returning for group in giving[role]})
    return (
        f"At their next sign-in, {member.username} gets {in_words(returning)} back. To end that, "
        f"take them out of {_groups_in_words(groups)} at the identity provider."
    )


def _stored_roles(member: Person, tenant: Tenant) -> Stored:
    return {"roles": {role: ROLES[role].words for role in sorted(member.granted_in(tenant))}}


def _role_options(giving: dict[str, list[str]]) -> list[tuple[Role, Option]]:
    options = dict(ROLES)
    for role, groups in giving.items():
        note = f"Given by {_groups_in_words(groups)}: unticked, it returns at their next sign-in."
        options[Role(role)] = replace(options[Role(role)], note=note)
    return list(options.items())


def _groups_in_words(groups: list[str]) -> str:
    return f"the group{'s' * (len(groups) > 1)} {', '.join(groups)}"
