import socket

import httpx
import pytest

from tests.client.line import drop
from waypost_client import Invalid, RateLimited, Unavailable, Unreachable, Waypost


def test_a_save_whose_answer_is_lost_is_stored_once(waypost, line, user):
    line.after("/checkpoints", drop, times=2)

    saved = waypost.save(user, {"step": 1})

    assert len(line.requests) == 3
    assert [each.checkpoint_id for each in waypost.checkpoints(user)] == [saved.checkpoint_id]


def test_two_equal_saves_are_two_checkpoints(waypost, user):
    assert [waypost.save(user, 1).seq, waypost.save(user, 1).seq] == [1, 2]


@pytest.mark.parametrize("route", ["/resume", "/actions", "/result", "/checkpoints", "/finish"])
def test_a_lost_answer_anywhere_in_a_run_doubles_nothing(waypost, line, drive, bank, user, route):
    line.after(route, drop)

    def agent(run):
        run.act("free", bank.pay, {"eur": 5})

    outcome = drive(agent)

    assert [each.url.path.endswith(route) for each in line.requests].count(True) == 2
    assert (outcome.status, bank.paid) == ("finished", [{"eur": 5}])
    assert len(list(waypost.checkpoints(user))) == 2


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_busy_gateway_is_waited_for_as_long_as_it_asks(waypost, line, user, pauses, status):
    line.before("/checkpoints", lambda: httpx.Response(status, headers={"Retry-After": "7"}))
    line.before("/checkpoints", lambda: httpx.Response(status, headers={"Retry-After": "9999"}))

    assert waypost.save(user, 1).seq == 1
    assert pauses == [7, 60]


def test_waiting_behind_large_requests_uses_up_no_tries(waypost, line, user, pauses):
    problem = {"code": "busy", "detail": "Wait."}
    for _ in range(20):
        line.before(
            "/checkpoints", lambda: httpx.Response(429, json=problem, headers={"Retry-After": "1"})
        )

    assert waypost.save(user, 1).seq == 1
    assert pauses == [1] * 20


def test_tries_are_bounded_and_the_pauses_grow(key, pauses):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        with Waypost(url, key, retries=4) as waypost, pytest.raises(Unreachable, match=url):
            waypost.save("u", 1)

    assert len(pauses) == 4
    assert pauses == sorted(set(pauses))


def test_a_server_that_never_answers_times_out(key, pauses):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        waypost = Waypost(url, key, timeout=0.05, retries=1)
        with waypost, pytest.raises(Unreachable, match="ReadTimeout"):
            waypost.save("u", 1)

    assert len(pauses) == 1


def test_a_lasting_rate_limit_is_raised_as_such(waypost, line, user):
    line.before("/checkpoints", lambda: httpx.Response(429), times=7)

    with pytest.raises(RateLimited):
        waypost.save(user, 1)


def test_a_refusal_or_a_server_fault_is_not_tried_again(waypost, line, user):
    with pytest.raises(Invalid, match="label") as refusal:
        waypost.save(user, 1, "total\0due")
    line.before("/checkpoints", lambda: httpx.Response(500))
    with pytest.raises(Unavailable):
        waypost.save(user, 1)

    assert (refusal.value.status, list(refusal.value.errors)) == (400, ["label"])
    assert len(line.requests) == 2
