"""The client sends what changed, and the whole state when the server cannot use that."""

import json
import random

import httpx
import pytest

from tests.client.line import drop
from waypost_client import Waypost, differences, values
from waypost_client.differences import parts_of


def messages(count, seed=0):
    chance = random.Random(seed)
    return [{"content": f"€{chance.randbytes(250).hex()}中"} for _ in range(count)]


def forms(line):
    bodies = [json.loads(each.content) for each in line.requests if each.method == "POST"]
    return ["whole" if "state" in body else "difference" for body in bodies]


def joined(parts, base):
    return b"".join(it.encode() if isinstance(it, str) else base[it[0] : sum(it)] for it in parts)


def test_a_state_that_is_changed_in_place_is_sent_as_its_change(waypost, line, user):
    state = {"step": 9, "messages": messages(200)}
    waypost.save(user, state)
    state["step"] += 1
    state["messages"][100]["content"] = "Edited"
    state["messages"].append({"content": "Added"})

    saved = waypost.save(user, state)

    assert len(line.requests[-1].content) < 500
    assert waypost.state_bytes(saved.checkpoint_id) == values.dump(state)


def test_after_another_workers_save_the_whole_state_follows_under_the_same_key(
    waypost, line, user, url, key
):
    waypost.save(user, messages(50))
    with Waypost(url, key) as other:
        other.save(user, messages(50, seed=1))

    waypost.save(user, messages(51))
    saved = waypost.save(user, messages(52))

    assert forms(line) == ["whole", "difference", "whole", "difference"]
    assert len({each.headers["Idempotency-Key"] for each in line.requests[1:3]}) == 1
    assert (saved.seq, waypost.checkpoint(saved.checkpoint_id).state) == (4, messages(52))


def test_a_difference_whose_answer_was_lost_is_saved_once(waypost, line, user):
    waypost.save(user, messages(50))
    line.after("/checkpoints", drop)

    assert waypost.save(user, messages(51)).seq == 2
    assert forms(line) == ["whole", "difference", "difference"]


def test_a_node_that_takes_no_differences_gets_the_whole_state(waypost, line, user):
    waypost.save(user, messages(50))
    problem = {"code": "invalid", "detail": "No such field.", "errors": {"state_difference": []}}
    line.before("/checkpoints", lambda: httpx.Response(400, json=problem))

    assert waypost.save(user, messages(51)).seq == 2


def test_the_least_recent_runs_are_forgotten_past_a_size(waypost, line, user, monkeypatch):
    monkeypatch.setattr(differences, "REMEMBERED_BYTES", 2 * len(values.dump(messages(20))))

    for run in "abcca":
        waypost.save(user, messages(20), run=run)

    assert forms(line) == ["whole", "whole", "whole", "difference", "whole"]


@pytest.mark.parametrize(
    ("after", "most_new_bytes"),
    [
        (lambda was: was, 0),
        (lambda was: was + messages(1, 1), 600),
        (lambda was: messages(1, 1) + was, 600),
        (lambda was: was[40:] + messages(2, 1), 1200),
        (lambda was: was[:50] + was[120:], 100),
        (lambda was: was[:50] + messages(20, 1) + was[50:], 11_000),
        (lambda was: [each | {"seen": n} if n % 9 else each for n, each in enumerate(was)], 3000),
    ],
)
def test_the_new_text_is_about_as_long_as_the_change(after, most_new_bytes):
    base, state = values.dump(messages(200)), values.dump(after(messages(200)))

    parts = parts_of(state, base)

    assert joined(parts, base) == state
    assert sum(len(it) for it in parts if isinstance(it, str)) <= most_new_bytes


def test_an_unrelated_state_or_one_changed_all_over_has_no_difference():
    base = messages(1000)
    assert parts_of(values.dump(messages(1000, 1)), values.dump(base)) is None
    assert parts_of(values.dump([it | {"seen": 1} for it in base]), values.dump(base)) is None


def test_the_parts_make_the_state_whatever_the_edits():
    chance = random.Random(1)
    for _ in range(500):
        letters = chance.choice(["ab", "éèê", "中丮😀😁x"])
        state = base = "".join(chance.choices(letters, k=2000))
        for _ in range(chance.randrange(5)):
            at, new = chance.randrange(2000), chance.choices(letters, k=chance.randrange(30))
            state = state[:at] + "".join(new) + state[at + chance.randrange(30) :]

        assert joined(parts_of(state.encode(), base.encode()), base.encode()) == state.encode()
