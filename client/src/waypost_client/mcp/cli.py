"""The `waypost-mcp` command."""

import argparse
import asyncio
import os
import sys
from contextlib import suppress

from waypost_client import AsyncWaypost, Unauthenticated, Unavailable

try:
    import uvicorn
    from mcp.server.stdio import stdio_server

    from waypost_client.mcp import http
    from waypost_client.mcp.server import make_server
except ModuleNotFoundError as missing:
    sys.exit(f"waypost-mcp needs {missing.name}. Install the client with its extra: [mcp]")

# A host gives up on a tool that is silent for long, and the model is told to call again.
RETRIES = 3


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="waypost-mcp",
        description="Offer Waypost's tools to an MCP client, as the agent whose key is in "
        "WAYPOST_KEY, on the server at WAYPOST_URL.",
    )
    parser.add_argument(
        "--http", action="store_true", help=f"serve /mcp to bearers of {http.TOKEN_VARIABLE}"
    )
    parser.add_argument("--host", help="127.0.0.1")
    parser.add_argument("--port", type=int, help="8765")
    options = parser.parse_args(arguments)
    if not options.http and (options.host, options.port) != (None, None):
        parser.error("--host and --port need --http.")
    host = "127.0.0.1" if options.host is None else options.host.strip().lower()
    port = 8765 if options.port is None else options.port
    if not 0 <= port <= 65535:
        parser.error("--port must be from 0 to 65535.")
    token = os.environ.get(http.TOKEN_VARIABLE, "").strip()
    try:
        if options.http:
            http.check_token(token)
        waypost = AsyncWaypost(retries=RETRIES)
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(waypost, (host, port) if options.http else None, token))
    except (ValueError, Unauthenticated) as error:
        sys.exit(f"waypost-mcp: {error}")


async def _serve(waypost: AsyncWaypost, address: tuple[str, int] | None, token: str) -> None:
    async with waypost:
        try:
            await waypost.identity()
        except Unavailable as outage:
            print(f"waypost-mcp: {outage} Starting all the same.", file=sys.stderr)
        server = make_server(waypost)
        if address:
            host, port = address
            app = http.make_app(server, host, token)
            config = uvicorn.Config(
                app, host, port, ws="none", access_log=False, timeout_graceful_shutdown=5
            )
            await uvicorn.Server(config).serve()
        else:
            async with stdio_server() as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
