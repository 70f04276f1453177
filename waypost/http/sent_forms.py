"""Make every form safe to send twice: the second time changes nothing and gets the first answer.

Django masks the CSRF token anew for each page that it renders, so the token, the address and the
fields name one sending of one form. Only redirects are remembered. A refusal or a download is
worked out again, and `tenants.pages.sent_forms` turns the other answers into redirects.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.middleware.csrf import CSRF_TOKEN_LENGTH, get_token
from django.utils.encoding import escape_uri_path
from django.utils.http import escape_leading_slashes

from audit.database import process_lock
from audit.recording import before_entry
from audit.refusals import Refusal
from records.reading.sentences import kind_of
from tenants.pages.errors import refusal_page
from tenants.pages.middleware import is_page
from tenants.pages.sent_forms import (
    TOKEN_FIELD,
    Posted,
    WantsAddress,
    cookies_of,
    fields_of,
    posted_by,
)
from tenants.services.sent_forms import Answer, Sending, kept_for, keyed_digest
from waypost.http import going_back
from waypost.http.health import Handler

# For this long, a second sending is taken to come from a browser that dropped the first answer.
DOUBLE_CLICK_SECONDS = 30

_PREVIEW = "sent"
_SENT_ALREADY = (
    "You had sent this form already. Nothing was done a second time. To do the same again, reload "
    "the form before you send it."
)


class _WouldChange(Exception):
    """Rolls back a change that a view began while it was only to show a preview."""


class RememberForms:
    """It comes before the session's middleware, since a form may replace the session."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        sending = _sending_of(request)
        response = self._once(request, sending) if sending else self.get_response(request)
        going_back.note_way_here(request, response)
        return response

    def _once(self, request: HttpRequest, sending: Sending) -> HttpResponse:
        earlier = going_back.sent_before_going_back(request)
        sending = earlier or sending
        posted = vars(request)["posted"] = Posted(sending, came_back=bool(earlier))
        with process_lock(f"form {sending.id}", temporary=True):
            if not (row := sending.find()):
                return self._first(request, posted)
        posted.is_repeat, posted.first_answer = True, sending.answer_in(row)
        response = self._repeat(request, posted.first_answer)
        # A double click drops the first answer, and the cookie that came with it.
        if posted.first_answer and "Location" in response:
            _note_for_going_back(request, response, sending, posted.first_answer)
        return response

    def _first(self, request: HttpRequest, posted: Posted) -> HttpResponse:
        before = cookies_of(request)
        response = self.get_response(request)
        if posted.reached_view and "Location" in response:
            after = {
                name: response.cookies[name].value if name in response.cookies else value
                for name, value in before.items()
            }
            answer = Answer(
                location=response["Location"],
                messages=posted.messages,
                cookies_before=before,
                cookies_after=after,
                has_changed=posted.has_changed,
                given_at=time.time(),
            )
            posted.sending.remember(answer, posted.kept)
            _note_for_going_back(request, response, posted.sending, answer)
        elif posted.has_changed and response.status_code < 500:
            # A refusal may log a change too, such as a failed sign-in.
            posted.sending.forget()
        return response

    def _repeat(self, request: HttpRequest, first: Answer | None) -> HttpResponse:
        """A browser that dropped the first answer goes on with the cookies that were in it."""
        if first and _is_recent(first) and cookies_of(request) == first.cookies_before:
            request.COOKIES |= first.cookies_after
        return self.get_response(request)


