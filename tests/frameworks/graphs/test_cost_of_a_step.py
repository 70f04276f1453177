"""What the saver sends for a long chat."""

import json
import operator
from typing import Annotated, TypedDict

import pytest

from tests.event_loops import run_apart
from tests.frameworks.graphs.building import CASE, chain
from waypost_client.connection import Connection
from waypost_client.langgraph import invocations

HISTORY = [{"role": "user", "content": f"Grüße {n}. " * 100} for n in range(50)]


class Chat(TypedDict):
    messages: Annotated[list, operator.add]
    notes: list


def reply(state):
    return {"messages": [{"role": "assistant", "content": f"Reply {len(state['messages'])}"}]}


@pytest.fixture
def sent(monkeypatch):
    """The last word of each request's path, and its body."""
    requests, send = [], Connection._send

    async def note(connection, request):
        requests.append((request.url.path.rpartition("/")[2], request.content))
        return await send(connection, request)

    monkeypatch.setattr(Connection, "_send", note)
    return requests


@pytest.mark.parametrize("is_async", [False, True])
def test_a_new_process_opens_a_thread_in_one_call_and_sends_only_what_is_new(
    new_saver, sent, monkeypatch, is_async
):
    # On a busy machine, writes would otherwise give up waiting for their checkpoint.
    monkeypatch.setattr(invocations, "POLL_SECONDS", 0.5)
    chain(new_saver(), Chat, a=reply, b=reply).invoke({"messages": HISTORY}, CASE)
    graph = chain(new_saver(), Chat, a=reply, b=reply)
    sent.clear()

    call = graph.ainvoke if is_async else graph.invoke
    result = call({"messages": HISTORY[:1]}, CASE, durability="sync")
    result = run_apart(result) if is_async else result

    steps = [json.loads(body) for _, body in sent[1:]]
    assert sent[0][0] == "invocations"
    assert ["state_difference" in each for each in steps if "framework_id" in each] == [True] * 4
    # Writes that lose the race with their checkpoint go alone, but that is rare.
    assert len(steps) <= 5
    assert max(len(body) for _, body in sent) < 6000
    assert chain(new_saver(), Chat, a=reply, b=reply).get_state(CASE).values == result


def test_what_a_node_changes_in_place_is_saved(saver, new_saver):
    def redact(state):
        state["messages"][3]["content"] = state["messages"][3]["content"].upper()
        state["notes"][-1]["content"] = "Changed, in a channel that no node writes"
        return reply(state)

    given = json.loads(json.dumps({"messages": HISTORY, "notes": HISTORY}))
    nodes = {"a": reply, "b": redact, "c": reply}
    result = chain(saver, Chat, **nodes).invoke(given, CASE, durability="sync")

    assert result["notes"] != HISTORY
    assert chain(new_saver(), Chat, **nodes).get_state(CASE).values == result


def test_a_step_whose_base_is_not_its_parent_goes_whole(saver, new_saver, sent):
    graph, other = (chain(each, Chat, a=reply) for each in (saver, new_saver()))
    graph.invoke({"messages": HISTORY}, CASE)
    other.invoke({"messages": HISTORY[:1]}, CASE)
    sent.clear()

    graph.update_state(CASE, {"notes": ["Added"]})

    steps = [json.loads(body) for _, body in sent if b"parent_id" in body]
    assert ["state" in each for each in steps] == [False, True]
    values = other.get_state(CASE).values
    assert (len(values["messages"]), values["notes"]) == (53, ["Added"])
