"""Bodies as the real server passes them on: without a length, or cut short."""

import json
import socket
import subprocess
from contextlib import closing
from http.client import HTTPResponse
from urllib.parse import urlencode

import pytest

from tests.cast import Reply
from tests.processes import PASSWORD, TIMEOUT_SECONDS

SAVE = "/api/v1/checkpoints"
LIMIT = 18 * 1024 * 1024


@pytest.fixture(scope="module")
def key(shared_server):
    people = {"chunky": ["reviewer"]}
    return shared_server.populate("bodies", people=people, agents=["triage"])["triage"]


def in_pieces(body, size=7):
    return (body[start : start + size] for start in range(0, len(body), size))


def send_and_hang_up(server, path, headers, body):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", *map(": ".join, headers.items())]
    with socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS) as line:
        line.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        line.shutdown(socket.SHUT_WR)
        with closing(HTTPResponse(line)) as answer:
            answer.begin()
            return answer.status


def test_a_chunked_body_is_saved_and_its_repeat_with_a_length_is_recognised(shared_server, key):
    client, headers = shared_server.client(key), {"Idempotency-Key": "once"}
    body = '{"user_id": "chunked", "state": {"name":  "Zoë"}}'.encode()

    saved = client.post(SAVE, content=in_pieces(body), headers=headers)

    assert saved.status_code == 201
    assert '{"name":  "Zoë"}' in client.get(f"{SAVE}/{saved.json()['checkpoint_id']}").text
    assert client.post(SAVE, content=body, headers=headers).json() == saved.json()


def test_a_body_over_http_2_without_a_length_is_saved(shared_server, key):
    state = ["é" * 1000] * 1000
    curl = ["curl", "--silent", "--noproxy", "*", "--http2-prior-knowledge", "--upload-file", "-"]
    done = subprocess.run(
        [*curl, "-X", "POST", "-H", f"Authorization: Bearer {key}", shared_server.url + SAVE],
        input=json.dumps({"user_id": "streamed", "state": state}).encode(),
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )

    saved = json.loads(done.stdout)["checkpoint_id"]
    assert shared_server.client(key).get(f"{SAVE}/{saved}").json()["state"] == state


def test_a_chunked_form_is_read(shared_server, key):
    client = shared_server.client()
    client.get("/accounts/login/")
    token = client.cookies["csrftoken"]
    form = urlencode({"login": "chunky", "password": PASSWORD, "csrfmiddlewaretoken": token})
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    answer = client.post("/accounts/login/", content=in_pieces(form.encode()), headers=headers)

    assert answer.is_redirect


def test_a_body_is_read_up_to_the_limit_with_or_without_a_length(shared_server, key):
    client, body = shared_server.client(key), b'{"user_id": "padded", "state": 1}'.ljust(LIMIT)

    assert client.post(SAVE, content=in_pieces(body, 1 << 20)).status_code == 201
    for too_much in (in_pieces(body + b" ", 1 << 20), body + b" "):
        assert Reply.of(client.post(SAVE, content=too_much)).refusal == (413, "too_large")


def test_a_body_that_ends_before_its_length_is_not_acted_on(shared_server, key):
    body = b'{"user_id": "cut short", "state": 1}'
    headers = {"Authorization": f"Bearer {key}", "Content-Length": str(len(body) + 1)}

    assert send_and_hang_up(shared_server, SAVE, headers, body) == 400
    runs = shared_server.client(key).get("/api/v1/runs", params={"user_id": "cut short"})
    assert runs.json()["results"] == []


def test_a_form_that_ends_before_its_length_is_not_acted_on(shared_server, key):
    token = "a" * 32
    form = urlencode({"csrfmiddlewaretoken": token, "login": "chunky", "password": PASSWORD})
    headers = {"Cookie": f"csrftoken={token}", "Content-Type": "application/x-www-form-urlencoded"}
    headers["Content-Length"] = str(len(form) + 1)

    assert send_and_hang_up(shared_server, "/accounts/login/", headers, form.encode()) == 400
