"""Turn whatever went wrong into an RFC 9457 problem document."""

import logging
from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

from django.core.exceptions import SuspiciousOperation
from django.http import HttpResponse, UnreadablePostError
from rest_framework.exceptions import MethodNotAllowed

from audit.actors import NOBODY, Actor
from audit.database import OUTAGES
from audit.keys.encryption import Damaged
from audit.outages import cause_of_outage
from audit.refusals import Invalid, Refusal
from checkpoints.content.parsing.values import dump
from tenants import anonymous_refusals
from tenants.request_ids import request_id

logger = logging.getLogger(__name__)


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    request_id: str
    errors: NotRequired[dict[str, list[str]]]


class HttpRefusal(Refusal):
    """A refusal of the request's form, before any service has seen it."""

    def __init__(self, status: HTTPStatus, code: str, detail: str, **extra: Any) -> None:
        super().__init__(code, detail, **extra)
        self.status = status.value


def answer_problem(error: Exception, actor: Actor | None, attempted: str) -> HttpResponse:
    if isinstance(error, MethodNotAllowed):
        detail = "This route does not take that method. The Allow header lists those it does."
        error = HttpRefusal(HTTPStatus.METHOD_NOT_ALLOWED, "method_not_allowed", detail)
    elif isinstance(error, SuspiciousOperation | UnreadablePostError):
        error = Invalid.field("request", "It could not be read whole, or has too many parts.")
    if isinstance(error, Refusal):
        try:
            if actor or anonymous_refusals.may_be_logged(error):
                error.record(actor or NOBODY, attempted=attempted)
            return problem(error.status, error.code, error.detail, **error.extra)
        except OUTAGES as outage:
            error = outage
    return answer_failure(error, attempted)


def answer_failure(error: BaseException | None, attempted: str) -> HttpResponse:
    if cause := cause_of_outage(error):
        logger.warning("%s: %s", cause, error)
        return problem(503, "unavailable", f"{cause}. Try again shortly.")
    logger.error("%s failed", attempted, exc_info=error)
    if isinstance(error, Damaged):
        detail = "Stored content failed its integrity check. Ask an operator to run verify_log."
        return problem(500, "integrity_error", detail)
    return problem(500, "server_error", "Something went wrong in Waypost. Tell its operator.")


def problem(status: int, code: str, detail: str, **extra: Any) -> HttpResponse:
    document = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=detail,
        request_id=request_id.get(),
    )
    response = HttpResponse(
        dump({**document, **extra}), status=status, content_type="application/problem+json"
    )
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response["Retry-After"] = extra.get("retry_after", 2)
    return response
