"""OpenID Connect is django-allauth's. Whose account an identity opens is decided here."""

import logging
import time
from dataclasses import asdict
from typing import Any, NoReturn

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from audit.actors import NOBODY
from audit.refusals import Refusal
from tenants import anonymous_refusals
from tenants.models import Person
from tenants.pages.accounts import linking
from tenants.pages.accounts.identity_provider import (
    BAD_ANSWERS,
    CLOCK_SKEW_SECONDS,
    PROVIDER_ID,
    Connection,
    cause_of,
    refusal_in_callback,
    require_provider,
)
from tenants.pages.accounts.sessions import WAS_IDLE
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page
from tenants.reading.claims import BadAnswer, Claims, read_claims
from tenants.services import single_sign_on
from tenants.services.accounts import require_password
from tenants.services.first_run import require_live_link
from tenants.tokens import new_token

logger = logging.getLogger(__name__)

FIRST_PERSON = "first_person"
# How old a sign-in at the provider may be to count as fresh. Some providers refuse a 0.
_MAX_AGE_SECONDS = 60
_FRESH_SECONDS = _MAX_AGE_SECONDS + CLOCK_SKEW_SECONDS


class ProviderAdapter(DefaultSocialAccountAdapter):
    def list_apps(self, request: HttpRequest, *args: Any, **kwargs: Any) -> list[SocialApp]:
        """Read only the settings, so that no row in the database can add a provider."""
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
        """Always raises a response, so that allauth neither matches nor creates an account."""
        said, state = sociallogin.account.extra_data, sociallogin.state
        if said["id_token"].get("nonce") != state["nonce"]:
            raise BadAnswer("the ID token lacks the nonce that was sent")
        claims = read_claims(require_provider(), said["id_token"], said.get("userinfo", {}))
        raise ImmediateHttpResponse(_answer(request, claims, state))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, **details: Any
    ) -> NoReturn:
        if details["exception"]:
            response = _provider_trouble(request, details["exception"])
        elif "state" not in details["extra_context"] and "error" not in request.GET:
            response = _trouble(request, "This sign-in is too old, or began in another browser.")
        else:
            reason = "The identity provider did not sign you in."
            response = _trouble(request, reason, cause=refusal_in_callback(request))
        raise ImmediateHttpResponse(response)


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """This is a GET, since the CSP's `form-action` would block a provider's redirects after a
    POST."""
    merging = "merge" in request.GET
    # After an idle timeout, the provider's own session must not sign a passer-by back in.
    fresh = merging or "again" in request.GET or WAS_IDLE in request.session
    return _to_provider(
        request, fresh=fresh, next_url=get_next_redirect_url(request), merging=merging
    )


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    """allauth finds this page's address by `provider_id`."""
    require_provider()
    try:
        return OAuth2CallbackView.adapter_view(Connection(request))(request)
    except BAD_ANSWERS as error:
        return _provider_trouble(request, error)


@csrf_exempt
@login_not_required
@never_cache
@require_POST
def provider_logout(request: HttpRequest) -> HttpResponse:
    """OpenID Connect's back-channel logout: the provider calls this, not a browser."""
    issuer = require_provider().issuer
    try:
        subject = Connection(request).subject_signed_out(request.POST.get("logout_token", ""))
    except BAD_ANSWERS as error:
        _note_trouble(request, "A logout from the identity provider was refused.", cause_of(error))
        return JsonResponse({"error": "invalid_request"}, status=400)
    single_sign_on.end_sessions(issuer, subject, actor=single_sign_on.PROVIDER)
    return HttpResponse()


class ConnectForm(PageForm):
    password = linking.password_field("Current password")


@form_page
def connect(request: HttpRequest) -> HttpResponse:
    require_provider()
    person, form = signed_in(request), ConnectForm(request.POST or None)
    require_password(person)
    if form.is_valid():
        with form.showing_refusals(request):
            linking.check_password(request, person.username, form.cleaned_data["password"])
            leaving = _to_provider(request, fresh=True, connecting=str(person.id))
            if leaving.status_code != 302:
                return leaving
            # A page in between ends the form's chain of redirects, which the CSP would stop.
            response = render(request, "account/connect.html", {"onward": leaving["Location"]})
            response["Refresh"] = f"0; url={leaving['Location']}"
            return response
    return render(request, "account/connect.html", {"form": form}, status=form.http_status)


