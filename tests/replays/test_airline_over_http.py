"""A candidate that only lists, resumes, claims and finishes, over the recorded airline runs."""

import json

from tests.airline import airline_records, replay_airline
from tests.cast import rule
from tests.gate.airline_agent import CHANGE_THE_WORLD
from tests.replays.steps import start_replay


def changes_in(messages):
    calls = [call["function"] for each in messages for call in each.get("tool_calls") or ()]
    return [(c["name"], json.loads(c["arguments"])) for c in calls if c["name"] in CHANGE_THE_WORLD]


def run_all(candidate, recordings, script):
    """`script` gets a case's actions as they were recorded, and returns those to claim."""
    for case in candidate.cases():
        fork, recording = candidate.take(case), recordings[case.action_ids[0]]
        seen = fork.state["messages"]
        assert seen == recording[: len(seen)]
        assert seen[-1]["role"] == "user"
        later = recording[len(seen) :]
        ends = next((at for at, each in enumerate(later) if each["role"] == "user"), len(later))
        for place, (name, params) in enumerate(script(case, changes_in(later[:ends]))):
            body = {"lease": fork.lease, "key": f"new-{place}", "name": name, "params": params}
            candidate.post(f"runs/{fork.run_id}/actions", **body).expect(200, 409)
        candidate.finish(fork).expect(200)


def test_repeating_is_the_same_and_exactly_the_planted_differences_are_found(
    agent, revealer, set_policy
):
    set_policy(rule("*", 0))
    claims, recordings = [], {}
    for number, record in enumerate(airline_records()):
        if changes_in(record["traj"]):
            # Most runs save only before a claim, so that their messages must be cut.
            run = replay_airline(agent, number, every_message=number % 25 == 0)
            claims += run.claims
            recordings |= {claim.action_id: record["traj"] for claim in run.claims}

    repeating = start_replay(revealer, *claims)
    run_all(repeating, recordings, lambda case, actions: actions)

    cases = repeating.cases()
    assert sorted(each for case in cases for each in case.action_ids) == sorted(recordings)
    assert repeating.counts() == {"same": len(cases)}
    assert {case.cut for case in cases} == {True, False}

    differing = start_replay(revealer, *claims)
    alone = [case.case_id for case in differing.cases() if len(case.action_ids) == 1]
    planted = dict(zip(alone[::4], 3 * ["changed"] + 2 * ["dropped"] + ["added"], strict=False))

    def script(case, actions):
        match planted.get(case.case_id):
            case "changed":
                return [(name, params | {"amount": 12345}) for name, params in actions]
            case "dropped":
                return []
            case "added":
                return [*actions, ("send_certificate", {"user_id": "u", "amount": 50})]
        return actions

    run_all(differing, recordings, script)

    found = {case.case_id: case.verdict for case in differing.cases() if case.verdict != "same"}
    assert found == planted
    assert differing.counts() == {"same": len(cases) - 6, "changed": 3, "dropped": 2, "added": 1}