class AnswerForms:
    """It comes last, so that a repeat and a preview pass every guard of the session first."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if is_page(request) and _PREVIEW in request.GET:
            sent_id = _take_out_of_address(request, _PREVIEW)
            if request.method == "GET":
                return self._preview(request, sent_id)
        if not (posted := posted_by(request)):
            return self.get_response(request)
        if posted.is_repeat:
            return _answer_again(request, posted)

        def note_change() -> None:
            posted.sending.note_change()
            posted.has_changed = True

        with _before_each_change(note_change):
            response = self.get_response(request)
        if "Location" in response:
            posted.messages = _waiting_messages(request)
        return response

    def _preview(self, request: HttpRequest, sent_id: str) -> HttpResponse:
        def refuse_change() -> None:
            raise _WouldChange

        if not (fields := _fields_of_preview(request, sent_id)):
            return _out_of_date(request)
        vars(request)["previewed_fields"] = fields
        with _before_each_change(refuse_change):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, *view: Any) -> None:
        if posted := posted_by(request):
            posted.reached_view = True
        elif fields := vars(request).get("previewed_fields"):
            # These passed the CSRF check when they were sent.
            request.method, request.POST = "POST", fields

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, _WouldChange):
            return _out_of_date(request)
        if not (isinstance(exception, WantsAddress) and (posted := posted_by(request))):
            return None
        posted.kept["encrypted_fields"] = {
            "address": _address(request),
            "fields": fields_of(request),
        }
        joiner = "&" if request.GET else "?"
        return HttpResponseRedirect(f"{_address(request)}{joiner}{_PREVIEW}={posted.sending.id}")


def _sending_of(request: HttpRequest) -> Sending | None:
    """A script that sends the cookie's own value as its token means each request anew."""
    if request.method != "POST" or not is_page(request):
        return None
    if len(token := request.POST.get(TOKEN_FIELD, "")) != CSRF_TOKEN_LENGTH:
        return None
    return Sending(keyed_digest("secret", [token, request.get_full_path(), fields_of(request)]))


def _note_for_going_back(
    request: HttpRequest, response: HttpResponse, sending: Sending, answer: Answer
) -> None:
    if answer.has_changed and answer.cookies_before == answer.cookies_after:
        going_back.note_last_form(request, response, sending)


def _is_recent(answer: Answer) -> bool:
    return time.time() - answer.given_at < DOUBLE_CLICK_SECONDS


@contextmanager
def _before_each_change(call: Callable[[], None]) -> Iterator[None]:
    def on_event(event: str) -> None:
        if kind_of(event) not in ("reads", "refusals"):
            call()

    token = before_entry.set(on_event)
    try:
        yield
    finally:
        before_entry.reset(token)


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage: Any = messages.get_messages(request)
    waiting = [(each.level, str(each.message)) for each in storage]
    storage.used = False
    return waiting


def _answer_again(request: HttpRequest, posted: Posted) -> HttpResponse:
    if (first := posted.first_answer) is None:
        detail = (
            "You sent this form before, and it took effect, but Waypost was interrupted before it "
            "could answer. Nothing was done a second time. Check the result. If it made a key or "
            "another secret, replace that."
        )
        return refusal_page(request, Refusal("sent_already", detail))
    if cookies_of(request) not in (first.cookies_before, first.cookies_after):
        detail = "This form was sent in an earlier session. Nothing was done a second time."
        return refusal_page(request, Refusal("sent_already", detail))
    if _is_recent(first) and not posted.came_back:
        _resend_cookies(request, first)
        waiting = _waiting_messages(request)
        for level, text in first.messages:
            if (level, text) not in waiting:
                messages.add_message(request, level, text)
    elif first.has_changed:
        # The first message may name a run that has since been erased or restricted.
        messages.info(request, _SENT_ALREADY)
    return HttpResponseRedirect(first.location)


def _resend_cookies(request: HttpRequest, first: Answer) -> None:
    if first.cookies_before != first.cookies_after:
        request.session.modified = True
        get_token(request)


def _take_out_of_address(request: HttpRequest, name: str) -> str:
    """The page's own links and forms then do not repeat it."""
    query = request.GET.copy()
    value = query.pop(name)[-1]
    vars(request)["GET"], request.META["QUERY_STRING"] = query, query.urlencode()
    return str(value)


def _address(request: HttpRequest) -> str:
    query = request.GET.urlencode()
    return escape_leading_slashes(f"{escape_uri_path(request.path)}?{query}".removesuffix("?"))


def _fields_of_preview(request: HttpRequest, sent_id: str) -> QueryDict | None:
    try:
        kept = kept_for(cookies_of(request), UUID(sent_id), "encrypted_fields")
    except ValueError:
        return None
    if not kept or kept["address"] != _address(request):
        return None
    fields = QueryDict(mutable=True)
    for name, values in kept["fields"].items():
        fields.setlist(name, values)
    return fields


def _out_of_date(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        messages.warning(request, "That preview is out of date. Fill in the form again.")
    return HttpResponseRedirect(_address(request))
