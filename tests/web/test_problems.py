import gzip
import uuid

import pytest
from django.db import InternalError, connection
from django.test import Client

from tests.cast import Caller

GOOD = '{"user_id": 1, "state": 1}'


@pytest.mark.parametrize(
    ("body", "field", "said"),
    [
        ("", "user_id", "required"),
        ('{"user_id": 1}', "state", "required"),
        ("[]", "body", "Expecting an object"),
        ('{"user_id": 1,\n "state": tru}', "body", "line 2, column 11"),
        (GOOD + "{}", "body", "Extra data"),
        (GOOD.encode("utf-16"), "body", "UTF-8"),
        ('{"user_id": 1, "state": 1, "lable": "x"}', "lable", "no such field"),
        ('{"user_id": 1, "state": 1, "state": 2}', "state", "twice"),
        ('{"user_id": 1.5, "state": 1}', "user_id", "text or an integer"),
        ('{"user_id": true, "state": 1}', "user_id", "text or an integer"),
        ('{"user_id": 1, "state": 1, "tags": {"a": {}}}', "tags", "text, a number or a list"),
        ('{"user_id": 1, "state": 1, "plan": [{"step": "a", "status": "x"}]}', "plan", "pending"),
    ],
)
def test_a_bad_body_is_a_problem_that_names_the_field(agent, body, field, said):
    refused = agent.send("POST", "checkpoints", body)

    assert refused.refusal == (400, "invalid")
    assert refused.response["Content-Type"] == "application/problem+json"
    assert said in refused.errors[field][0]
    assert agent.get("runs").results == []


@pytest.mark.parametrize(
    ("field", "limit", "make"),
    [
        ("label", 500, lambda size: "x" * size),
        ("run", 255, lambda size: "x" * size),
        ("user_id", 255, lambda size: "x" * size),
        ("tags", 50, lambda size: {f"t{number}": 1 for number in range(size)}),
    ],
)
def test_a_limit_is_exact_and_named(agent, field, limit, make):
    def save(size):
        return agent.post("checkpoints", **{"user_id": 1, "state": 1, field: make(size)})

    assert save(limit).http == 201
    assert str(limit) in save(limit + 1).expect(400).errors[field][0]


@pytest.mark.parametrize(("depth", "status"), [(200, 201), (201, 400), (100_000, 400)])
def test_a_state_nests_200_deep(agent, depth, status):
    body = f'{{"user_id": 1, "state": {"[" * depth}{"]" * depth}}}'
    assert agent.send("POST", "checkpoints", body).http == status


def test_a_state_takes_16_mib(agent):
    largest = "x" * (16 * 1024 * 1024 - len('""'))

    assert agent.post("checkpoints", user_id=1, state=largest).http == 201
    refused = agent.post("checkpoints", user_id=1, state=largest + "x")
    assert refused.refusal == (413, "too_large")
    assert "16,777,216" in refused.detail


def test_a_compressed_body_is_not_unpacked(agent):
    packed, headers = gzip.compress(GOOD.encode()), {"Content-Encoding": "gzip"}
    assert agent.send("POST", "checkpoints", packed, headers=headers).http == 415


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic abc", "Bearer é\x01"])
def test_without_a_good_key_the_answer_is_401(db, header):
    stranger = Caller(Client(headers={"Authorization": header} if header else {}))
    refused = stranger.get("runs")
    assert (refused.http, refused.response["WWW-Authenticate"]) == (401, "Bearer")


def test_a_persons_post_needs_the_csrf_token(reviewer, run):
    client = Client(enforce_csrf_checks=True)
    client.force_login(reviewer.row)
    refused = Caller(client).post(f"runs/{run.run_id}/stop", reason="Forged")
    assert refused.refusal == (403, "csrf_failed")


@pytest.mark.parametrize("path", ["nowhere", "runs/17", f"runs/{uuid.UUID(int=1)}"])
def test_what_is_not_there_is_a_problem_too(agent, path):
    assert agent.get(path).refusal == (404, "not_found")


def test_a_route_is_the_same_with_a_slash_and_an_id_in_any_case(agent, run):
    assert agent.send("POST", "checkpoints/", GOOD).http == 201
    assert agent.get(f"runs/{run.run_id.upper()}/").run_id == run.run_id


def test_a_wrong_method_names_the_right_ones(agent):
    refused = agent.send("DELETE", "checkpoints")
    assert (refused.http, refused.response["Allow"]) == (405, "GET, HEAD, POST")


def test_a_write_that_the_database_calls_an_internal_error_is_one_to_try_again(agent):
    def past_the_cap(execute, sql, *rest):
        if "INSERT" in sql:
            raise InternalError("could not extend file: File too large")
        return execute(sql, *rest)

    with connection.execute_wrapper(past_the_cap):
        assert agent.post("checkpoints", user_id=1, state=1).refusal == (503, "unavailable")
    assert agent.post("checkpoints", user_id=1, state=1).seq == 1
