"""The Settings page: the tenant's name, and four eyes, whose change is a job."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from checkpoints.models import Job
from checkpoints.policy.queries import open_proposal
from checkpoints.policy.services.policy import propose_four_eyes
from tenants.access import Right
from tenants.models import Tenant
from tenants.pages.admin.forms import done, sent_by_button
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import form_page
from tenants.services.admin_guards import view_access
from tenants.services.tenants import rename_tenant


class NameForm(EditingForm):
    what = "name"
    name = forms.CharField(help_text="It stands at the top of every page.")


class FourEyesForm(EditingForm):
    what = "setting"
    reason = forms.CharField(label="Reason (optional)", required=False)


@form_page
def settings_page(request: HttpRequest) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    renaming, on, off = sent_by_button(request, "rename", "turn_on", "turn_off")
    name = NameForm(renaming, lambda: {"name": Tenant.objects.get(id=tenant.id).name}, tenant)
    four_eyes = FourEyesForm(on or off, lambda: _stored_four_eyes(tenant), tenant)
    if name.is_valid():
        with name.showing_refusals(request):
            name.if_unchanged(rename_tenant)(tenant, actor=actor, **name.cleaned_data)
            return done(request, "The name is saved.", "admin_settings")
    if four_eyes.is_valid():
        with four_eyes.showing_refusals(request):
            propose = four_eyes.if_unchanged(propose_four_eyes)
            return redirect(propose(tenant, actor=actor, on=bool(on), **four_eyes.cleaned_data))
    view_access(tenant, "the settings", actor=actor)
    waiting = tenant.jobs.filter(kind=Job.Kind.FOUR_EYES, status=Job.Status.AWAITING_APPROVAL)
    context = {"name": name, "four_eyes": four_eyes, "waiting": waiting.first()}
    status = max(name.http_status, four_eyes.http_status)
    return render(request, "policy/tenant_settings.html", context, status=status)


def _stored_four_eyes(tenant: Tenant) -> Stored:
    state = "on" if Tenant.objects.get(id=tenant.id).four_eyes else "off"
    return {"Four eyes": {state: state}, **open_proposal(tenant, Job.Kind.FOUR_EYES)}
