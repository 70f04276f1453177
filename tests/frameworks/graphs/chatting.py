"""Agents around a scripted model, which refuses a history that a model's API would refuse."""

import uuid
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition

from tests.event_loops import run_apart
from tests.frameworks.graphs.building import CASE, chain
from waypost_client import langgraph as waypost


def require_valid(messages):
    """Each tool call is directly followed by its one result."""
    due = []
    for message in messages:
        if isinstance(message, ToolMessage):
            assert message.tool_call_id in due, messages
            due.remove(message.tool_call_id)
        else:
            assert not due, messages
            due = [call["id"] for call in getattr(message, "tool_calls", ())]
    assert not due, messages


def calls(*wanted):
    """Takes pairs of a tool's name and its arguments."""
    made = [{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in wanted]
    return AIMessage("", tool_calls=made)


def results(messages):
    return [message for message in messages if isinstance(message, ToolMessage)]


class Model(BaseChatModel):
    """Says the next of its `turns`. After those, it repeats the last message that it was given."""

    turns: list[Any]

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        require_valid(messages)
        said = self.turns.pop(0) if self.turns else AIMessage(f"Re: {messages[-1].text}")
        return ChatResult(generations=[ChatGeneration(message=said)])


class DeltaMessages(TypedDict):
    messages: Annotated[list, DeltaChannel(lambda old, new: add_messages(old, _flat(new)))]


def _flat(updates):
    return [message for update in updates for message in update]


def by_hand(saver, model, tools, state=MessagesState):
    graph = StateGraph(state).add_edge(START, "model").add_edge("tools", "model")
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools)).add_conditional_edges("model", tools_condition)
    return graph.compile(checkpointer=saver)


def build(kind, saver, model, tools, unclaimed=(), **options):
    """Each of `tools` is behind the gate, in the way that `kind` names."""
    if kind == "middleware":
        gate = waypost.GateMiddleware(interrupt_on={each.name: True for each in tools})
        tools = [*tools, *unclaimed]
        return create_agent(model, tools, middleware=[gate], checkpointer=saver, **options)
    tools = [*map(waypost.gated, tools), *unclaimed]
    if kind == "create_agent":
        return create_agent(model, tools, checkpointer=saver, **options)
    if kind == "subgraph":
        return chain(saver, MessagesState, agent=create_agent(model, tools))
    state = DeltaMessages if kind == "delta" else options.get("state_schema", MessagesState)
    return by_hand(saver, model, tools, state)


class Chat:
    """An app and its worker. `kind` may begin with "async"."""

    def __init__(self, kind, saver, tools, *turns, **options):
        self.is_async, self.model = kind.startswith("async"), Model(turns=list(turns))
        self.graph = build(kind.removeprefix("async "), saver, self.model, tools, **options)

    def invoke(self, given, config=CASE):
        if self.is_async:
            return run_apart(self.graph.ainvoke(given, config))
        return self.graph.invoke(given, config)

    def say(self, words):
        return self.invoke({"messages": [HumanMessage(words)]})

    def work(self):
        """The replies that reach the app."""
        replies = []
        options = {"once": True, "on_reply": replies.append}
        if self.is_async:
            outcomes = run_apart(waypost.awork(self.graph, **options))
        else:
            outcomes = waypost.work(self.graph, **options)
        assert [each.error for each in outcomes if each.error] == []
        return [each.result["messages"][-1].text for each in replies]

    @property
    def messages(self):
        return self.graph.get_state(CASE).values["messages"]
