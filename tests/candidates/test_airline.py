"""The recorded airline chats through LangGraph, and two versions of their model."""

import json

import pytest
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool

from tests.airline import airline_records
from tests.candidates.conftest import actions_of, new_name
from tests.frameworks.graphs.chatting import Model, by_hand, calls
from tests.gate.airline_agent import CHANGE_THE_WORLD, tool_calls
from waypost_client import ActionFailed
from waypost_client.langgraph import gated


def recorded(number, place):
    messages = airline_records()[number]["traj"]
    message = messages[place] if place < len(messages) else {"role": "assistant", "content": "Bye."}
    return convert_to_messages([message | {"id": f"{number}-{place}"}])[0]


class Recording(Model):
    """Says what the model said at this place in the chat, after `rewrite` has had its way."""

    rewrite: object = None

    def _generate(self, messages, stop=None, run_manager=None, **options):
        number, place = int(messages[0].id.partition("-")[0]), len(messages)
        said = recorded(number, place)
        if not isinstance(said, AIMessage):
            said = AIMessage("Anything else?")
        self.turns.append((number, place))
        said = (self.rewrite and self.rewrite(number, said, messages)) or said
        return ChatResult(generations=[ChatGeneration(message=said)])


def airline_graph(saver, model, world):
    def tool(name):
        def call(**arguments):
            return world(name)

        made = StructuredTool(
            name=name, description=name, args_schema={"type": "object"}, func=call
        )
        return gated(made) if name in CHANGE_THE_WORLD else made

    names = {name for record in airline_records() for _, name, _, _ in tool_calls(record)}
    return by_hand(saver, model, [*map(tool, sorted(names))])


def turns_with_actions(record):
    """The place of each user's message that led to an action."""
    places, start = [], 0
    for place, message in enumerate(record["traj"]):
        start = place if message["role"] == "user" else start
        names = {call["function"]["name"] for call in message.get("tool_calls") or ()}
        if names & set(CHANGE_THE_WORLD) and start not in places:
            places.append(start)
    return places


@pytest.fixture(scope="module")
def actions(saver, production):
    """Each action, with its chat's number. Turns without one are given as history, to be quick."""
    model = Recording(turns=[])

    def world(name):
        number, place = model.turns[-1]
        result = recorded(number, place + 1).content
        if name in CHANGE_THE_WORLD and result.startswith("Error"):
            raise ActionFailed(result)
        return result

    graph, found = airline_graph(saver, model, world), []
    for number, record in enumerate(airline_records()):
        thread, known = new_name(), 0
        for start in turns_with_actions(record):
            messages = [recorded(number, place) for place in range(known, start + 1)]
            config = {"configurable": {"thread_id": thread}}
            known = len(graph.invoke({"messages": messages}, config, durability="sync")["messages"])
        found += [(number, action) for action in actions_of(production, thread)]
    assert len(found) == 58
    assert {action.status for _, action in found} == {"done", "failed"}
    return found


def replay(start_replay, actions, saver, rewrite=None):
    """The verdicts that are not `same`, by chat, and the number of cases."""
    reached = []
    started = start_replay([action for _, action in actions])
    graph = airline_graph(saver, Recording(turns=[], rewrite=rewrite), reached.append)
    summary = started.client.replay(graph, version="v2")

    assert reached == []
    chat_of = {action.action_id: number for number, action in actions}
    cases = started.cases()
    assert sorted(each for case in cases for each in case["action_ids"]) == sorted(chat_of)
    assert len(cases) == summary.cases == sum(len(turns_with_actions(r)) for r in airline_records())
    return sorted(
        (chat_of[case["action_ids"][0]], case["verdict"], case["why_not_run"])
        for case in cases
        if case["verdict"] != "same"
    )


def test_a_model_that_repeats_the_recording_is_the_same_in_every_case(start_replay, actions, saver):
    assert replay(start_replay, actions, saver) == []


def test_three_amounts_changed_two_actions_dropped_and_one_added(start_replay, actions, saver):
    def rewrite(number, said, messages):
        name, args = next(((c["name"], c["args"]) for c in said.tool_calls), (None, None))
        if number in (37, 45) and name == "send_certificate":
            return calls((name, args | {"amount": args["amount"] + 50}))
        if number == 10 and name == "book_reservation":
            args = json.loads(json.dumps(args))
            args["payment_methods"][0]["amount"] += 1
            return calls((name, args))
        if number in (31, 41) and name == "cancel_reservation":
            return AIMessage("I cannot cancel that.")
        if number == 43 and messages[-1].name == "update_reservation_passengers":
            return calls(("send_certificate", {"user_id": "anya_garcia_5901", "amount": 100}))
        return None

    assert replay(start_replay, actions, saver, rewrite) == [
        (10, "changed", None),
        (31, "dropped", None),
        (37, "changed", None),
        (41, "dropped", None),
        (43, "added", None),
        (45, "changed", None),
    ]
