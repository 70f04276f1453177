"""Values that JSON allows and databases, parsers or serializers tend to change."""

import json
import sys

import pytest


def save_text(agent, state, **fields):
    start = json.dumps({"user_id": "u-17", **fields})[:-1]
    return agent.send("POST", "checkpoints", f'{start}, "state": {state}}}')


def stored(agent, saved):
    return agent.client.get(f"/api/v1/checkpoints/{saved.checkpoint_id}/state").content


@pytest.mark.parametrize(
    "state",
    [
        r'{"ocr": "total\u0000due"}',
        '{"ref": 340282366920938463463374607431768211455, "rate": 0.10}',
        r'{"text": "cut mid-emoji \ud83d"}',
        '{"z": 1, "a": 2, "z": 3}',
        '[1e400, -0, 1E+2, "\\/", "é", "\\u00e9"]',
        "9" * 10_000,
        "null",
    ],
    ids=lambda state: state[:20],
)
def test_a_state_comes_back_as_written(agent, reviewer, state):
    save_text(agent, "{}")
    saved = save_text(agent, state).expect(201)
    path = f"/api/v1/checkpoints/{saved.checkpoint_id}"

    assert stored(agent, saved) == state.encode()
    assert state.encode() in agent.client.get(path).content
    resumed = agent.client.post("/api/v1/runs/resume", {"user_id": "u-17"}, "application/json")
    assert state.encode() in resumed.content
    assert reviewer.client.get(path).status_code == 200
    assert reviewer.client.get(f"{path}/diff").status_code == 200


@pytest.mark.parametrize("field", ["label", "user_id", "run"])
def test_nul_in_a_reference_is_refused_by_field_and_character(agent, field):
    refused = save_text(agent, "1", **{field: "total\x00due"})
    assert refused.refusal == (400, "invalid")
    assert "Character 6 is U+0000" in refused.errors[field][0]


@pytest.mark.parametrize("constant", ["NaN", "Infinity", "-Infinity"])
def test_what_is_not_a_number_is_refused_with_its_place(agent, constant):
    refused = save_text(agent, f'{{"scores": [1, {constant}]}}')
    assert refused.refusal == (400, "invalid")
    assert "/state/scores/1" in refused.detail
    assert "JSON has no NaN" in refused.detail


@pytest.mark.parametrize(
    ("start", "content_type"),
    [
        ("\ufeff", "application/json"),
        ("", "application/json; charset=utf-8"),
        ("", "application/x-www-form-urlencoded"),
    ],
)
def test_a_body_from_windows_or_curl_is_the_same_as_a_clean_one(agent, start, content_type):
    body = f'{start}{{\r\n  "user_id": "u-17",\r\n  "state": {{"é": 1}}\r\n}}\r\n'.encode()
    saved = agent.send("POST", "checkpoints", body, content_type=content_type).expect(201)
    assert stored(agent, saved) == '{"é": 1}'.encode()


@pytest.mark.parametrize("name", ["a'); --", "x__regex"])
def test_a_name_like_sql_or_a_lookup_is_only_a_name(agent, name):
    saved = save_text(agent, "1", tags={name: name}, run=name).expect(201)

    assert agent.get(f"checkpoints/{saved.checkpoint_id}").tags == {name: name}
    assert [run.name for run in agent.get("runs", run=name).results] == [name]
    assert agent.get("runs", **{name: "."}).refusal == (400, "invalid")


def test_a_state_that_names_a_class_is_only_data(agent, reviewer):
    state = {"lc": 2, "type": "constructor", "id": ["antigravity", "fly"], "args": ["os.system"]}
    saved = save_text(agent, json.dumps(state))

    assert reviewer.get(f"checkpoints/{saved.checkpoint_id}").state == state
    assert "antigravity" not in sys.modules
