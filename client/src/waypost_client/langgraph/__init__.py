"""Waypost for LangGraph: a checkpointer, a gate for tools, questions for officers, and a worker."""

from typing import TYPE_CHECKING, Any

from waypost_client.langgraph.actions import idempotency_key
from waypost_client.langgraph.gate import gated
from waypost_client.langgraph.questions import aask, ask
from waypost_client.langgraph.recording import ResultLost
from waypost_client.langgraph.saver import WaypostSaver
from waypost_client.langgraph.worker import awork, work

if TYPE_CHECKING:
    from waypost_client.langgraph.middleware import GateMiddleware as GateMiddleware

__all__ = ["ResultLost", "WaypostSaver", "aask", "ask", "awork", "gated", "idempotency_key", "work"]


def __getattr__(name: str) -> Any:
    """`GateMiddleware` is imported on demand, since only it needs the package `langchain`."""
    if name == "GateMiddleware":
        from waypost_client.langgraph.middleware import GateMiddleware

        return GateMiddleware
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
