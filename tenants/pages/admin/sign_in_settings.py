"""The admin's page for how people sign in to a tenant."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from audit.refusals import Invalid
from tenants.access import Right
from tenants.models import Person, Role, Tenant
from tenants.pages.admin.parts import done, form_page
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm
from tenants.services import totp
from tenants.services.administering import view_access
from tenants.services.group_mappings import map_group, unmap_group


class MapForm(PageForm):
    group = forms.CharField(
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
        help_text="Exactly as the provider sends it, capitals included. Some send an id.",
    )
    roles = forms.TypedMultipleChoiceField(
        choices=Role.choices,
        coerce=Role,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one role."},
    )

    def perform(self, tenant: Tenant, actor: Person) -> str:
        map_group(tenant, **self.cleaned_data, actor=actor)
        return "The group is mapped. Its members get their roles at their next sign-in."


class UnmapForm(PageForm):
    mapping = forms.UUIDField(widget=forms.HiddenInput)

    def perform(self, tenant: Tenant, actor: Person) -> str:
        unmap_group(tenant, self.cleaned_data["mapping"], actor=actor)
        return "The mapping is removed. The group’s members lose the role at their next sign-in."


class RequireForm(PageForm):
    required = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def perform(self, tenant: Tenant, actor: Person) -> str:
        totp.set_required(tenant, required := self.cleaned_data["required"], actor=actor)
        return f"An authenticator app is {'now' if required else 'no longer'} required."


class ResetForm(PageForm):
    person = forms.UUIDField(widget=forms.Select)
    reason = forms.CharField(help_text="Say how you made sure who is asking. Auditors are told.")

    def perform(self, tenant: Tenant, actor: Person) -> str:
        typed = self.cleaned_data
        person = totp.reset_as_admin(tenant, typed["person"], reason=typed["reason"], actor=actor)
        return f"{person.username} is signed out, and can sign in and set up a new app."


_FORMS: dict[str, type[MapForm | UnmapForm | RequireForm | ResetForm]] = {
    "map": MapForm,
    "unmap": UnmapForm,
    "require": RequireForm,
    "reset": ResetForm,
}


@form_page
def sign_in_page(request: HttpRequest) -> HttpResponse:
    tenant, admin = current_tenant(request, Right.ADMINISTER), signed_in(request)
    shown, status = {name: form() for name, form in _FORMS.items()}, 200
    if request.method == "POST":
        if (wish := request.POST.get("do", "")) not in _FORMS:
            raise Invalid.field("do", "This page has no such form. Reload it.")
        form = shown[wish] = _FORMS[wish](request.POST)
        if form.is_valid():
            with form.showing_refusals(request):
                return done(request, form.perform(tenant, admin), "admin_sign_in")
        status = form.http_status
    view_access(tenant, "the sign-in settings", actor=admin)
    people = Person.objects.filter(tenantgrant__content_object=tenant).distinct()
    people = people.order_by("username")
    with_app = [(each.id, each.username) for each in people if each.totp_since and each != admin]
    shown["reset"].fields["person"].widget.choices = [("", "Choose…"), *with_app]
    context = {
        "forms": shown,
        "mappings": tenant.group_mappings.select_related("added_by").order_by("group", "role"),
        "can_reset": bool(with_app),
        "without_app": [each.username for each in people if not each.totp_since],
    }
    return render(request, "admin/sign_in.html", context, status=status)
