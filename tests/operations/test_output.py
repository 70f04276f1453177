"""What a process prints, and the request ids that lead to it."""

import json
import logging
from io import StringIO

import pytest
from celery import current_app
from django.db import IntegrityError, connection, transaction

from tests.cast import Reply
from waypost.monitoring.logs import JsonFormatter

SECRET = "4111111111111111"


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO, "waypost")
    handler = logging.StreamHandler(StringIO())
    handler.setFormatter(JsonFormatter())
    logging.root.addHandler(handler)

    def lines():
        assert SECRET not in handler.stream.getvalue()
        return [json.loads(line) for line in handler.stream.getvalue().splitlines()]

    yield lines
    logging.root.removeHandler(handler)


def fail_with_a_value(*query):
    try:
        raise KeyError(SECRET)
    except KeyError as error:
        raise ValueError(f"cannot use {SECRET}") from error


def test_a_problem_its_header_and_its_line_share_an_id(agent, lines):
    refused = agent.get(f"runs/{'0' * 8}-0000-0000-0000-{'0' * 12}/")

    [line] = lines()
    assert refused.request_id == refused.response["X-Request-ID"] == line["request_id"]
    assert (line["route"], line["status"]) == ("/api/v1/runs/<id:run_id>", 404)
    assert agent.get("runs").response["X-Request-ID"] != refused.request_id


def test_nothing_of_an_address_or_a_header_is_printed(reviewer, lines):
    client = reviewer.client

    client.get(f"/first-run/{SECRET}/")
    client.get("/runs/", {"q": SECRET}, headers={"X-Request-ID": SECRET})
    client.get(f"/{SECRET}/")
    client.get(f"/api/v1/{SECRET}")
    client.generic(SECRET, "/runs/")
    client.get("/runs/", headers={"Host": f"{SECRET}.example"})

    routes = [line["route"] for line in lines() if "route" in line]
    assert routes == ["/first-run/<str:token>/", "/runs/", "other", "other", "/runs/", "other"]
    assert "DisallowedHost" in lines()[-2]["message"]


@pytest.mark.parametrize("path", ["/api/v1/runs", "/runs/"])
def test_a_fault_is_printed_with_its_place_and_without_its_words(reviewer, lines, path):
    reviewer.client.raise_request_exception = False

    with connection.execute_wrapper(fail_with_a_value):
        answer = reviewer.client.get(path)

    fault = lines()[0]
    assert answer.status_code == 500
    assert fault["request_id"] in answer.text
    assert "in fail_with_a_value" in fault["exception"]
    assert "\nKeyError\n" in fault["exception"]
    assert fault["exception"].endswith("\nValueError")


def test_a_database_error_is_named_without_the_row_it_quotes(db, lines):
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE cards (number text UNIQUE)")
        with pytest.raises(IntegrityError) as raised, transaction.atomic():
            cursor.execute("INSERT INTO cards VALUES (%s), (%s)", [SECRET, SECRET])

    logging.getLogger("checkpoints").error("It failed: %s", raised.value, exc_info=raised.value)

    assert "unique" in lines()[0]["message"].lower()


def test_a_task_that_raises_is_named_without_its_words(lines):
    current_app.task(fail_with_a_value, name="failing", shared=False).apply([SECRET])

    assert "Task failing[" in lines()[0]["message"]
    assert lines()[0]["exception"].endswith("\nValueError")


def test_a_librarys_words_are_left_out(lines):
    logging.getLogger("some_library").error(f"cannot parse {SECRET}")

    assert __file__ in lines()[0]["message"]


def test_a_wrong_host_under_the_api_is_a_problem_document(agent):
    stranger = {"Host": "node-7.example"}

    refused = Reply.of(agent.client.get("/api/v1/runs", headers=stranger))

    assert refused.refusal == (400, "invalid")
    assert refused.response["Content-Type"] == "application/problem+json"
    assert "WAYPOST_URL" in refused.errors.Host[0]
    assert refused.request_id == refused.response["X-Request-ID"]
    assert agent.client.get("/runs/", headers=stranger)["Content-Type"].startswith("text/html")
