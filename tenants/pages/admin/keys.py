"""A key: shown once when it is made, and later replaced or revoked."""

from datetime import timedelta
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tenants.access import Right
from tenants.models import Agent, AgentKey, Tool
from tenants.pages.admin.forms import Lifetime, done, sent_by_button
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.examples import examples
from tenants.pages.forms import PageForm, form_page
from tenants.pages.sent_forms import show_once
from tenants.services.admin_guards import view_access
from tenants.services.keys import find_key, revoke_key, rotate_key


class KeyForm(PageForm):
    lifetime = Lifetime()
    user_id = forms.CharField(
        label="Pin it to one user_id (optional)",
        required=False,
        empty_value=None,
        help_text="It then works for that user’s runs alone.",
    )


class RotateForm(PageForm):
    overlap = forms.TypedChoiceField(
        label="The old key works on",
        choices=[(0, "Not at all"), (1, "For an hour"), (24, "For a day"), (168, "For a week")],
        coerce=lambda hours: timedelta(hours=int(hours)),
        initial=24,
    )
    lifetime = Lifetime("The new key expires")


class RevokeForm(PageForm):
    reason = forms.CharField(label="Reason (optional)", required=False)


def show_key(request: HttpRequest, agent: Agent, key: str, user_id: str | None) -> HttpResponse:
    lacking = [tool for tool in (Tool.SAVE, Tool.RESTORE) if tool not in agent.role.tools]
    context = {"agent": agent, "key": key, "lacking": lacking, **examples(key, user_id)}
    return show_once(request, "admin/new_key.html", context)


@form_page
def key_page(request: HttpRequest, key_id: UUID) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    key = find_key(tenant, key_id)
    rotating, revoking = sent_by_button(request, "rotate", "revoke")
    rotate = RotateForm(rotating, initial={"lifetime": _lifetime_of(key)})
    revoke = RevokeForm(revoking)
    if rotate.is_valid():
        with rotate.showing_refusals(request):
            secret = rotate_key(tenant, key.id, actor=actor, **rotate.cleaned_data)
            made = {"agent": key.agent, "key": secret, "replaced": find_key(tenant, key.id)}
            return show_once(request, "admin/new_key.html", made)
    if revoke.is_valid():
        with revoke.showing_refusals(request):
            revoke_key(tenant, key.id, actor=actor, **revoke.cleaned_data)
            message = f"The key ending {key.ending} is revoked."
            return done(request, message, "admin_agent", key.agent_id)
    view_access(tenant, f"the terms of the key ending {key.ending}", actor=actor)
    context = {"key": key, "agent": key.agent, "rotate": rotate, "revoke": revoke}
    return render(
        request, "admin/key.html", context, status=max(rotate.http_status, revoke.http_status)
    )


def _lifetime_of(key: AgentKey) -> int | str:
    """The choice that is nearest to what the key was made with."""
    if key.expires_at is None:
        return ""
    days = (key.expires_at - key.created_at).days
    return min(Lifetime.DAYS, key=lambda choice: abs(choice - days))
