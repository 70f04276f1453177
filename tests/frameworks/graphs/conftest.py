"""LangGraph against a real server. Each test's threads belong to a `user` of its own."""

import uuid

import pytest
from langchain_core.tools import tool

from tests.client.officers import Officers
from tests.policy.rules import NO_PAYOUT_IF_BLOCKED
from waypost_client import Waypost
from waypost_client.langgraph import WaypostSaver

PEOPLE = {
    "graph-reviewer-1": ["reviewer"],
    "graph-reviewer-2": ["reviewer"],
    "graph-admin": ["admin"],
}


@pytest.fixture(scope="session")
def graph_keys(shared_server):
    return shared_server.populate("graphs", people=PEOPLE, agents=["graph", "other", "example"])


@pytest.fixture(scope="session")
def officers(shared_server, graph_keys):
    """They have freed every action whose name starts "free", but for one rule that denies."""
    officers = Officers(shared_server, "graph-reviewer-1", "graph-reviewer-2")
    policy = {"rules": [{"name": "Free", "action": "free*", "approvals": 0}, NO_PAYOUT_IF_BLOCKED]}
    officers.set_policy(shared_server.sign_in("graph-admin"), "graphs", policy)
    return officers


@pytest.fixture(scope="session")
def person(shared_server, graph_keys):
    return shared_server.sign_in("graph-reviewer-1")


@pytest.fixture
def user():
    return f"u-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def new_saver(shared_server, graph_keys, user):
    """Each stands for a process of its own."""
    savers = []

    def make(agent="graph", **options):
        options.setdefault("user_id", user)
        savers.append(WaypostSaver(shared_server.url, graph_keys[agent], **options))
        return savers[-1]

    yield make
    for saver in savers:
        saver.close()


@pytest.fixture
def saver(new_saver):
    return new_saver()


class Desk:
    """What stands on the record of the test's thread."""

    def __init__(self, waypost, person, user):
        self.waypost, self.person, self.user = waypost, person, user

    @property
    def run(self):
        return next(self.waypost.runs(self.user, run="case"))

    def pending(self):
        return list(self.waypost.reviews(self.run.run_id, status="pending"))

    def actions(self):
        return list(self.waypost.actions(self.run.run_id))

    def get(self, path, **query):
        return self.person.get(f"/api/v1/{path}", params=query).raise_for_status().json()

    def checkpoints(self):
        return self.get("checkpoints", run_id=self.run.run_id, limit=200)["results"][::-1]

    def labels(self):
        return [each["label"] for each in self.checkpoints()]

    def checkpoint(self, label):
        return next(each for each in self.checkpoints() if each["label"] == label)

    def head(self):
        return self.get(f"checkpoints/{self.run.head_id}")["state"]

    def events(self):
        entries = self.get(f"runs/{self.run.run_id}/events", limit=200)["results"]
        return [entry["event"] for entry in entries]


@pytest.fixture
def desk(shared_server, graph_keys, person, user):
    with Waypost(shared_server.url, graph_keys["graph"]) as waypost:
        yield Desk(waypost, person, user)


@pytest.fixture
def paid(officers):
    return []


@pytest.fixture
def tools(paid):
    """A refund that needs a person, and one that the policy frees."""

    @tool
    def refund(amount: int) -> str:
        """Refund an amount."""
        paid.append(amount)
        return "Refund sent."

    @tool
    def free_refund(amount: int) -> str:
        """Refund a fee."""
        paid.append(amount)
        return f"Receipt {len(paid)}"

    return [refund, free_refund]
