"""The client's replays, against a real server. Policy frees all but `refund` and the example's."""

import json
import uuid
from contextlib import ExitStack

import pytest

from tests.client.officers import Officers
from tests.processes import ROOT, wait_until
from waypost_client import Waypost
from waypost_client.langgraph import WaypostSaver

TENANT = "candidates"
PEOPLE = {
    "replay-reviewer-1": ["reviewer", "reveal"],
    "replay-reviewer-2": ["reviewer"],
    "replay-admin": ["admin"],
}
FREE = ("free*", "book_*", "cancel_*", "update_*", "send_certificate")


class Started:
    """A replay as the reviewer who started it sees it, and a client with its key."""

    def __init__(self, url, person, answer):
        self.url, self.key, self._person = url, answer["key"], person
        self._path = f"/api/v1/replays/{answer['replay_id']}"
        self.client = Waypost(url, self.key)

    def status(self):
        return self._person.get(self._path).raise_for_status().json()

    def cases(self):
        answer = self._person.get(f"{self._path}/cases", params={"limit": 200})
        return answer.raise_for_status().json()["results"]

    def verdicts(self):
        return [case["verdict"] for case in self.cases()]

    def run(self, agent, **options):
        """Returns the only case."""
        self.client.replay(agent, version="v2", **options)
        [case] = self.cases()
        return case


@pytest.fixture(scope="session")
def production_key(shared_server):
    return shared_server.populate(TENANT, people=PEOPLE, agents=["agent"])["agent"]


@pytest.fixture(scope="session")
def officers(shared_server, production_key):
    policy = json.loads((ROOT / "examples/card_fraud_policy.json").read_bytes())
    policy["rules"] += [{"name": name, "action": name, "approvals": 0} for name in FREE]
    officers = Officers(shared_server, "replay-reviewer-1", "replay-reviewer-2")
    officers.set_policy(shared_server.sign_in("replay-admin"), TENANT, policy)
    return officers


@pytest.fixture(scope="session")
def production(shared_server, production_key, officers):
    with Waypost(shared_server.url, production_key) as waypost:
        yield waypost


@pytest.fixture(scope="session")
def saver(shared_server, production_key, officers):
    with WaypostSaver(shared_server.url, production_key) as saver:
        yield saver


@pytest.fixture(scope="session")
def reviewer(shared_server, production_key):
    return shared_server.sign_in("replay-reviewer-1")


@pytest.fixture
def start_replay(shared_server, reviewer):
    with ExitStack() as clients:

        def start(actions, **fields):
            ids = [action.action_id for action in actions]
            body = {"action_ids": ids, "reason": "A new prompt", **fields}
            answer = reviewer.post(f"/api/v1/tenants/{TENANT}/replays", json=body)
            assert answer.status_code == 202, answer.text
            started = Started(shared_server.url, reviewer, answer.json())
            clients.enter_context(started.client)
            wait_until(lambda: started.status()["status"] != "preparing", "the cases")
            return started

        yield start


def new_name():
    return uuid.uuid4().hex[:12]


def actions_of(production, user_id):
    return [action for run in production.runs(user_id) for action in production.actions(run.run_id)]
