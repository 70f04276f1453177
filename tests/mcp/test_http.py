import httpx
import psutil
import pytest
from mcp import Client, MCPError
from mcp.client.oauth import BearerAuth

from tests.event_loops import on_its_own_loop
from tests.mcp.conftest import TOKEN
from waypost_client.mcp.cli import main

HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


def knock(url, headers):
    return httpx.post(url, json=HELLO, headers=headers, trust_env=False, timeout=60).status_code


def test_it_listens_on_loopback_alone(http_url):
    [process] = [each for each in psutil.Process().children() if "--http" in each.cmdline()]

    listening = [each for each in process.net_connections() if each.status == "LISTEN"]

    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]


@pytest.mark.parametrize("token", ["", " " * 40, "secret"])
def test_it_does_not_start_without_a_token(monkeypatch, token):
    # With no URL, it would not get as far as binding even if the guard were gone.
    monkeypatch.delenv("WAYPOST_URL", raising=False)
    monkeypatch.setenv("WAYPOST_MCP_TOKEN", token)

    with pytest.raises(SystemExit, match="Set WAYPOST_MCP_TOKEN to a secret of at least 32"):
        main(["--http"])


def test_only_the_tokens_bearer_gets_through(http_url):
    bearer = {"Authorization": f"Bearer {TOKEN}"}

    assert knock(http_url, {}) == 401
    for sent in (b"", b"Bearer", b"Bearer \xe9", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
        assert knock(http_url, {"Authorization": sent}) == 401
    assert knock(http_url, bearer | {"Origin": "https://page.example"}) == 403
    assert knock(http_url, bearer | {"Host": "mcp.example"}) == 200


@on_its_own_loop
async def test_a_client_without_a_session_is_refused(http_url):
    async with Client(http_url, mode="2026-07-28", auth=BearerAuth(TOKEN)) as client:
        with pytest.raises(MCPError, match="has sessions"):
            await client.call_tool("checkpoint_save", {"user_id": 1, "state": 1})
