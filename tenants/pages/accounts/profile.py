from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tenants.models import Person
from tenants.pages.accounts.sign_in import password_rules
from tenants.pages.current import own_tenants, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, redirect_saying
from tenants.services.accounts import update_profile
from tenants.services.people import time_zones


class TimeZoneField(forms.CharField):
    def __init__(self) -> None:
        choices = [(zone, zone.replace("_", " ")) for zone in time_zones()]
        super().__init__(
            initial="UTC",
            widget=forms.Select(choices=choices),
            help_text="Pages show times in this zone. The record keeps UTC.",
        )


class NewAccountForm(PageForm):
    username = forms.CharField(
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
        help_text="The log names you by it.",
    )
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text=password_rules(),
    )


class ProfileForm(EditingForm):
    what = "profile"
    time_zone = TimeZoneField()
    email = forms.CharField(
        required=False,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text="Where mail about reviews goes. Leave it empty to get none.",
    )


@form_page
def profile(request: HttpRequest) -> HttpResponse:
    person = signed_in(request)
    form = ProfileForm(request.POST or None, lambda: _stored(person), person)
    if form.is_valid():
        with form.showing_refusals(request):
            form.if_unchanged(update_profile)(actor=person, **form.cleaned_data)
            return redirect_saying(request, "Your profile is saved.", "profile")
    context = {
        "form": form,
        "sends_mail": settings.SENDS_MAIL,
        "held": [(tenant, sorted(person.roles[tenant.id])) for tenant in own_tenants(request)],
    }
    return render(request, "account/profile.html", context, status=form.http_status)


def _stored(person: Person) -> Stored:
    now = Person.objects.get(id=person.id)
    return {"time_zone": now.time_zone, "email": now.email}
