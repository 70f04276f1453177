"""Give each request an id, a line in the output and a place in the metrics."""

import logging
import time
from http import HTTPMethod
from uuid import uuid4

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from tenants.request_ids import request_id
from waypost.http.health import Handler, probe_path
from waypost.monitoring.metrics import count_request

logger = logging.getLogger(__name__)


def observed(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponse:
        if probe_path(request):
            return get_response(request)
        started, outer = time.perf_counter(), request_id.set(uuid4().hex)
        try:
            response = get_response(request)
            response["X-Request-ID"] = request_id.get()
            _note(request, response.status_code, time.perf_counter() - started)
            return response
        finally:
            request_id.reset(outer)

    return answer


def _note(request: HttpRequest, status: int, seconds: float) -> None:
    method = request.method if request.method in HTTPMethod.__members__ else "other"
    route = _route_of(request)
    count_request(str(method), status, route, seconds)
    fields = {
        "method": method,
        "route": route,
        "status": status,
        "duration_ms": round(seconds * 1000, 1),
        "client": request.META.get("REMOTE_ADDR"),
    }
    logger.info("request", extra={"fields": fields})


def _route_of(request: HttpRequest) -> str:
    """The pattern and never the path, which may hold a token or a customer's reference."""
    match = request.resolver_match
    if match is None or match.route.startswith("^"):
        return "static" if request.path_info.startswith(str(settings.STATIC_URL)) else "other"
    return "/" + (match.route.rstrip("/") if match.route.startswith("api/") else match.route)
