"""Replay a recorded airline chat through the API, in this process, as an unmodified agent would."""

import json
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.gate.airline_agent import CHANGE_THE_WORLD


@cache
def airline_records():
    if not (folder := os.environ.get("WAYPOST_TEST_DATA")):
        pytest.skip("WAYPOST_TEST_DATA is not set")
    return json.loads(Path(folder, "tau-airline", "runs.json").read_bytes())


def replay_airline(agent, number, *, reviewer=None, stop_at=None, user_id=None, every_message=True):
    """Save after each message, claim each call that changes the world, and report its result.

    `reviewer` approves the claims that wait. With `stop_at=0` the replay ends at the first claim,
    which is left as it is. Without `every_message` it saves only before a claim and at the end,
    which is quicker. Returns the run, whose `claims` each have their `name` and `params`.
    """
    record = airline_records()[number]
    messages = record["traj"]
    user_id = user_id or record["info"]["task"]["user_id"]
    started = agent.post("runs/resume", user_id=user_id, run=f"airline-{number}").expect(200)
    run = SimpleNamespace(**started.run, lease=started.lease, claims=[])
    for place, message in enumerate(messages):
        calls = [each["function"] for each in message.get("tool_calls") or ()]
        calls = [each for each in calls if each["name"] in CHANGE_THE_WORLD]
        if every_message or calls or place == len(messages) - 1:
            agent.save(run, {"messages": messages[: place + 1]}).expect(201)
        for call in calls:
            name, params = call["name"], json.loads(call["arguments"])
            body = {"lease": run.lease, "key": f"call-{place}", "name": name, "params": params}
            claim = agent.post(f"runs/{run.run_id}/actions", **body).expect(200, 201, 202)
            claim.name, claim.params = name, params
            run.claims.append(claim)
            if stop_at == len(run.claims) - 1:
                return run
            if claim.status == "waiting":
                reviewer.approve(claim.review).expect(201)
                agent.post(f"runs/{run.run_id}/actions", **body).expect(200, 201)
            result = messages[place + 1]["content"]
            outcome = {"error": result} if result.startswith("Error") else {"result": result}
            agent.report(claim, ok="result" in outcome, **outcome).expect(200, 201)
    return run
