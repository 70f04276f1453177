"""Fifty recorded customer service runs, replayed by an agent process that keeps being killed."""

import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

from tests.cast import rule
from tests.gate import airline_agent
from tests.gate.airline_agent import CHANGE_THE_WORLD, MOMENTS, take_effect, tool_calls
from tests.signed_in import SignedIn

SEED = 58


class Replay:
    """Runs the agent, and plays the reviewer whenever it waits."""

    def __init__(self, reviewer, world, runs_file, environment):
        self.reviewer, self.world, self.environment = reviewer, world, environment
        self.command = [sys.executable, airline_agent.__file__, runs_file, world]
        self.names, self.approved, self.found = {}, [], {}
        world.touch()

    def effects(self):
        return [json.loads(line) for line in self.world.read_text().splitlines()]

    def happened(self, call):
        return any((run, key) == call for run, key, _ in self.effects())

    def one_life(self, moment, count):
        """Whether the agent was killed."""
        with subprocess.Popen(
            [*self.command, str(len(self.names)), moment, str(count)],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as agent:
            for line in agent.stdout:
                self.attend(*json.loads(line))
                print(file=agent.stdin, flush=True)
        assert agent.returncode in (0, -signal.SIGKILL)
        return bool(agent.returncode)

    def attend(self, status, run_id, review_id):
        name = f"airline-{len(self.names)}"
        if status == "finished":
            self.names[run_id] = name
        elif review_id:
            review = self.reviewer.review(SimpleNamespace(review_id=review_id))
            assert not self.happened((name, review.action.key))
            self.reviewer.approve(review).expect(201)
            self.approved.append((name, review.action.key))
        else:
            ledger = self.reviewer.every(f"runs/{run_id}/actions")
            (action,) = [each for each in ledger if each.status == "outcome_unknown"]
            call = (name, action.key)
            self.found[call] = self.happened(call)
            # What the agent did not get to, the reviewer does by hand: no call is tried twice.
            if not self.found[call]:
                take_effect(self.world, *call, action.params)
            self.reviewer.report(action).expect(200)


def test_exactly_the_world_changing_calls_are_reviewed_and_none_is_released_twice(
    shared_server, outside_data, tmp_path
):
    people = {"airline-reviewer": ["reviewer"], "airline-admin": ["admin"]}
    key = shared_server.populate("airline", people=people, agents=["support"])["support"]
    reviewer, admin = (SignedIn(shared_server, username) for username in people)
    rules = [rule("*", 0), *(rule(tool, 1) for tool in CHANGE_THE_WORLD)]
    reviewer.see_through(admin.put("tenants/airline/policy", rules=rules).expect(202))
    runs_file = outside_data / "tau-airline/runs.json"
    calls = {
        (f"airline-{number}", key): (name, params)
        for number, recording in enumerate(json.loads(runs_file.read_bytes()))
        for key, name, params, _ in tool_calls(recording)
    }
    environment = os.environ | {"WAYPOST_URL": shared_server.url, "WAYPOST_KEY": key}
    replay = Replay(reviewer, tmp_path / "world", runs_file, environment)

    chance, kills = random.Random(SEED), Counter()
    while len(replay.names) < 50:
        moment = chance.choice(MOMENTS)
        count = chance.randint(1, 5 if "change" in moment else 120)
        kills[moment] += replay.one_life(moment, count)

    assert all(kills[moment] for moment in MOMENTS)
    assert set(replay.found.values()) == {True, False}
    changing = sorted(call for call, (name, _) in calls.items() if name in CHANGE_THE_WORLD)
    reviews = reviewer.every("reviews")
    assert len(reviews) == len(changing) == 58
    assert sorted((replay.names[each.run_id], each.action.key) for each in reviews) == changing
    assert sorted(replay.approved) == changing

    assert replay.effects() == [[*call, params] for call, (_, params) in calls.items()]
    events = [event for run in replay.names for event in reviewer.every(f"runs/{run}/events")]
    releases = Counter(each.subject_id for each in events if each.event == "action.released")
    assert list(releases.values()) == [1] * len(calls)
