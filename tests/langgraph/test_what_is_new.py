"""Only what a step has gained is decoded and searched for secrets."""

import random

import msgpack
import msgspec
import pytest

from checkpoints.content.parsing.graph_changes import new_in
from checkpoints.content.parsing.graph_states import Write
from checkpoints.models import Run
from checkpoints.visibility.masking import secrets_of

THREAD = {"user_id": "u-17", "run": "thread"}


def packed(value):
    return ["msgpack", msgpack.packb(value).decode("latin-1")]


def state(**channels):
    return {"values": {name: packed(value) for name, value in channels.items()}}


def new(now, before, *written):
    writes = [Write("task", "", 0, "c", packed(each)) for each in written]
    texts = (msgspec.json.encode(state(c=each)) for each in (now, before))
    return new_in(*texts, writes).view().get("c")


def said(*numbers):
    return [{"content": f'{n}: é"\\\n' + "words " * 400} for n in numbers]


# The counts pass each kind of header, and each byte that JSON writes in another way.
@pytest.mark.parametrize("count", [1, 9, 14, 15, 16, 33, 34, 91, 92, 127, 128, 255, 256])
def test_a_list_that_grew_gives_its_new_items(count):
    assert new(said(*range(count + 2)), said(*range(count))) == said(count, count + 1)


def test_any_edit_of_a_list_gives_the_items_that_it_did_not_hold():
    chance = random.Random(1)
    for _ in range(200):
        before = chance.sample(range(40), chance.randint(1, 20))
        now = before[chance.randrange(2) : chance.randint(1, 30)] + chance.sample(range(60), 2)
        now.insert(chance.randint(0, len(now)), chance.randrange(60))

        found = new(said(*now), said(*before))

        assert all(each in found for each in said(*set(now) - set(before)))
        assert len(found) <= 3


def test_what_the_writes_hold_is_left_to_them():
    assert new(said(1, 2, 3, 4), said(1), said(2), said(4)[0]) == said(3)
    assert new({"a": said(1)}, {}, {"a": said(1)}) is None


def test_a_field_or_an_item_keeps_the_neighbour_that_names_it():
    pair = {"name": "password", "notes": said(1), "value": "old"}

    assert new(pair | {"value": "new"}, pair) == {"name": "password", "value": "new"}
    assert new(["--password", "x"], ["--password"]) == ["--password", "x"]


@pytest.mark.parametrize("edit", ["append", "in place"])
def test_a_secret_that_no_write_shows_is_found(agent, edit):
    messages = said(*range(20))
    agent.post("langgraph/steps", **THREAD, framework_id="1", state=state(c=messages)).expect(201)
    if edit == "append":
        messages.append({})
    messages[-1]["password"] = "tr0ub4dor-and-3"
    messages[-1]["card"] = 4111111111111111
    task = {"framework_id": "1", "task_id": "a", "task_path": "", "values": []}
    step = {"framework_id": "2", "parent_id": "1", "writes": [task], "state": state(c=messages)}

    agent.post("langgraph/steps", **THREAD, **step).expect(201)

    run = Run.objects.get()
    assert (secrets_of(run), run.holds_card_data) == ({"tr0ub4dor-and-3"}, True)
