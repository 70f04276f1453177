"""The model learns what really ran."""

import dataclasses
import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import AgentState
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, SecretStr, field_validator

from tests.frameworks.graphs.building import CASE, chain, start
from tests.frameworks.graphs.chatting import Chat, Model, by_hand, calls, results
from waypost_client import langgraph as waypost
from waypost_client import values
from waypost_client.langgraph import gated, work

REFUND = ("refund", {"amount": 240})
SCHEMA = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}, "note": {"type": "string"}},
    "required": ["amount"],
}


class Account(AgentState):
    balance: Decimal


@pytest.fixture
def adapted(paid):
    """A tool as LangChain's MCP adapters make them."""

    def own_errors_only(error):
        raise error

    async def call(**arguments):
        paid.append(arguments)
        return [{"type": "text", "text": "Refund sent."}], {"structured_content": {"id": 7}}

    return StructuredTool(
        name="refund",
        description="Refund an amount.",
        args_schema=SCHEMA,
        coroutine=call,
        response_format="content_and_artifact",
        handle_tool_error=own_errors_only,
    )


def crediting(paid):
    @tool
    def free_credit(call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Credit the account."""
        paid.append("credit")
        done = ToolMessage("Credited", tool_call_id=call_id)
        return Command(update={"balance": Decimal("12.50"), "messages": [done]})

    return free_credit


@pytest.mark.parametrize("kind", ["create_agent", "middleware", "async by hand"])
def test_the_model_is_told_of_an_edit_and_again_when_it_is_replayed(
    saver, desk, officers, tools, paid, kind
):
    chat = Chat(kind, saver, tools, calls(REFUND))
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "edit", params={"amount": 125})

    [reply] = chat.work()
    officers.decide(officers.roll_back(desk.run, desk.checkpoint("model")["seq"]), "approve")

    assert ("amount was 125 instead of 240" in reply, reply.endswith("Refund sent.")) == (
        True,
        True,
    )
    assert (chat.work(), paid) == ([reply], [125])


def test_a_gate_below_the_tool_decorator_tells_the_model_too(saver, desk, officers, paid):
    @tool
    @gated
    def refund(amount: Annotated[int, Field(le=500)]) -> dict:
        """Refund an amount."""
        paid.append(amount)
        return {"sent": True}

    turn = calls(*(("refund", {"amount": n}) for n in (1, 2, 3)))
    graph = by_hand(saver, Model(turns=[turn]), [refund])
    graph.invoke({"messages": [("user", "Refund me")]}, CASE)
    reviews = {review.action.params["amount"]: review for review in desk.pending()}
    officers.decide(reviews[1], "edit", params={"amount": 125})
    officers.decide(reviews[2], "reject", reason="Refunded last week")
    officers.decide(reviews[3], "edit", params={"amount": 501})

    edited, rejected, unfit = results(work(graph, once=True)[0].result["messages"])

    assert ("125 instead of 1" in edited.text, '{"sent": true}' in edited.text) == (True, True)
    assert (rejected.status, "Refunded last week" in rejected.text) == ("error", True)
    assert (unfit.status, "less than or equal to 500" in unfit.text, paid) == ("error", True, [125])


@pytest.mark.parametrize("kind", ["async create_agent", "async middleware"])
def test_the_parameters_follow_the_tools_schema(saver, desk, officers, adapted, paid, kind):
    chat = Chat(kind, saver, [adapted], calls(*(("refund", {"amount": n}) for n in (1, 2, 3))))
    chat.say("Refund me")
    reviews = {review.action.params["amount"]: review for review in desk.pending()}
    officers.decide(reviews[1], "edit", params={"amount": 125, "note": "Half"})
    officers.decide(reviews[2], "reject", reason="Refunded last week")
    officers.decide(reviews[3], "edit", params={"amount": "lots"})

    chat.work()

    edited, rejected, unfit = results(chat.messages)
    assert paid == [{"amount": 125, "note": "Half"}]
    assert ("125 instead of 1" in edited.content[0]["text"], edited.content[1]["text"]) == (
        *(True, "Refund sent."),
    )
    assert edited.artifact == {"structured_content": {"id": 7}}
    assert ("Refunded last week" in rejected.text, "'integer'" in unfit.text) == (True, True)


@pytest.mark.parametrize("kind", ["create_agent", "middleware"])
def test_an_edit_runs_exactly_as_it_was_approved_or_not_at_all(saver, desk, officers, paid, kind):
    class Order(BaseModel):
        amount: int = Field(alias="sum")

        @field_validator("amount")
        @classmethod
        def capped(cls, amount):
            return min(amount, 200)

    refund = tool("refund", description="Refund.", args_schema=Order)(
        lambda amount: paid.append(amount)
    )
    chat = Chat(kind, saver, [refund], calls(*(("refund", {"sum": n}) for n in (1, 2))))
    chat.say("Refund me")
    reviews = {review.action.params["amount"]: review for review in desk.pending()}
    officers.decide(reviews[1], "edit", params={"amount": 125})
    officers.decide(reviews[2], "edit", params={"amount": 240})

    chat.work()

    assert (paid, "into another" in results(chat.messages)[1].text) == ([125], True)


def test_a_summary_can_name_what_a_function_takes_as_keywords(saver, desk):
    pay = gated(name="pay", summary="Pay {amount}")(lambda **arguments: None)

    start(chain(saver, pay=lambda _: pay(amount=7)))

    assert [(each.summary, each.action.params) for each in desk.pending()] == [
        ("Pay 7", {"amount": 7})
    ]


def test_an_action_that_was_claimed_with_nested_arguments_is_not_done_again(saver, desk, paid):
    def graph(pay):
        return chain(saver, step=lambda _: {"log": [pay(), interrupt("Happy?")]})

    as_stored = gated(name="free_pay")(lambda arguments: paid.append(arguments) or "Receipt")
    start(graph(lambda: as_stored({"amount": 5})))
    pay = gated(name="free_pay")(lambda **arguments: paid.append(arguments))

    done = graph(lambda: pay(amount=5)).invoke(Command(resume="Yes"), CASE)

    assert (done["log"], paid) == (["Receipt", "Yes"], [{"amount": 5}])


def test_a_command_comes_back_when_its_node_runs_again(saver, desk, officers, tools, paid):
    turn = calls(("free_credit", {}), REFUND)
    chat = Chat("by hand", saver, [crediting(paid), *tools], turn, state_schema=Account)
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    chat.work()

    assert [each.text for each in results(chat.messages)] == ["Credited", "Refund sent."]
    assert (chat.graph.get_state(CASE).values["balance"], paid) == (
        Decimal("12.50"),
        ["credit", 240],
    )


@pytest.mark.parametrize("kind", ["by hand", "middleware"])
def test_a_replayed_command_answers_the_new_call(saver, desk, officers, paid, kind):
    chat = Chat(kind, saver, [crediting(paid)], calls(("free_credit", {})), state_schema=Account)
    chat.say("Credit me")
    officers.decide(officers.roll_back(desk.run, desk.checkpoint("Started")["seq"]), "approve")
    chat.model.turns.append(again := calls(("free_credit", {})))

    assert (chat.work(), paid) == (["Re: Credited"], ["credit"])
    assert results(chat.messages)[0].tool_call_id == again.tool_calls[0]["id"]
    assert chat.graph.get_state(CASE).values["balance"] == Decimal("12.50")


def test_a_result_that_cannot_be_recorded_is_an_error_when_it_is_needed_again(saver, desk, paid):
    @gated
    def free_open():
        paid.append(1)
        return object()

    graph = chain(saver, step=lambda _: {"log": [bool(free_open()), interrupt("Happy?")]})
    start(graph)

    with pytest.raises(RuntimeError, match="free_open was done, but its result could not be"):
        graph.invoke(Command(resume="Yes"), CASE)
    assert (desk.actions()[0].status, paid) == ("done", [1])


def test_what_a_person_types_as_a_result_is_never_deserialized(saver, desk, officers, tmp_path):
    @gated
    def free_wire():
        raise TimeoutError

    graph = chain(saver, wire=lambda _: {"log": [free_wire()]})
    start(graph)
    made = {"__extension__": 0, "value": ["os", "mkdir", str(tmp_path / "made")]}
    typed = {"langgraph_serializer": "msgpack", "tool_call_id": None, "value": made}
    officers.record(desk.actions()[0], ok=True, result=typed)

    [outcome] = work(graph, once=True)

    assert (type(outcome.error), list(tmp_path.iterdir())) == (waypost.ResultLost, [])


def test_secrets_in_a_serialized_result_are_masked_for_people(saver, desk, officers):
    made = {"login": SecretStr("plain-looking"), "password": "correct-horse", "who": "Ada"}
    free_open = gated(name="free_open")(lambda: made)
    start(chain(saver, step=lambda _: free_open() and None))

    shown = json.dumps(desk.get(f"actions/{desk.actions()[0].action_id}"))

    assert ["plain-looking" in shown, "correct-horse" in shown, "Ada" in shown] == [
        False,
        False,
        True,
    ]


@dataclasses.dataclass
class Receipt:
    content: object


SERIALIZABLE = st.recursive(
    st.none()
    | st.floats(allow_nan=False)
    | st.integers(-(2**63), 2**63)
    | st.binary(max_size=4)
    | st.text(max_size=4)
    | st.sampled_from([datetime(2027, 1, 2, tzinfo=UTC), Decimal("1.50"), {1, 2}, SecretStr("s")]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "__bytes__", "__class__", 1]), inner, max_size=3)
        | st.builds(Receipt, inner)
    ),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(SERIALIZABLE)
def test_what_langgraph_can_serialize_comes_back(content):
    from waypost_client.langgraph.recording import record_of, replay

    serde = JsonPlusSerializer(allowed_msgpack_modules=True)
    stored = values.round_trip(record_of(serde, Receipt(content), None))

    assert replay(serde, "pay", stored, by_person=False).result == Receipt(content)
