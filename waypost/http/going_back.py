"""Recognise a form that is sent again after the browser's Back button.

Pages are never stored, so Back fetches the form anew, with a new token, and the browser fills in
what was typed. A cookie therefore names the last form that changed something, and says whether the
page now shown was reached by Back. The same form, opened by a link or reloaded, is a new one.
Where the headers cannot tell Back from a click, `going-back.js` sets the second cookie.
"""

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from tenants.pages.sent_forms import cookies_of, fields_of
from tenants.services.sent_forms import SECRET_MINUTES, Sending, keyed_digest

_LAST_FORM = "last_form"
_CAME_BACK = "came_back"
# These hidden fields describe the page, which the first sending may have changed.
_NOT_TYPED = ("based_on", "form_mark", "marks_seen", "previewed_at")


def note_last_form(request: HttpRequest, response: HttpResponse, sending: Sending) -> None:
    # Without this header on a click, its absence on the next page would say nothing.
    if "Sec-Fetch-User" in request.headers:
        secret = sending.secret.hex()
        _set_cookie(response, _LAST_FORM, f"{secret}.{_digest(request, secret)}")


def note_way_here(request: HttpRequest, response: HttpResponse) -> None:
    """Back is a navigation that no click began and that is no reload."""
    headers = request.headers
    is_a_page = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if not is_a_page or _LAST_FORM not in request.COOKIES:
        return
    if "Sec-Fetch-User" not in headers and "Cache-Control" not in headers:
        _set_cookie(response, _CAME_BACK, "yes")
    elif _CAME_BACK in request.COOKIES:
        response.delete_cookie(_CAME_BACK, samesite="Lax")


def sent_before_going_back(request: HttpRequest) -> Sending | None:
    secret, _, digest = request.COOKIES.get(_LAST_FORM, "").partition(".")
    if _CAME_BACK in request.COOKIES and digest == _digest(request, secret):
        return Sending(bytes.fromhex(secret))
    return None


def _digest(request: HttpRequest, secret: str) -> str:
    typed = {name: values for name, values in fields_of(request).items() if name not in _NOT_TYPED}
    form = [secret, cookies_of(request), request.get_full_path(), typed]
    return keyed_digest("last form", form).hex()


def _set_cookie(response: HttpResponse, name: str, value: str) -> None:
    response.set_cookie(
        name,
        value,
        max_age=SECRET_MINUTES * 60,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
