"""The admin's page for how people sign in to a tenant."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from audit.refusals import Invalid
from tenants.access import Right, people_with
from tenants.models import Person, Role, Tenant
from tenants.pages.admin.forms import done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page
from tenants.pages.sent_forms import give_an_address
from tenants.queries.groups import BY_GROUP, depending_on, groups_giving
from tenants.queries.lone_readers import left_alone_without
from tenants.services import totp
from tenants.services.admin_guards import view_access
from tenants.services.flags import in_words
from tenants.services.group_mappings import map_group, unmap_group


class SettingForm(PageForm):
    # Said beside the message that `perform` returns.
    warning = ""


class MapForm(SettingForm):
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
        if self.cleaned_data["group"] in actor.provider_groups:
            self.warning = _what_its_author_misses(tenant, actor, self.cleaned_data["roles"])
        return "The group is mapped. Its members get their roles at their next sign-in."


class UnmapForm(SettingForm):
    mapping = forms.UUIDField(widget=forms.HiddenInput)
    confirmed = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def perform(self, tenant: Tenant, actor: Person) -> str:
        unmap_group(tenant, self.cleaned_data["mapping"], actor=actor)
        return "The mapping is removed. The group’s members lose the role at their next sign-in."


class RequireForm(SettingForm):
    required = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def perform(self, tenant: Tenant, actor: Person) -> str:
        totp.set_required(tenant, required := self.cleaned_data["required"], actor=actor)
        return f"An authenticator app is {'now' if required else 'no longer'} required."


class ResetForm(SettingForm):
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
            if isinstance(form, UnmapForm) and (question := _confirmation(request, tenant, form)):
                return question
            with form.showing_refusals(request):
                message = form.perform(tenant, admin)
                return done(request, message, "admin_sign_in", warning=form.warning)
        status = form.http_status
    view_access(tenant, "the sign-in settings", actor=admin)
    people = Person.objects.filter(tenantgrant__content_object=tenant).distinct()
    people = people.order_by("username")
    with_app = [(each.id, each.username) for each in people if each.totp_since and each != admin]
    shown["reset"].fields["person"].widget.choices = [("", "Choose…"), *with_app]
    mappings = tenant.group_mappings.filter(team=None).select_related("added_by")
    context = {
        "forms": shown,
        "mappings": mappings.order_by("group", "role"),
        "can_reset": bool(with_app),
        "without_app": [each.username for each in people if not each.totp_since],
    }
    return render(request, "admin/sign_in.html", context, status=status)


def _confirmation(request: HttpRequest, tenant: Tenant, form: UnmapForm) -> HttpResponse | None:
    """Ask first if the removal takes the admin's own role, or an agent's second reader."""
    mapping = tenant.group_mappings.filter(id=form.cleaned_data["mapping"]).first()
    losing = depending_on(mapping) if mapping else []
    if not mapping or form.cleaned_data["confirmed"]:
        return None
    other_roles = set(Right.READ.roles) - {mapping.role}
    leaving = [each for each in losing if other_roles.isdisjoint(each.granted_in(tenant))]
    left_alone = left_alone_without(leaving, tenant)
    if signed_in(request) not in losing and not left_alone:
        return None
    give_an_address(request)
    admins = set(people_with(tenant, Role.ADMIN))
    context = {
        "mapping": mapping,
        "is_own": signed_in(request) in losing,
        "left_alone": left_alone,
        "others": [each.username for each in losing if each != signed_in(request)],
        "leaves_no_admin": mapping.role == Role.ADMIN and admins <= set(losing),
    }
    return render(request, "admin/unmapping.html", context)


def _what_its_author_misses(tenant: Tenant, author: Person, roles: list[Role]) -> str:
    by_hand = tenant.grants.filter(user=author).exclude(granted_by=BY_GROUP)
    safe = {*by_hand.values_list("permission__codename", flat=True), *groups_giving(author, tenant)}
    if not (missed := sorted(set(roles) - safe)):
        return ""
    return (
        f"You are in this group, but your own mapping gives you nothing: after your next sign-in "
        f"you will not hold {in_words(missed)}. Have another admin add the mapping in your place."
    )
