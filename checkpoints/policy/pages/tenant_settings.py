"""The Settings page: the tenant's name, and four eyes, whose change is a job."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from checkpoints.models import Job
from checkpoints.policy.services.policy import propose_four_eyes
from tenants.access import Right
from tenants.pages.admin.forms import done, sent_by_button
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page
from tenants.services.admin_guards import view_access
from tenants.services.tenants import rename_tenant


class NameForm(PageForm):
    name = forms.CharField(help_text="It stands at the top of every page.")


class FourEyesForm(PageForm):
    reason = forms.CharField(label="Reason (optional)", required=False)


@form_page
def settings_page(request: HttpRequest) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    renaming, on, off = sent_by_button(request, "rename", "turn_on", "turn_off")
    name, four_eyes = NameForm(renaming, initial={"name": tenant.name}), FourEyesForm(on or off)
    if name.is_valid():
        with name.showing_refusals(request):
            rename_tenant(tenant, actor=actor, **name.cleaned_data)
            return done(request, "The name is saved.", "admin_settings")
    if four_eyes.is_valid():
        with four_eyes.showing_refusals(request):
            job = propose_four_eyes(tenant, actor=actor, on=bool(on), **four_eyes.cleaned_data)
            return redirect(job)
    view_access(tenant, "the settings", actor=actor)
    waiting = tenant.jobs.filter(kind=Job.Kind.FOUR_EYES, status=Job.Status.AWAITING_APPROVAL)
    context = {"name": name, "four_eyes": four_eyes, "waiting": waiting.first()}
    status = max(name.http_status, four_eyes.http_status)
    return render(request, "policy/tenant_settings.html", context, status=status)
