"""Callers with large or slow requests wait for themselves, on the real server."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from http.client import HTTPResponse
from uuid import uuid4

import pytest
from django.db import connection

from audit.large_requests import LARGE_BYTES
from audit.outages import Busy
from checkpoints.content.masking import credentials
from tests.processes import TIMEOUT_SECONDS, wait_until
from waypost.http.desks import DESKS
from waypost.http.lines import Lines

SAVE = "/api/v1/checkpoints"
LARGE = " " * LARGE_BYTES


@pytest.fixture(scope="module")
def keys(shared_server):
    return shared_server.populate("admission", agents=["heavy", "light", "slow"])


@pytest.fixture
def begin(shared_server):
    """Announce a save, and send its body only when the function that is returned is called."""
    with ExitStack() as stack:

        def begin(key, state, *, chunked=False, is_read=True):
            body = json.dumps({"user_id": "held", "state": state}).encode()
            address = "127.0.0.1", shared_server.port
            line = stack.enter_context(socket.create_connection(address, TIMEOUT_SECONDS))
            length = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}"
            head = f"POST {SAVE} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
            line.sendall(f"{head}{length}\r\nExpect: 100-continue\r\n\r\n".encode())
            # The server asks for the body only once Waypost reads it.
            assert not is_read or b" 100 " in line.recv(100)

            def finish(send=True):
                if send:
                    line.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if chunked else body)
                with closing(HTTPResponse(line)) as answer:
                    answer.begin()
                    return answer.status, json.load(answer)

            return finish

        yield begin


def save(client, state, user="someone", chunked=False):
    body = json.dumps({"user_id": user, "state": state}).encode()
    return client.post(SAVE, content=iter([body]) if chunked else body)


def test_slow_senders_hold_no_desk(shared_server, keys, begin):
    slow = [begin(keys["slow"], n, chunked=bool(n % 2)) for n in range(2 * DESKS)]

    assert save(shared_server.client(keys["light"]), 1).status_code == 201
    assert {finish()[0] for finish in slow} == {201}


def test_a_caller_with_too_many_slow_bodies_is_told_to_come_again(shared_server, keys, begin):
    for number in range(64):
        begin(keys["slow"], number)

    status, problem = begin(keys["slow"], 1, is_read=False)(send=False)

    assert (status, problem["code"]) == (429, "busy")
    assert save(shared_server.client(keys["light"]), 1).status_code == 201


def test_an_agents_large_requests_wait_for_each_other_and_nobody_else_does(
    shared_server, keys, begin
):
    heavy, light = shared_server.client(keys["heavy"]), shared_server.client(keys["light"])
    saved = save(heavy, LARGE, "stored").json()
    resume = {"user_id": "stored"}

    with ThreadPoolExecutor(DESKS + 4) as pool:
        finish = begin(keys["heavy"], LARGE)
        saves = [pool.submit(save, heavy, LARGE, str(n), bool(n % 2)) for n in range(2)]
        reads = [pool.submit(heavy.get, f"{SAVE}/{saved['checkpoint_id']}") for _ in range(DESKS)]
        reads.append(pool.submit(heavy.post, "/api/v1/runs/resume", json=resume))

        assert save(light, LARGE).status_code == 201
        assert save(heavy, "small").status_code == 201
        assert not wait([*saves, *reads], timeout=0.5).done
        assert finish()[0] == 201

    assert [each.result().status_code for each in saves] == [201, 201]
    assert {each.result().status_code for each in reads} == {200}
    assert all(LARGE in each.result().text for each in reads)


@pytest.mark.django_db
def test_a_large_state_is_searched_before_its_transaction(agent, monkeypatch):
    depths, has_hint, outside = set(), credentials.has_hint, len(connection.atomic_blocks)

    def note(text):
        if marker in text:
            depths.add(len(connection.atomic_blocks))
        return has_hint(text)

    marker = uuid4().hex
    monkeypatch.setattr(credentials, "has_hint", note)
    agent.post("checkpoints", user_id="large", state=[marker, LARGE]).expect(201)

    assert depths == {outside}


def test_turns_come_in_order_and_a_full_line_or_a_long_wait_is_refused():
    lines, served = Lines(at_once=1, longest=3), []

    def take_turn(number):
        lines.enter("agent", TIMEOUT_SECONDS)
        served.append(number)
        lines.leave("agent")

    lines.enter("agent")
    with pytest.raises(Busy):
        lines.enter("agent", 0.01)
    threads = [threading.Thread(target=take_turn, args=[number]) for number in range(2)]
    for count, thread in enumerate(threads, 1):
        thread.start()
        wait_until(lambda count=count: len(lines._waiting["agent"]) == count)
    with pytest.raises(Busy):
        lines.enter("agent", TIMEOUT_SECONDS)
    lines.enter("another agent")
    lines.leave("agent")
    for thread in threads:
        thread.join()

    assert served == [0, 1]
    lines.enter("agent")