def _to_provider(request: HttpRequest, *, fresh: bool, **state: Any) -> HttpResponse:
    require_provider()
    provider = get_adapter().get_provider(request, PROVIDER_ID)
    params = {"nonce": new_token()}
    if fresh:
        params |= {"prompt": "login", "max_age": str(_MAX_AGE_SECONDS)}
        state["fresh_at"] = time.time()
    try:
        return provider.redirect(
            request, "login", auth_params=params, nonce=params["nonce"], **state
        )
    except BAD_ANSWERS as error:
        return _provider_trouble(request, error)


def _answer(request: HttpRequest, claims: Claims, state: dict[str, Any]) -> HttpResponse:
    person = single_sign_on.account_of(claims.issuer, claims.subject)
    wanted = state.get("next", "/")
    if "fresh_at" in state:
        if cause := _why_not_fresh(request, claims, state["fresh_at"]):
            reason = (
                "You had to sign in afresh, and the identity provider does not say that you did. "
                "Sign out there and start again. If that fails too, tell whoever runs Waypost."
            )
            return _trouble(request, reason, cause=cause, person=person)
    elif person and _opened_an_earlier_session(claims, person):
        return _to_provider(request, fresh=True, next_url=wanted)
    try:
        single_sign_on.mapped_groups(claims)
    except single_sign_on.GroupsLeftOut as refusal:
        cause = f"the provider left out the claim {require_provider().groups_claim}"
        return _trouble(request, refusal.detail, refusal.status, cause=cause, person=person)

    if connecting := state.get("connecting"):
        if str(request.user.pk) != connecting:
            raise Refusal(
                "signed_out", "You were signed out meanwhile. Sign in, and connect again."
            )
        if person is None:
            return linking.finish(request, claims, signed_in(request))
    if token := linking.token_in(wanted, "first_run"):
        require_live_link(token)
        request.session.cycle_key()
        request.session[FIRST_PERSON] = asdict(claims)
        return redirect(wanted)
    if (
        connecting
        or state.get("merging")
        or (not person and single_sign_on.may_have_an_account(claims))
    ):
        return linking.ask(request, claims, wanted)
    return linking.enter(request, claims, wanted)


def _why_not_fresh(request: HttpRequest, claims: Claims, asked_at: float) -> str:
    """Check `auth_time` in the ID token, since the browser could have dropped `max_age`."""
    if claims.auth_time is None:
        if Connection(request).lacks_auth_time:
            return ""
        return "the ID token has no auth_time, though max_age was sent"
    if (age := asked_at - claims.auth_time) > _FRESH_SECONDS:
        return f"auth_time is {age:.0f} seconds old, though max_age={_MAX_AGE_SECONDS} was sent"
    return ""


def _opened_an_earlier_session(claims: Claims, person: Person) -> bool:
    """Whether this provider login was used before. Reusing it would bypass the idle timeout."""
    if claims.auth_time is None or person.last_login is None:
        return False
    was_used = claims.auth_time < person.last_login.timestamp() + CLOCK_SKEW_SECONDS
    return was_used and time.time() - claims.auth_time > _FRESH_SECONDS


def _provider_trouble(request: HttpRequest, error: Exception) -> HttpResponse:
    reason = (
        "The identity provider could not be reached, or its answer could not be accepted. "
        "Whoever runs Waypost finds the cause in its output."
    )
    return _trouble(request, reason, 502, cause=cause_of(error))


def _trouble(
    request: HttpRequest,
    reason: str,
    status: int = 401,
    *,
    cause: str = "",
    person: Person | None = None,
) -> HttpResponse:
    _note_trouble(request, reason, cause, person)
    return render(request, "account/provider_trouble.html", {"reason": reason}, status=status)


def _note_trouble(
    request: HttpRequest, reason: str, cause: str, person: Person | None = None
) -> None:
    if not (person or anonymous_refusals.may_be_logged()):
        return
    if cause:
        logger.error("Single sign-on failed: %s", cause)
        reason = f"{reason} The cause: {cause}."
    address = account_adapter(request).get_client_ip(request)
    single_sign_on.record_trouble(reason, address=address, actor=NOBODY, person=person)
