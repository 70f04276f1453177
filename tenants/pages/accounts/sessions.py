"""End sessions that are idle, revoked or incomplete, for pages and for API calls by cookie."""

import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tenants.models import Person
from tenants.services.accounts import record_sign_out, record_timeout

WAS_IDLE = "was_idle"
WAS_ENDED = "was_ended"
_SIGNED_IN_AT = "signed_in_at"
_ACTIVE_AT = "active_at"
_CODE_PASSED = "code_passed"
# Activity is noted this often within one timeout, so most requests write nothing.
_WRITES_PER_TIMEOUT = 15
# Sessions are this short because the provider reports a person's groups only at sign-in.
_PROVIDER_HOURS = 12


class SessionGuard:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if settings.SESSION_COOKIE_NAME in request.COOKIES and isinstance(request.user, Person):
            _guard(request, request.user)
        return self.get_response(request)


@login_not_required
@never_cache
@require_safe
def time_left(request: HttpRequest) -> HttpResponse:
    """For the idle warning. Like any page, this is activity unless it is asked as a poll."""
    if not isinstance(request.user, Person):
        return JsonResponse({"person": None, "seconds_left": 0})
    left = settings.IDLE_MINUTES * 60 - _idle_seconds(request)
    return JsonResponse({"person": request.user.id, "seconds_left": int(left)})


def note_code_passed(request: HttpRequest, person: Person) -> None:
    request.session[_CODE_PASSED] = str(person.id)


@receiver(auth.user_logged_in)
def _start_session_timers(request: HttpRequest, user: Person, **signal: Any) -> None:
    request.session[_ACTIVE_AT] = request.session[_SIGNED_IN_AT] = time.time()
    request.session.pop(WAS_IDLE, None)
    request.session.pop(WAS_ENDED, None)


def _idle_seconds(request: HttpRequest) -> float:
    return float(time.time() - request.session.get(_ACTIVE_AT, 0))


def _guard(request: HttpRequest, person: Person) -> None:
    idle, limit = _idle_seconds(request), settings.IDLE_MINUTES * 60
    if idle >= limit:
        auth.logout(request)
        request.session[WAS_IDLE] = True
        record_timeout(actor=person)
    elif _skipped_a_step(request, person):
        auth.logout(request)
        record_sign_out(actor=person)
    elif why := _why_sso_session_ended(request, person):
        auth.logout(request)
        request.session[WAS_ENDED] = why
        record_sign_out(actor=person)
    else:
        person.lacks_totp = not person.totp_since
        if idle >= limit / _WRITES_PER_TIMEOUT and request.headers.get("X-Poll") != "1":
            request.session[_ACTIVE_AT] = time.time()


def _why_sso_session_ended(request: HttpRequest, person: Person) -> str:
    began = request.session.get(_SIGNED_IN_AT, 0)
    if person.sessions_ended_at and began < person.sessions_ended_at.timestamp():
        return "Your session at the identity provider has ended."
    hours = max(_PROVIDER_HOURS, settings.IDLE_MINUTES / 60)
    if person.issuer and time.time() - began >= hours * 3600:
        return f"A single sign-on lasts for {hours:.0f} hours."
    return ""


def _skipped_a_step(request: HttpRequest, person: Person) -> bool:
    if person.totp_since and request.session.get(_CODE_PASSED) != str(person.id):
        return True
    return not settings.PASSWORDS and not person.issuer
