"""What every route shares: who calls, what they sent, repeats, and the form of the answer."""

import time
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, get_origin

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from audit.refusals import TooLarge, Unauthenticated
from checkpoints.web.api.answers import Answer, memo_of, recall, respond
from checkpoints.web.api.authentication import CookieAuthentication, KeyAuthentication
from checkpoints.web.api.paging import DEFAULT_LIMIT, PAGING, Page, paged
from checkpoints.web.api.parameters import body_reader, declared_by, query_reader
from checkpoints.web.api.parsing import split_body
from checkpoints.web.api.problems import HttpRefusal, answer_problem
from checkpoints.web.api.schema import describe
from checkpoints.web.keyset import Confirm
from checkpoints.web.services.idempotency import answer_once
from tenants.access import Caller, refuse_if_closed, refuse_if_suspended
from tenants.models import AgentKey, Person
from tenants.rate_counters import count_this_minute


class Endpoint(APIView):
    authentication_classes = [KeyAuthentication, CookieAuthentication]
    # Services decide who may do what.
    permission_classes = []
    renderer_classes = [JSONRenderer]
    http_method_names = ["get", "head", "post", "put", "delete"]

    actor: Caller
    # What the caller asked of a route that answers with a list.
    limit: int | None = None
    cursor = ""

    def setup(self, request: HttpRequest, *args: Any, **path: Any) -> None:
        super().setup(request, *args, **path)
        self.http_request = request

    def paged(
        self, rows: QuerySet[Any], order: str, limit: int | None = None, confirm: Confirm = list
    ) -> Page:
        limit = limit or self.limit or DEFAULT_LIMIT
        return paged(self.request, rows, order, limit, self.cursor, confirm)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return JSONRenderer(), "application/json"

    def perform_authentication(self, request: Request) -> None:
        caller: object = request.user
        if not isinstance(caller, AgentKey | Person):
            raise Unauthenticated("Send “Authorization: Bearer KEY”, or sign in.")
        self.actor = caller
        if isinstance(caller, Person) and not caller.roles:
            refuse_if_closed(caller)
            refuse_if_suspended(caller)

    def check_throttles(self, request: Request) -> None:
        limit = settings.MAX_REQUESTS_PER_MINUTE
        # A thousandth of the limit is near enough, and spares most requests a trip to Redis.
        caller = str(self.actor.id)
        if count_this_minute(caller, share_every=limit // 1000 or 1) > limit:
            refusal = HttpRefusal(
                HTTPStatus.TOO_MANY_REQUESTS,
                "rate_limited",
                f"This is over the limit of {limit:,} requests a minute. Wait for Retry-After.",
                retry_after=60 - int(time.time()) % 60,
            )
            # Logging each one would undo the limit.
            refusal.recorded = count_this_minute(f"limited:{caller}") > 1
            raise refusal

    def handle_exception(self, exc: Exception) -> Any:
        match = self.request.resolver_match
        attempted = f"{self.request.method} /{match.route if match else ''}"
        return answer_problem(exc, getattr(self, "actor", None), attempted)


def route(
    *,
    answers: dict[Any, Any],
    body: str = "",
    only_reads: bool = False,
    optimistic: bool = False,
    prepare: Callable[[dict[str, Any]], None] | None = None,
) -> Callable[[Callable[..., Answer]], Callable[..., HttpResponseBase]]:
    """The handler's annotations declare its parameters, as `parameters.py` describes.

    `body` is the body's name in the schema. A route that answers with a list also takes `limit`
    and `cursor`, for `Endpoint.paged`. A POST that `only_reads` has no answer to remember, and so
    needs no transaction around it. For `optimistic`, see `answer_once`. `prepare` is given the
    handler's arguments before any transaction, for slow work that needs no lock.
    """
    paging = PAGING if get_origin(answers.get(200)) is list else ()

    def decorate(handler: Callable[..., Answer]) -> Callable[..., HttpResponseBase]:
        declared = declared_by(handler)
        in_query, in_body = (declared, ()) if handler.__name__ == "get" else ((), declared)
        assert bool(body) == bool(in_body), f"{handler.__qualname__} must name its body, if any"
        filters, fields = query_reader(in_query + paging), body_reader(body, in_body)

        @describe(handler, fields, filters, answers)
        @wraps(handler)
        def view(endpoint: Endpoint, request: Request, **path: Any) -> HttpResponseBase:
            actor = endpoint.actor
            arguments = path | filters.read_query(request.query_params)
            if paging:
                endpoint.limit = arguments.pop("limit", None)
                endpoint.cursor = arguments.pop("cursor", "")
            if request.method in ("GET", "HEAD"):
                return respond(handler(endpoint, **arguments), actor)
            sent = _body_of(request)
            arguments |= fields.read_body(split_body(sent))
            if prepare:
                prepare(arguments)
            key = request.META.get("HTTP_IDEMPOTENCY_KEY")
            if key is None or only_reads or request.method != "POST":
                return respond(handler(endpoint, **arguments), actor)

            def perform() -> tuple[Answer, dict[str, Any] | None]:
                answer = handler(endpoint, **arguments)
                return answer, memo_of(answer)

            answer = answer_once(
                actor=actor,
                path=request.path.rstrip("/").lower(),
                key=key,
                body=sent,
                perform=perform,
                recall=lambda memo: recall(memo, actor),
                optimistic=optimistic,
            )
            return respond(answer, actor)

        return view

    return decorate


def _body_of(request: Request) -> bytes:
    """Read as JSON whatever type it claims, since `curl -d` claims to send a form."""
    meta = request.META
    length = meta.get("CONTENT_LENGTH", "")
    if length.isdecimal() and int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise TooLarge("The state, or whatever else is in this body,", settings.MAX_STATE_BYTES)
    is_compressed = meta.get("HTTP_CONTENT_ENCODING", "identity").lower() != "identity"
    if is_compressed or (int(length or 0) and request.content_type.startswith("multipart/")):
        detail = "Send plain JSON: not compressed, and not as a multipart form."
        raise HttpRefusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", detail)
    return request.body
