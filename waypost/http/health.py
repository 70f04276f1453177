"""`/healthz`, `/readyz` and `/metrics`.

This is middleware and not a view, because a load balancer has no sign-in and calls a node
by an address that `ALLOWED_HOSTS` does not know.
"""

from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers

from audit.data_folder import data_folder_error
from audit.installation import CannotServe, Installation
from waypost.monitoring.metrics import metrics

Handler = Callable[[HttpRequest], HttpResponse]


def probe_path(request: HttpRequest) -> str:
    """Empty if the request is not a probe or a scrape."""
    path = request.path_info.removesuffix("/")
    return path if path in _PROBES else ""


def not_ready(cause: str) -> HttpResponse:
    answer = {"status": "unavailable", "detail": f"{cause}."}
    return JsonResponse(answer, status=503, headers={"Retry-After": "1"})


def probes(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponse:
        probe = _PROBES.get(probe_path(request))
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
    if trouble := data_folder_error():
        return not_ready(trouble)
    try:
        Installation.current().require_keys()
    except CannotServe as error:
        return not_ready(str(error).capitalize())
    except Error:
        return not_ready("The database does not answer")
    return _alive(request)


_PROBES = {"/healthz": _alive, "/readyz": _ready, "/metrics": metrics}
