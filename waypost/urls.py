from django.urls import include, path, register_converter
from django.urls.converters import UUIDConverter

from waypost.monitoring.page import status


class AnyCaseId(UUIDConverter):
    """`<id:name>` in a route. Some tools write UUIDs in capitals."""

    regex = UUIDConverter.regex.replace("a-f", "a-fA-F")


register_converter(AnyCaseId, "id")

urlpatterns = [
    path("", include("checkpoints.urls")),
    path("", include("records.api.urls")),
    path("", include("records.pages.urls")),
    path("", include("tenants.pages.urls")),
    path("operator/status/", status, name="status"),
    path("", include("checkpoints.web.api.routing")),
]

handler400 = "waypost.http.errors.bad_request"
handler403 = "tenants.pages.errors.forbidden"
handler404 = "tenants.pages.errors.not_found"
handler429 = "tenants.pages.errors.too_many_requests"
handler500 = "waypost.http.errors.server_error"
