"""Take a call with a key straight to its route, past the middleware for sign-ins and pages."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from checkpoints.web.api.endpoint import Endpoint

Handler = Callable[[HttpRequest], HttpResponse]


def for_keys(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/api/") and request.META.get("HTTP_AUTHORIZATION"):
            match = resolve(request.path_info)
            if issubclass(getattr(match.func, "cls", object), Endpoint):
                request.resolver_match = match
                response: HttpResponse = match.func(request, *match.args, **match.kwargs)
                return response
        return get_response(request)

    return answer
