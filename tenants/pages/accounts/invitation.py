"""Where an invitation's link leads: make an account, or join with the one that is signed in."""

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from audit.actors import Identity
from tenants.models import Person, Role
from tenants.pages.accounts.profile import NewAccountForm, TimeZoneField
from tenants.pages.admin.people import ROLES
from tenants.pages.forms import PageForm, form_page, redirect_saying, sent
from tenants.services.invitations import accept, accept_as_newcomer, find_invitation, why_not_accept

INVITATION_PAGE = Identity("system", None, "an invitation")


class NewcomerForm(NewAccountForm):
    email = forms.CharField(
        label="Email (optional)",
        required=False,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text="Where mail about reviews goes.",
    )
    time_zone = TimeZoneField()


@login_not_required
@never_cache
@form_page
def invitation_page(request: HttpRequest, token: str) -> HttpResponse:
    invitation = find_invitation(token)
    person = request.user if isinstance(request.user, Person) else None
    form = (PageForm if person else NewcomerForm)(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            if person:
                accept(token, actor=person)
            else:
                person = accept_as_newcomer(token, actor=INVITATION_PAGE, **form.cleaned_data)
                get_adapter(request).login(request, person)
            message = "You have joined. Welcome."
            return redirect_saying(request, message, f"/?tenant={invitation.tenant.slug}")
    context = {
        "invitation": invitation,
        "offered": [ROLES[Role(role)] for role in invitation.roles],
        "barred": person and why_not_accept(invitation, person),
        "form": form,
    }
    return render(request, "account/invitation.html", context, status=form.http_status)
