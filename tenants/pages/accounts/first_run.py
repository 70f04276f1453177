from allauth.account.adapter import get_adapter
from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from audit.actors import Identity
from tenants.pages.accounts.profile import NewAccountForm, TimeZoneField
from tenants.pages.accounts.single_sign_on import FIRST_PERSON
from tenants.pages.current import choose_tenant
from tenants.pages.examples import examples
from tenants.pages.forms import form_page
from tenants.pages.sent_forms import show_once
from tenants.reading.claims import Claims
from tenants.services.first_run import FirstRun, require_live_link, set_up

FIRST_RUN_PAGE = Identity("system", None, "the first-run page")


class FirstRunForm(NewAccountForm):
    name = forms.CharField(
        label="Organisation",
        widget=forms.TextInput({"autocomplete": "organization"}),
        help_text="It becomes the first tenant: a unit walled off from any others.",
    )
    time_zone = TimeZoneField()
    agent = forms.CharField(
        label="First agent", initial="first-agent", help_text="You get its key on the next page."
    )
    alone = forms.BooleanField(
        label="I am trying Waypost alone: turn four eyes off",
        required=False,
        help_text="With four eyes on, what you ask for needs another person’s approval.",
    )


@login_not_required
@never_cache
@form_page
def first_run(request: HttpRequest, token: str) -> HttpResponse:
    require_live_link(token)
    form = FirstRunForm(request.POST or None)
    claims = Claims(**said) if (said := request.session.get(FIRST_PERSON)) else None
    if claims:
        form.initial["username"] = claims.username
        del form.fields["password"]
    elif not settings.PASSWORDS:
        return render(request, "first_run/provider.html", {"next": request.path})
    if form.is_valid():
        typed = form.cleaned_data
        with form.showing_refusals(request):
            made = set_up(
                token,
                actor=FIRST_RUN_PAGE,
                organisation=typed["name"],
                username=typed["username"],
                credential=claims or typed["password"],
                time_zone=typed["time_zone"],
                four_eyes=not typed["alone"],
                agent_name=typed["agent"],
            )
            return _welcome(request, made)
    return render(request, "first_run/form.html", {"form": form}, status=form.http_status)


def _welcome(request: HttpRequest, made: FirstRun) -> HttpResponse:
    request.session.pop(FIRST_PERSON, None)
    get_adapter(request).login(request, made.person)
    choose_tenant(request)
    context = {"made": made, **examples(made.key)}
    with timezone.override(made.person.time_zone):
        return show_once(request, "first_run/done.html", context)
