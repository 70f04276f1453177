"""`/healthz`, `/readyz` and `/metrics`.

This is the outermost middleware and not a view, because a load balancer has no sign-in and calls
a node by an address that `ALLOWED_HOSTS` does not know.
"""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers

from audit.installation import CannotServe, Installation
from waypost.monitoring.metrics import metrics

Handler = Callable[[HttpRequest], HttpResponse]


def probes(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponse:
        probe = _PROBES.get(request.path_info.removesuffix("/"))
        if probe is None:
            return get_response(request)
        response = probe(request)
        add_never_cache_headers(response)
        return response

    return answer


def _alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def _ready(request: HttpRequest) -> HttpResponse:
    """The broker is left out: without it jobs wait, and taking every node away would not help."""
    try:
        Installation.current().require_keys()
    except Error as error:
        detail = "The database does not answer."
        if isinstance(error, CannotServe):
            detail = f"{str(error).capitalize()}."
        answer = {"status": "unavailable", "detail": detail}
        return JsonResponse(answer, status=503, headers={"Retry-After": "1"})
    return _alive(request)


_PROBES = {"/healthz": _alive, "/readyz": _ready, "/metrics": metrics}
