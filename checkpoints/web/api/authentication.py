from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from audit.refusals import Forbidden, Unauthenticated
from checkpoints.visibility import replay_keys
from tenants.models import AgentKey


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AgentKey, None] | None:
        words = request.META.get("HTTP_AUTHORIZATION", "").split()
        if not words:
            return None
        if len(words) != 2 or words[0].lower() != "bearer":
            raise Unauthenticated("Send the agent's key as “Authorization: Bearer KEY”.")
        return replay_keys.authenticate(words[1]), None


class CookieAuthentication(SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        # Django's own request, so that looking for a form field does not parse the body.
        http_request = (request.parser_context or {})["view"].http_request
        try:
            super().enforce_csrf(http_request)
        except PermissionDenied:
            detail = "Send the csrftoken cookie's value in the X-CSRFToken header."
            refusal = Forbidden("csrf_failed", detail)
            refusal.record(http_request.user, attempted="API call")
            raise refusal from None


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "agentKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class CookieScheme(OpenApiAuthenticationExtension):
    target_class = CookieAuthentication
    name = "signIn"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "sessionid"}
