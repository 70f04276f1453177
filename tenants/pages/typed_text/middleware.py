"""Mark each form on its way out, and look after its text if it comes back and is not carried out.

This stands outside the session's middleware, so it sees the sign-in redirect, the CSRF failure
and the outage too. It works on the finished page, since only that tells which fields ended up in
which form and which text is still to be seen. It never sends a form again by itself.
"""

import re
from collections.abc import Callable, Iterable
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.html import escape

from tenants.pages import errors
from tenants.pages.current import own_tenants
from tenants.pages.middleware import is_page
from tenants.pages.sent_forms import posted_by
from tenants.pages.typed_text import marks
from tenants.pages.typed_text.fields import Visit, current_visit
from tenants.pages.typed_text.marks import Mark, Typed
from tenants.pages.typed_text.store import Store

# Whatever a person or an agent wrote is escaped, so only a template can have written these.
_POSTED_FORM = re.compile(r'(<form [^>]*method="post".*?)</form>', re.DOTALL)
_ID = re.compile(r' id="([^"]+)"')
_HIDDEN = re.compile(r'<input type="hidden" name="([^"]+)"')
_PLACE_FOR_NOTICE = b"<!-- unsent -->"


class KeepTypedText:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not is_page(request) or "HX-Request" in request.headers:
            return self.get_response(request)
        visit = Visit(request)
        token = current_visit.set(visit)
        try:
            response = self.get_response(request)
        finally:
            current_visit.reset(token)
        if visit.sent:
            response = _after_sending(visit, visit.sent, response)
        is_html = response.get("Content-Type", "").startswith("text/html")
        if is_html and not response.streaming and _PLACE_FOR_NOTICE in response.content:
            _mark_forms(visit, response)
            response.content = response.content.replace(
                _PLACE_FOR_NOTICE, _notice(visit, response).encode(), 1
            )
        return response


def _after_sending(visit: Visit, mark: Mark, response: HttpResponse) -> HttpResponse:
    request, onward = visit.request, urlsplit(response.get("Location", ""))
    if (posted := posted_by(request)) and posted.is_repeat:
        # It was carried out the first time, so its text must not come back as unsent.
        return response
    needs_an_app = onward.path == reverse("authenticator") and onward.query.startswith("next=")
    if onward.path == settings.LOGIN_URL or needs_an_app:
        instead: HttpResponse = _to_sign_in(onward.path, mark)
    elif not errors.is_expired_form(request):
        if response.status_code < 400 and request.path != reverse("unsent"):
            Store(request, mark.person_id).forget_form(mark)
        return response
    elif visit.person is None:
        instead = _to_sign_in(str(settings.LOGIN_URL), mark)
    else:
        instead = redirect(mark.address) if visit.is_by_author else response
    if not Store(request, mark.person_id).keep(mark, mark.changed_in(request.POST), instead):
        instead = errors.not_kept()
    instead.cookies.update(response.cookies)
    add_never_cache_headers(instead)
    return instead


def _to_sign_in(door: str, mark: Mark) -> HttpResponse:
    """The way back is to the form's page, since the address that it posts to may have none."""
    return redirect(f"{door}?{urlencode({'next': mark.address, 'unsent': 1})}")


def _mark_forms(visit: Visit, response: HttpResponse) -> None:
    if not visit.fields or response.status_code >= 500 or not (person := visit.person):
        return
    address = _address(visit, response)

    def marked(form: re.Match[str]) -> str:
        ids, hidden = set(_ID.findall(form[1])), set(_HIDDEN.findall(form[1]))
        fields = [
            field
            for field in visit.fields.values()
            # Django numbers a group's boxes. A preview passes its fields on as hidden ones.
            if field.id in ids or f"{field.id}_0" in ids or field.name in hidden
        ]
        if not fields:
            return form[0]
        mark = Mark(str(person.id), visit.tenant, address, fields).signed()
        return f'{form[1]}<input type="hidden" name="{marks.NAME}" value="{mark}"></form>'

    response.content = _POSTED_FORM.sub(marked, response.text)


def _address(visit: Visit, response: HttpResponse) -> str:
    """Where this page can be opened again, after a sign-in that may begin in another tenant."""
    request = visit.request
    if visit.sent and visit.is_by_author and response.status_code >= 400:
        return visit.sent.address
    address = request.get_full_path()
    if "tenant" in request.GET or len(own_tenants(request)) < 2:
        return address
    return f"{address}{'&' if '?' in address else '?'}tenant={visit.tenant}"


def _notice(visit: Visit, response: HttpResponse) -> str:
    request, status = visit.request, response.status_code
    if visit.sent and status >= 400:
        # In an outage nobody can be looked up, and the text only goes back to where it came from.
        may_see = status >= 500 or visit.is_by_author
        typed = visit.sent.changed_in(request.POST) if may_see else []
        # A search shows its text masked, so the text itself would not be found in the page.
        in_a_field = visit.echoed.intersection(_ID.findall(response.text))
        texts = _not_shown((each for each in typed if each.field.id not in in_a_field), response)
        return render_to_string("shell/unsent.html", {"texts": texts}) if texts else ""
    if status >= 500 or not visit.person or (kept := visit.kept) is None:
        return ""
    if status == 410 or not kept:
        Store(request, str(visit.person.id)).forget_page(visit.tenant, visit.path)
    texts = _not_shown(kept, response)
    if status == 410 or (kept and not texts and not visit.refilled):
        return ""
    context = {
        "texts": texts,
        "is_refilled": any(f' id="{each}' in response.text for each in visit.refilled),
        "address": request.get_full_path(),
        "tenant": visit.tenant,
        "is_kept": bool(kept),
        "csrf_token": get_token(request),
    }
    return render_to_string("shell/unsent.html", context)


def _not_shown(typed: Iterable[Typed], response: HttpResponse) -> list[tuple[str, str]]:
    """The label and text of each field that the page has neither in a form nor in a quote."""
    page = response.content.decode()
    texts = ((field.label, text) for field, values in typed if field.label for text in values)
    return [
        (label, text)
        for label, text in texts
        if text.strip()
        and not any(
            place.format(escape(text)) in page
            for place in (' value="{}"', ">\n{}</textarea>", 'as-typed">{}<')
        )
    ]
