"""Streamable HTTP. Whoever gets through acts with the agent's key, so the door fails closed."""

import ipaddress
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
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def check_exposure(host: str, token: str) -> None:
    if not token and not _is_loopback(host):
        raise ValueError(
            f"Anyone who can reach {host or 'this machine'} could act as the agent. "
            f"Set {TOKEN_VARIABLE} to a secret that clients must send, or bind to 127.0.0.1."
        )
    if token and len(token) < SHORTEST_TOKEN:
        raise ValueError(f"{TOKEN_VARIABLE} needs at least {SHORTEST_TOKEN} characters.")


def make_app(server: Server[Any], host: str, token: str) -> ASGIApp:
    check_exposure(host, token)
    server.middleware.append(_require_session)
    names = {"127.0.0.1", "localhost", "[::1]", f"[{host}]" if ":" in host else host}
    app = server.streamable_http_app(
        json_response=True,
        max_request_body_size=LARGEST_BODY,
        # Without a token, only these names keep a web page from calling a local port.
        transport_security=TransportSecuritySettings(
            validate_host=not token,
            allowed_hosts=[f"{name}{port}" for name in names for port in ("", ":*")],
            allowed_origins=[f"http://{name}:*" for name in names],
        ),
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_admitted(Headers(scope=scope), token):
            await app(scope, receive, send)
            return
        advice = f"Send the value of the server's {TOKEN_VARIABLE} as a bearer token."
        await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guarded


def _is_admitted(headers: Headers, token: str) -> bool:
    if not token:
        # A proxy opens a loopback port to everyone who can reach the proxy.
        return not any(name in headers for name in _PROXY_HEADERS)
    scheme, _, sent = headers.get("authorization", "").partition(" ")
    is_equal = secrets.compare_digest(sent.strip().encode("latin-1"), token.encode())
    return scheme.lower() == "bearer" and is_equal


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _require_session(
    ctx: ServerRequestContext[Any, Any], call_next: CallNext
) -> HandlerResult:
    """Later protocol versions have no sessions, so a stale client would look like its successor.

    This answer makes a client fall back on a version that has them.
    """
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
        raise MCPError(
            types.UNSUPPORTED_PROTOCOL_VERSION,
            "Over HTTP, waypost-mcp needs a protocol version that has sessions.",
            {"supported": list(HANDSHAKE_PROTOCOL_VERSIONS), "requested": ctx.protocol_version},
        )
    return await call_next(ctx)
