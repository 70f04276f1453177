"""Waypost for LangGraph: a checkpointer, a gate for tools, questions for officers, and a worker."""

from waypost_client.langgraph.gate import aask, ask, gated, idempotency_key
from waypost_client.langgraph.saver import WaypostSaver
from waypost_client.langgraph.worker import awork, work

__all__ = ["WaypostSaver", "aask", "ask", "awork", "gated", "idempotency_key", "work"]
