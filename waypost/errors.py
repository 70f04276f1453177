"""What Django itself refuses or trips over: a problem document for the API, and else a page."""

import logging
import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from redis import RedisError

from audit.database import OUTAGES
from checkpoints.api.problems import answer_failure, problem
from tenants.pages import errors as pages
from tenants.pages.middleware import is_page

logger = logging.getLogger(__name__)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    logger.warning("A request was refused: %s", exception)
    if is_page(request):
        return pages.bad_request(request, exception)
    if isinstance(exception, DisallowedHost):
        field, said = "Host", "Waypost does not answer to this name. Use that of WAYPOST_URL."
    else:
        field, said = "request", "It is malformed or too large."
    return problem(400, "invalid", f"{field}: {said}", errors={field: [said]})


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if not is_page(request):
        return answer_failure(error, "A request")
    logger.error("A page failed", exc_info=error)
    if isinstance(error, OUTAGES):
        return pages.unavailable("The database is down")
    if isinstance(error, RedisError):
        return pages.unavailable("Redis is down")
    return pages.server_error(request)
