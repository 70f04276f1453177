"""Decide when a request may begin, so that a caller with large or slow ones waits for itself.

A request waits here on a thread of its own, with no desk and no database connection, and before
its body is read. A small one that has arrived whole waits only for a desk.
"""

import gc
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.http import HttpRequest, HttpResponse
from django.http.cookie import parse_cookie

from audit.large_requests import LARGE_BYTES, on_large
from audit.outages import Busy, Overloaded
from checkpoints.web.api.problems import problem
from tenants.pages.middleware import is_page
from tenants.services.agents import agent_id_of_key
from waypost.http.bodies import Body
from waypost.http.desks import Desks
from waypost.http.health import Handler
from waypost.http.lines import Lines

Environ = dict[str, Any]
Application = Callable[[Environ, Any], Any]

MEDIUM_BYTES = 256 * 1024
# Half of the client's timeout. A request that has waited for so long is told to come again.
LONGEST_WAIT_SECONDS = 15

_REFUSAL = "waypost.refusal"
_EVERYONE = "everyone"
_NO_KEY = "no key"


class _BeginAgain(BaseException):
    """It rolls the request back, past every handler that would turn an error into an answer."""


class Admission:
    """A WSGI application around Django's."""

    def __init__(self, django: Application) -> None:
        self.django = django
        self.desks = Desks()
        # One caller can take up half of the process's threads, and no more.
        self.receiving = Lines(at_once=64, longest=64)
        self.medium = Lines(at_once=4, longest=32)
        self.large = Lines(at_once=1, longest=32)
        # These two bound the memory of all callers together. A slow sender holds only the first.
        self.large_bodies = Lines(at_once=6, longest=64)
        self.large_work = Lines(at_once=2, longest=64)

    def __call__(self, environ: Environ, start_response: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"].removesuffix("/") == "/healthz":
            return _whole(self.django(environ, start_response))
        try:
            with ExitStack() as turns:
                return _Request(self, environ, turns).answer(start_response)
        except Overloaded as refusal:
            return _whole(self.django(environ | {_REFUSAL: type(refusal)}, start_response))


class _Request:
    def __init__(self, admission: Admission, environ: Environ, turns: ExitStack) -> None:
        self._admission, self._environ, self._turns = admission, environ, turns
        self._body = Body(environ)
        self._credential = environ.get("HTTP_AUTHORIZATION") or _session_or_address(environ)
        self._deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        self._caller: Hashable = None
        self._has_large_turn = False

    def answer(self, start_response: Any) -> Iterable[bytes]:
        if self._body.most_bytes:
            self._receive()
        with suppress(_BeginAgain):
            return self._at_a_desk(start_response)
        self._enter(self._admission.large, self._caller)
        self._begin_large_work()
        return self._at_a_desk(start_response)

    def _receive(self) -> None:
        admission, body = self._admission, self._body
        admission.receiving.enter(self._credential)
        try:
            if not body.may_exceed(MEDIUM_BYTES):
                body.receive()
                return
        finally:
            admission.receiving.leave(self._credential)
        with ExitStack() as medium_turn:
            admission.medium.enter(self._credential, self._seconds_left())
            medium_turn.callback(admission.medium.leave, self._credential)
            if not body.may_exceed(LARGE_BYTES):
                self._turns.push(medium_turn.pop_all())
                body.receive()
                return
        admission.desks.take()
        try:
            close_old_connections()
            # Anyone can make up a key or a cookie, so those without a real key share one line.
            self._caller = self._agent() or _NO_KEY
        finally:
            admission.desks.leave()
        self._enter(admission.large, self._caller)
        self._enter(admission.large_bodies, _EVERYONE)
        body.receive()
        # However long the body took, it is not to be sent again for want of a moment.
        self._deadline = max(self._deadline, time.monotonic() + LONGEST_WAIT_SECONDS / 2)
        self._begin_large_work()

    def _at_a_desk(self, start_response: Any) -> Iterable[bytes]:
        desks = self._admission.desks
        desks.take()
        hook, is_download = on_large.set(self._turn_out_large), False
        try:
            response = self._admission.django(self._body.put_into(self._environ), start_response)
            if not response.streaming:
                return _whole(response)
            is_download = not self._environ["PATH_INFO"].startswith(str(settings.STATIC_URL))
            return _Download(response, desks.leave_with_connection()) if is_download else response
        finally:
            on_large.reset(hook)
            if not is_download:
                desks.leave()

    def _turn_out_large(self, before_any_commit: bool) -> None:
        """The request may hold locks by now, so it must not wait where it is."""
        if self._has_large_turn:
            return
        admission = self._admission
        self._caller = self._caller or self._agent() or self._credential
        try:
            with ExitStack() as both:
                admission.large.enter(self._caller)
                both.callback(admission.large.leave, self._caller)
                admission.large_work.enter(_EVERYONE)
                both.callback(admission.large_work.leave, _EVERYONE)
                self._turns.push(both.pop_all())
        except Busy:
            if before_any_commit or self._environ["REQUEST_METHOD"] in ("GET", "HEAD"):
                raise _BeginAgain from None
        else:
            self._note_large_turn()

    def _begin_large_work(self) -> None:
        self._enter(self._admission.large_work, _EVERYONE)
        self._note_large_turn()

    def _note_large_turn(self) -> None:
        self._has_large_turn = True
        # Large states sit in reference cycles, and the collector goes by counts, not by bytes.
        self._turns.callback(gc.collect)

    def _enter(self, lines: Lines, caller: Hashable) -> None:
        lines.enter(caller, self._seconds_left())
        self._turns.callback(lines.leave, caller)

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _agent(self) -> Hashable:
        """An agent may have many keys. The request itself reports a database that is down."""
        words = self._environ.get("HTTP_AUTHORIZATION", "").split()
        with suppress(Error):
            return agent_id_of_key(words[-1]) if words else None
        return None


def _session_or_address(environ: Environ) -> str:
    cookies = parse_cookie(environ.get("HTTP_COOKIE", ""))
    return cookies.get(settings.SESSION_COOKIE_NAME) or str(environ.get("REMOTE_ADDR"))


def _whole(response: HttpResponse) -> list[bytes]:
    """granian sends a list at once, and anything else piece by piece through a queue."""
    with closing(response):
        return [response.content]


class _Download:
    """An answer that reads the database while it is sent, for as long as its reader takes."""

    def __init__(self, response: Any, database: BaseDatabaseWrapper) -> None:
        self._response, self._database = response, database

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._response)

    def close(self) -> None:
        with closing(self._database):
            self._response.close()


def refusals(get_response: Handler) -> Handler:
    """Middleware that answers a request which was not admitted, so that it is counted too."""

    def answer(request: HttpRequest) -> HttpResponse:
        if (refusal := request.META.get(_REFUSAL)) is None:
            return get_response(request)
        if refusal is not Busy or is_page(request):
            raise refusal
        detail = "Earlier large or slow requests are still under way. Nothing was done: try again."
        return problem(429, "busy", detail, retry_after=1)

    return answer
