"""Django's 400 and 500 handlers: a problem document for the API, and otherwise an error page."""

import logging
import sys

from django.contrib.sessions.exceptions import SessionInterrupted
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from redis import RedisError

from audit.outages import cause_of_outage
from checkpoints.web.api.problems import answer_failure, problem
from tenants.pages import errors as pages
from tenants.pages.middleware import is_page
from waypost.http.health import not_ready, probe_path

logger = logging.getLogger(__name__)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, SessionInterrupted):
        # Django takes any failure to save a session for a sign-out in another tab.
        failure = exception.__context__ and exception.__context__.__context__
        if cause_of_outage(failure):
            return _failed(request, failure)
    logger.warning("A request was refused: %s", exception)
    if is_page(request):
        return pages.bad_request(request, exception)
    if isinstance(exception, DisallowedHost):
        field, said = "Host", "Waypost does not answer to this name. Use that of WAYPOST_URL."
    else:
        field, said = "request", "It is malformed or too large."
    return problem(400, "invalid", f"{field}: {said}", errors={field: [said]})


def server_error(request: HttpRequest) -> HttpResponse:
    return _failed(request, sys.exception())


def _failed(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    if not is_page(request):
        return answer_failure(error, "A request")
    if cause := cause_of_outage(error):
        logger.warning("%s: %s", cause, error)
        return not_ready(cause) if probe_path(request) else pages.unavailable(cause)
    logger.error("A page failed", exc_info=error)
    if isinstance(error, RedisError):
        return pages.unavailable("Redis is down")
    return pages.server_error(request)
