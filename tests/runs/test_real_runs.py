"""Recorded agent runs and public test documents come back byte for byte."""

import json


def save(agent, run, state):
    body = b'{"user_id": "u-17", "run": "%s", "state": %s}' % (run.encode(), state)
    return agent.send("POST", "checkpoints", body).expect(201).checkpoint_id


def read(agent, checkpoint_id):
    return agent.client.get(f"/api/v1/checkpoints/{checkpoint_id}/state").content


def replay(agent, run, messages):
    """Save after each message, then read every checkpoint. Returns how many there were."""
    states = [json.dumps({"messages": messages[: n + 1]}).encode() for n in range(len(messages))]
    ids = [save(agent, run, state) for state in states]
    assert [read(agent, checkpoint_id) for checkpoint_id in ids] == states
    return len(ids)


def test_the_airline_runs(agent, outside_data):
    runs = json.loads((outside_data / "tau-airline/runs.json").read_bytes())
    saved = [replay(agent, f"airline-{number}", run["traj"]) for number, run in enumerate(runs)]
    assert (len(saved), sum(saved)) == (50, 1384)


def test_the_coding_runs(agent, outside_data):
    files = sorted(outside_data.glob("swe-agent/*.traj"))
    assert len(files) == 3
    for file in files:
        assert replay(agent, file.stem, json.loads(file.read_bytes())["history"]) > 1
        assert read(agent, save(agent, file.stem, file.read_bytes())) == file.read_bytes().strip()


def test_every_document_that_a_parser_must_accept(agent, outside_data):
    documents = [file.read_bytes() for file in sorted(outside_data.glob("json-valid/*.json"))]
    assert len(documents) == 95

    ids = [save(agent, "documents", document) for document in documents]

    assert [read(agent, each) for each in ids] == [each.strip(b" \t\r\n") for each in documents]
