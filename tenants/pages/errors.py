"""Error pages. Each says what happened and who can help."""

import logging

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from audit.actors import NOBODY
from audit.keys.encryption import Damaged
from audit.refusals import Forbidden, Refusal
from tenants import anonymous_refusals
from tenants.models import Person
from tenants.rate_counters import count_this_minute
from tenants.request_ids import request_id

logger = logging.getLogger(__name__)

_EXPIRED = "is_expired_form"
_TITLES = {
    400: "This request could not be read",
    403: "You may not do this",
    404: "Not found",
    410: "This was erased",
    413: "This is too large",
    429: "Too many attempts",
}


def record_refusal(request: HttpRequest, refusal: Refusal) -> None:
    """Log the URL name and not the path, which may hold a customer's reference."""
    person = request.user if isinstance(request.user, Person) else None
    page = request.resolver_match.view_name if request.resolver_match else "page"
    if not refusal.recorded and (person or anonymous_refusals.may_be_logged(refusal)):
        refusal.record(person or NOBODY, attempted=f"{request.method} {page}")


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    record_refusal(request, refusal)
    return _page(request, refusal.status, refusal.detail, onward=refusal.onward)


def damage_page(request: HttpRequest, damage: Damaged) -> HttpResponse:
    logger.error("Stored content failed its integrity check: %s", damage)
    detail = (
        "What is stored is not what was saved, so Waypost will not show it. It was damaged or "
        "altered afterwards. Send this page's address to whoever runs Waypost, and ask them to "
        "run verify_log, which names everything that is affected."
    )
    return _page(request, 500, detail, title="This record failed its integrity check")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = (
        "It is malformed or too large, or it came by a host name that this server does not "
        "answer to. Whoever runs Waypost sets that name in WAYPOST_URL."
    )
    return _bare_page(400, _TITLES[400], detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "Your roles do not allow it. An admin can change them."
    return refusal_page(request, Forbidden("forbidden", detail))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "There is no page at this address. If you pasted it, check that it is complete."
    return _page(request, 404, detail)


def too_many_requests(request: HttpRequest) -> HttpResponse:
    refusal = Refusal("rate_limited", "Wait a minute, then go back and try again.")
    refusal.status = 429
    # One entry a minute for a caller: logging each refusal would undo the limit.
    caller = request.user.pk or get_adapter(request).get_client_ip(request)
    refusal.recorded = count_this_minute(f"refused:{caller}") > 1
    return refusal_page(request, refusal)


def server_error(request: HttpRequest) -> HttpResponse:
    detail = (
        "The fault is in Waypost, not in what you did. If you were making a change, check whether "
        "it took effect before you repeat it. Whoever runs Waypost finds the cause in its output, "
        f"under the request id {request_id.get()}."
    )
    return _bare_page(500, "Something went wrong", detail)


def unavailable(title: str) -> HttpResponse:
    detail = (
        "Waypost cannot do this now, and carries on by itself once that is over. Try again "
        "shortly, and tell whoever runs Waypost if this lasts. Reloading this page sends a form "
        "again, with what you typed."
    )
    response = _bare_page(503, title, detail)
    response["Retry-After"] = 2
    return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = (
        "Nothing was changed. The form is older than your sign-in, came from another site, or "
        "your browser blocks cookies. Open its page afresh and send it again."
    )
    vars(request)[_EXPIRED] = True
    if request.user.is_authenticated:
        record_refusal(request, Forbidden("csrf_failed", "A form came without a valid token."))
    return _page(request, 403, detail, title="This form has expired")


def _page(
    request: HttpRequest, status: int, detail: str, title: str = "", **more: object
) -> HttpResponse:
    title = title or _TITLES.get(status, "This cannot be done now")
    context = {"status": status, "title": title, "detail": detail, **more}
    return render(request, "errors/error.html", context, status=status)


def is_expired_form(request: HttpRequest) -> bool:
    return _EXPIRED in vars(request)


def not_kept() -> HttpResponse:
    detail = (
        "Nothing was changed, and Waypost could not keep what you typed. Sign in if you have to, "
        "open the form afresh and send it again."
    )
    return _bare_page(503, "This form was not sent", detail)


def _bare_page(status: int, title: str, detail: str) -> HttpResponse:
    """Touches neither the session nor the database, either of which may be the trouble."""
    context = {"status": status, "title": title, "detail": detail, "demo": settings.DEMO}
    return HttpResponse(render_to_string("errors/error.html", context), status=status)
