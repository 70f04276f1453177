"""One real server for these tests. Each test works for a `user` of its own."""

import asyncio
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from tests.client.line import Line
from tests.client.officers import Officers
from tests.policy.rules import NO_PAYOUT_IF_BLOCKED
from tests.processes import ROOT, Server
from waypost_client import Waypost
from waypost_client.runtime import BlockingRuntime

PEOPLE = {"reviewer-1": ["reviewer"], "reviewer-2": ["reviewer"], "admin-1": ["admin"]}


class Bank:
    """The other system. It raises its `faults`, one for each call, before it pays."""

    def __init__(self):
        self.paid, self.keys, self.faults = [], [], []

    def pay(self, params, idempotency_key):
        self.keys.append(idempotency_key)
        if self.faults:
            raise self.faults.pop(0)
        self.paid.append(params)
        return {"receipt": len(self.paid)}


@pytest.fixture(scope="package")
def client_server(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("client-server"))) as server:
        server.environment["WAYPOST_QUIET_AFTER_SECONDS"] = "1"
        yield server.start()


@pytest.fixture(scope="package")
def keys(client_server):
    agents = ["tester", "fraud-triage", "suspect"]
    return client_server.populate("bank", people=PEOPLE, agents=agents)


@pytest.fixture(scope="package")
def officers(client_server, keys):
    """They have set the example's policy, and freed every action whose name starts "free".

    One rule denies: `NO_PAYOUT_IF_BLOCKED`.
    """
    policy = json.loads((ROOT / "examples/card_fraud_policy.json").read_bytes())
    policy["rules"].append({"name": "Free", "action": "free*", "approvals": 0})
    policy["rules"].append(NO_PAYOUT_IF_BLOCKED)
    officers = Officers(client_server, "reviewer-1", "reviewer-2")
    officers.set_policy(client_server.sign_in("admin-1"), "bank", policy)
    return officers


@pytest.fixture
def url(client_server):
    return client_server.url


@pytest.fixture
def key(keys, officers):
    return keys["tester"]


@pytest.fixture
def user():
    return f"u-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def line():
    return Line()


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that blocking clients ask for, which are noted instead of taken."""
    noted = []

    async def note(runtime, seconds):
        noted.append(seconds)

    monkeypatch.setattr(BlockingRuntime, "sleep", note)
    return noted


@pytest.fixture
def waypost(url, key, line, pauses):
    with Waypost(url, key, transport=line) as client:
        yield client


@pytest.fixture
def drive(waypost, user):
    return lambda agent, **options: waypost.drive(agent, user_id=user, run="case", **options)


@pytest.fixture
def work(waypost, user):
    return lambda agent, **options: waypost.work(agent, once=True, user_id=user, **options)


@pytest.fixture
def apart():
    """Call a function in a thread, since Playwright keeps an event loop running in the main one."""
    with (
        closing(asyncio.new_event_loop()) as loop,
        ThreadPoolExecutor(1, initializer=asyncio.set_event_loop, initargs=[loop]) as pool,
    ):
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()


@pytest.fixture
def gate_for(waypost, user, apart):
    """A blocking gate on the test's run, with a new agent for each call, as in a new process."""

    def gate_for(kit, make_agent=None, **settings):
        def call(method, *args, **kwargs):
            gate = kit.module.Gate(waypost, (make_agent or kit.agent)(), **settings)
            return apart(getattr(gate, method), *args, user_id=user, **kwargs)

        return SimpleNamespace(
            run=partial(call, "run", run="case"),
            send=partial(call, "send", run="case"),
            work=partial(call, "work", once=True),
        )

    return gate_for
