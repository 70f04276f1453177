"""Take a call with a key straight to its route, past the middleware for sign-ins and pages."""

from collections.abc import Callable

from csp.constants import HEADER
from csp.utils import build_policy
from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from checkpoints.web.api.endpoint import Endpoint

Handler = Callable[[HttpRequest], HttpResponse]


def for_keys(get_response: Handler) -> Handler:
    # The middleware that sets these for pages takes a twentieth of a save's time to do so.
    protective = {HEADER: build_policy(), "X-Frame-Options": "DENY"}

    def answer(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/api/") and request.META.get("HTTP_AUTHORIZATION"):
            match = resolve(request.path_info)
            if issubclass(getattr(match.func, "cls", object), Endpoint):
                request.get_host()  # It refuses a name that is not in ALLOWED_HOSTS.
                request.resolver_match = match
                response: HttpResponse = match.func(request, *match.args, **match.kwargs)
                for name, value in protective.items():
                    response[name] = value
                if not response.streaming:
                    response["Content-Length"] = len(response.content)
                return response
        return get_response(request)

    return answer
