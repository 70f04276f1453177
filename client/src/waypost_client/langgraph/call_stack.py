"""Who is calling, where LangGraph and LangChain do not say.

A checkpointer is told neither which graph reads from it nor with what input, and a function is not
told that a tool runs it. The call stack knows, and only public methods' arguments are read from it.
"""

import inspect
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

Graph: TypeAlias = Pregel[Any, Any, Any, Any]

_GRAPH_FILE = inspect.getfile(Pregel)
_RUNNING = ("stream", "astream")
_UPDATING = ("bulk_update_state", "abulk_update_state")


class GraphCall(NamedTuple):
    """`inputs` has the input of a call that runs the graph, or the values of `update_state`."""

    graph: Graph
    inputs: list[Any]
    runs: bool


def graph_call() -> GraphCall | None:
    """The graph call that is reading a checkpoint now, or None if that call only reads."""
    frame = inspect.currentframe()
    while frame and not _is_public_method_of_graph(frame):
        frame = frame.f_back
    if frame is None or frame.f_code.co_name not in (*_RUNNING, *_UPDATING):
        return None
    arguments = frame.f_locals
    if frame.f_code.co_name in _RUNNING:
        return GraphCall(arguments["self"], [arguments["input"]], runs=True)
    updates = [update[0] for step in arguments["supersteps"] for update in step]
    return GraphCall(arguments["self"], updates, runs=False)


def calling_tool() -> BaseTool | None:
    """The tool whose function is calling this one, if there is such a tool."""
    frame = inspect.currentframe()
    caller = frame.f_back.f_back if frame and frame.f_back else None
    if caller is None or caller.f_code.co_name not in ("_run", "_arun"):
        return None
    tool = caller.f_locals.get("self")
    # A subclass with a `_run` of its own may go on to use what the function returns.
    return tool if isinstance(tool, BaseTool) and hasattr(tool, "func") else None


def _is_public_method_of_graph(frame: FrameType) -> bool:
    code = frame.f_code
    return code.co_filename == _GRAPH_FILE and hasattr(Pregel, code.co_name)
