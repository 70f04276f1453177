"""OpenID Connect is django-allauth's. Whose account an identity opens is decided here."""

import logging
from dataclasses import asdict
from typing import Any, NoReturn
from urllib.parse import urlsplit

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.openid_connect import views
from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from requests import RequestException

from audit.actors import NOBODY
from audit.refusals import Invalid, NotFound, Refusal
from tenants import strangers
from tenants.models import Person
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm
from tenants.pages.sessions import WAS_IDLE
from tenants.reading.claims import Claims, Provider, read_claims
from tenants.services import single_sign_on
from tenants.services.accounts import require_password
from tenants.services.first_run import require_live_link
from tenants.services.invitations import find_invitation

logger = logging.getLogger(__name__)

PROVIDER_ID = "sso"
FIRST_PERSON = "first_person"
# What allauth raises when the provider is away, or answers something else than OpenID Connect.
_BAD_ANSWERS = (RequestException, AttributeError, KeyError, TypeError, ValueError)


class ProviderAdapter(DefaultSocialAccountAdapter):
    def list_apps(self, request: HttpRequest, *args: Any, **kwargs: Any) -> list[SocialApp]:
        """From the environment alone, so that no row in the database can add a provider."""
        if not (provider := settings.OIDC):
            return []
        app = SocialApp(
            provider="openid_connect",
            provider_id=PROVIDER_ID,
            name=provider.name,
            client_id=provider.client_id,
            secret=provider.client_secret,
            settings={
                "server_url": provider.issuer,
                "scope": provider.scopes,
                "oauth_pkce_enabled": True,
            },
        )
        return [app]

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> None:
        """allauth's draft of an account is never saved."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        """Always answers, so that allauth neither matches nor makes an account."""
        said = sociallogin.account.extra_data
        claims = read_claims(_require_provider(), said["id_token"], said["userinfo"])
        if connecting := sociallogin.state.get("data"):
            raise ImmediateHttpResponse(_connect(request, claims, connecting))
        raise ImmediateHttpResponse(_arrive(request, claims, sociallogin.state.get("next", "/")))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, **details: Any
    ) -> NoReturn:
        if details["exception"]:
            response = _provider_trouble(request, details["exception"])
        elif "state" not in details["extra_context"]:
            response = _trouble(request, "This sign-in is too old, or began in another browser.")
        else:
            response = _trouble(request, "The identity provider did not sign you in.")
        raise ImmediateHttpResponse(response)


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: a form's redirects must all be in the CSP, and a provider's are many."""
    # Whoever finds an idle desk must not get in on the provider's own session.
    again = {"prompt": "login"} if request.session.get(WAS_IDLE) else {}
    return _to_provider(request, next_url=get_next_redirect_url(request), auth_params=again)


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    _require_provider()
    try:
        return views.callback(request, provider_id)
    except _BAD_ANSWERS as error:
        return _provider_trouble(request, error)


class ConnectForm(PageForm):
    password = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


@require_http_methods(["GET", "HEAD", "POST"])
def connect(request: HttpRequest) -> HttpResponse:
    _require_provider()
    person, form = signed_in(request), ConnectForm(request.POST or None)
    require_password(person)
    if form.is_valid():
        with form.showing_refusals(request):
            _check_password(request, person, form.cleaned_data["password"])
            leaving = _to_provider(request, data=str(person.id), auth_params={"prompt": "login"})
            if leaving.status_code != 302:
                return leaving
            # A page in between ends the form's chain of redirects, which the CSP would stop.
            response = render(request, "account/connect.html", {"onward": leaving["Location"]})
            response["Refresh"] = f"0; url={leaving['Location']}"
            return response
    return render(request, "account/connect.html", {"form": form}, status=form.http_status)


def _check_password(request: HttpRequest, person: Person, password: str) -> None:
    """As at sign-in, so that a wrong one is logged and counts towards the lockout."""
    adapter = account_adapter(request)
    try:
        if not adapter.authenticate(request, username=person.username, password=password):
            raise adapter.validation_error("enter_current_password")
    except forms.ValidationError as error:
        raise Invalid({"password": error.messages}) from None


def _require_provider() -> Provider:
    if not settings.OIDC:
        raise NotFound("identity provider")
    return settings.OIDC


def _to_provider(request: HttpRequest, **state: Any) -> HttpResponse:
    _require_provider()
    provider = get_adapter().get_provider(request, PROVIDER_ID)
    try:
        return provider.redirect(request, "login", **state)
    except _BAD_ANSWERS as error:
        return _provider_trouble(request, error)


def _arrive(request: HttpRequest, claims: Claims, wanted: str) -> HttpResponse:
    try:
        page = resolve(urlsplit(wanted).path)
        name, token = page.url_name, page.kwargs.get("token", "")
    except Resolver404:
        name, token = None, ""
    if name == "first_run":
        require_live_link(token)
        request.session.cycle_key()
        request.session[FIRST_PERSON] = asdict(claims)
        return redirect(wanted)
    invited = name == "invitation" and bool(find_invitation(token))
    person = single_sign_on.admit(claims, actor=single_sign_on.PROVIDER, invited=invited)
    if request.user.is_authenticated:
        account_adapter(request).logout(request)
    return perform_login(request, person, redirect_url=wanted)


def _connect(request: HttpRequest, claims: Claims, person_id: str) -> HttpResponse:
    if str(request.user.pk) != person_id:
        raise Refusal("signed_out", "You were signed out meanwhile. Sign in, and connect again.")
    person = signed_in(request)
    single_sign_on.connect(claims, actor=person)
    auth.update_session_auth_hash(request, person)
    messages.success(request, f"From now on you sign in with {_require_provider().name}.")
    return redirect("profile")


def _provider_trouble(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("Single sign-on failed: %s", error)
    reason = (
        "The identity provider could not be reached, or its answer could not be accepted. "
        "Whoever runs Waypost finds the cause in its output."
    )
    return _trouble(request, reason, status=502)


def _trouble(request: HttpRequest, reason: str, status: int = 401) -> HttpResponse:
    if strangers.may_be_logged():
        address = account_adapter(request).get_client_ip(request)
        single_sign_on.record_trouble(reason, address=address, actor=NOBODY)
    return render(request, "account/provider_trouble.html", {"reason": reason}, status=status)
