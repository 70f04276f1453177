"""`waypost-mcp` as a process, and the official client, against a real server."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import asynccontextmanager, contextmanager

import httpx
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth

from tests.cast import Fields
from tests.client.officers import Officers
from tests.processes import free_port, wait_until

PROGRAM = [sys.executable, "-m", "waypost_client.mcp"]
TOKEN = "t" * 32
PEOPLE = {"mcp-reviewer-1": ["reviewer"], "mcp-reviewer-2": ["reviewer"]}
_MAKE_SAVER = """
from audit.actors import COMMAND_LINE as actor
from tenants.models import Tenant, Tool
from tenants.services.agents import create_agent, create_key

agent = create_agent(Tenant.objects.get(slug="mcp"), "saver", actor=actor, tools=[Tool.SAVE])
print(create_key(agent, actor=actor, user_id="u-17"))
"""


class Model:
    """One session. `model.checkpoint_save(...)` calls that tool for the test's run."""

    def __init__(self, client, **always):
        self.client, self._always = client, always

    async def call(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        answer = json.loads(result.content[0].text, object_hook=Fields)
        assert result.is_error == (answer.status == "refused")
        return answer

    def __getattr__(self, tool):
        return lambda **arguments: self.call(tool, **self._always | arguments)

    def claim(self, eur=120):
        return self.claim_action(key="refund-1", name="refund", params={"eur": eur})


@contextmanager
def serving(environment):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"

    def answers():
        assert process.poll() is None
        try:
            return httpx.get(url, trust_env=False)
        except httpx.TransportError:
            return None

    command = [*PROGRAM, "--http", f"--port={port}"]
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            wait_until(answers, "waypost-mcp to listen")
            yield url
        finally:
            process.kill()


@pytest.fixture(scope="session")
def environment(shared_server):
    key = shared_server.populate("mcp", people=PEOPLE, agents=["assistant"])["assistant"]
    return {"WAYPOST_URL": shared_server.url, "WAYPOST_KEY": key}


@pytest.fixture(scope="session")
def saver_key(shared_server, environment):
    """Of an agent that can only save, and pinned to u-17."""
    return shared_server.python(_MAKE_SAVER).strip()


@pytest.fixture(scope="session")
def officers(shared_server, environment):
    return Officers(shared_server, *PEOPLE)


@pytest.fixture(scope="package")
def http_url(environment):
    with serving(environment | {"WAYPOST_MCP_TOKEN": TOKEN}) as url:
        yield url


@pytest.fixture
def stdio(environment):
    return StdioServerParameters(command=PROGRAM[0], args=PROGRAM[1:], env=environment)


@pytest.fixture
def user():
    return f"u-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def session(http_url, user):
    """Sessions share one `waypost-mcp`, unless given another."""

    @asynccontextmanager
    async def session(server=http_url):
        options = {"auth": BearerAuth(TOKEN)} if server == http_url else {}
        async with Client(server, **options) as client:
            yield Model(client, user_id=user, run="case")

    return session
