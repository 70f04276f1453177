"""The Streamable HTTP transport. It requires a token, since callers act with the agent's key."""

import secrets
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN_VARIABLE = "WAYPOST_MCP_TOKEN"  # noqa: S105 - its name
SHORTEST_TOKEN = 32
# Waypost's default limit for a state, and room for the rest of a call.
LARGEST_BODY = 20 * 2**20


def check_token(token: str) -> None:
    if len(token) < SHORTEST_TOKEN:
        raise ValueError(
            f"Whoever can call the port acts as the agent. Set {TOKEN_VARIABLE} to a secret of at "
            f"least {SHORTEST_TOKEN} characters, which clients must send as a bearer token."
        )


def make_app(server: Server[Any], host: str, token: str) -> ASGIApp:
    check_token(token)
    server.middleware.append(_require_session)
    names = {"127.0.0.1", "localhost", "[::1]", f"[{host}]" if ":" in host else host}
    app = server.streamable_http_app(
        json_response=True,
        max_request_body_size=LARGEST_BODY,
        # A proxy may give the server any name. The token is what keeps a web page out.
        transport_security=TransportSecuritySettings(
            validate_host=False, allowed_origins=[f"http://{name}:*" for name in names]
        ),
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _has_token(Headers(scope=scope), token):
            await app(scope, receive, send)
            return
        advice = f"Send the value of the server's {TOKEN_VARIABLE} as a bearer token."
        await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guarded


def _has_token(headers: Headers, token: str) -> bool:
    scheme, _, sent = headers.get("authorization", "").partition(" ")
    is_equal = secrets.compare_digest(sent.strip().encode("latin-1"), token.encode())
    return scheme.lower() == "bearer" and is_equal


async def _require_session(
    ctx: ServerRequestContext[Any, Any], call_next: CallNext
) -> HandlerResult:
    """Later protocol versions have no sessions, so a model would have to send every lease itself.

    This answer makes a client fall back on a version that has them.
    """
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
        raise MCPError(
            types.UNSUPPORTED_PROTOCOL_VERSION,
            "Over HTTP, waypost-mcp needs a protocol version that has sessions.",
            {"supported": list(HANDSHAKE_PROTOCOL_VERSIONS), "requested": ctx.protocol_version},
        )
    return await call_next(ctx)
