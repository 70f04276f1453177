"""How any app's routes get their addresses, and the routes that describe the API itself."""

from collections.abc import Mapping
from typing import Any, NoReturn

from django.urls import URLPattern, path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.views import APIView

from audit.refusals import NotFound
from checkpoints.web.api.endpoint import Endpoint


def api_paths(routes: Mapping[str, type[APIView]]) -> list[URLPattern]:
    """With and without a trailing slash, since a redirect would lose a POST's body."""
    views = {route: endpoint.as_view() for route, endpoint in routes.items()}
    return [path(f"api/v1/{route}{end}", views[route]) for end in ("", "/") for route in views]


class Schema(SpectacularAPIView):
    renderer_classes = [OpenApiJsonRenderer, OpenApiYamlRenderer2]


class Docs(SpectacularSwaggerSplitView):
    url = "/api/v1/schema"
    template_name = "api_docs.html"


class NoSuchRoute(Endpoint):
    schema = None

    def check_throttles(self, request: Any) -> NoReturn:
        """Apply the rate limit before answering 404, since each of these refusals is logged."""
        super().check_throttles(request)
        raise NotFound("route or id")


# These come after every app's own.
urlpatterns = [
    *api_paths({"schema": Schema, "docs": Docs}),
    re_path(r"^api/", NoSuchRoute.as_view()),
]
