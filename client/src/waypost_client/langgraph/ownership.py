"""Which graph a thread belongs to, so that a worker takes only its own."""

from typing import Any, NamedTuple, Self

from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.serde.types import TASKS
from langgraph.prebuilt import ToolNode

from waypost_client.langgraph.call_stack import Graph

_UNNAMED = "LangGraph"
_TRIGGER = "branch:to:"


class Outline(NamedTuple):
    """What is saved of a graph with each step: its name, if it was given one, nodes and tools."""

    name: str | None
    parts: list[str]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        tools = [f"{node}/{tool}" for node in graph.nodes for tool in _tools(graph, node)]
        nodes = [node for node in graph.nodes if not node.startswith("__")]
        return cls(None if graph.name == _UNNAMED else graph.name, sorted(nodes + tools))


def is_own(graph: Graph, saved_by: Outline | None, head: Checkpoint) -> bool:
    """`saved_by` is None for a thread that was imported, or saved by the first release."""
    if saved_by is None:
        return _can_continue(graph, head)
    outline = Outline.of(graph)
    if saved_by.name or saved_by == outline:
        return saved_by.name == outline.name
    # A graph that has only gained or only lost parts may be another version of the same one.
    then, now = set(saved_by.parts), set(outline.parts)
    return (then <= now or now <= then) and _can_continue(graph, head)


def due_nodes(checkpoint: Checkpoint) -> set[str]:
    values = checkpoint["channel_values"]
    due = {name.removeprefix(_TRIGGER) for name in values if name.startswith(_TRIGGER)}
    return due | {getattr(send, "node", "") for send in values.get(TASKS) or ()}


def _can_continue(graph: Graph, head: Checkpoint) -> bool:
    """Whether the graph has the nodes that run next, and a tool for the pending tool calls."""
    values, due = head["channel_values"], due_nodes(head)
    ran = {node for node in head["versions_seen"] if not node.startswith("__")}
    if not due <= graph.nodes.keys() or (ran and not due and ran.isdisjoint(graph.nodes)):
        return False
    tools = {tool for node in due for tool in _tools(graph, node)}
    called = {call["name"] for value in values.values() for call in _last_calls(value)}
    return not (tools and called and tools.isdisjoint(called))


def _tools(graph: Graph, node: str) -> list[str]:
    runnable = graph.nodes[node].bound
    return list(runnable.tools_by_name) if isinstance(runnable, ToolNode) else []


def _last_calls(value: Any) -> list[Any]:
    last = value[-1] if isinstance(value, list) and value else None
    return last.tool_calls if isinstance(last, AIMessage) else []
