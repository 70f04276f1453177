"""Answer a tool call with its recorded result, wherever in the graph the call is made.

LangChain's callbacks can refuse a call but not answer it, and a hand-written node holds its tools
where no copy of the graph can replace them. So the two public methods that every call goes
through, `BaseTool.run` and `BaseTool.arun`, are wrapped. Outside a replay the wrappers do nothing.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.prebuilt import ToolRuntime
from langgraph.prebuilt.tool_node import msg_content_output

from waypost_client import values
from waypost_client.errors import ActionFailed
from waypost_client.langgraph import schemas
from waypost_client.langgraph.gate import is_gated_function
from waypost_client.langgraph.parameters import injected_parameters
from waypost_client.replays.routes import Lookup, TrialRoutes
from waypost_client.replays.trials import current_trial
from waypost_client.runtime import complete

_ENTRANCES = ("invoke", "ainvoke", "run", "arun")

# Gives the trial's routes, for async code or not. It is set only while a graph is the candidate.
trial_routes: ContextVar[Callable[[bool], TrialRoutes]] = ContextVar("waypost_trial_routes")
# The name of the tool that the wrappers have let through.
admitted: ContextVar[str | None] = ContextVar("waypost_admitted_tool", default=None)


@functools.cache
def wrap_tools() -> None:
    """The wrappers stay, since a thread of the candidate's may outlive the replay."""
    run, arun = BaseTool.run, BaseTool.arun

    @functools.wraps(run)
    def replayed_run(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        call_id = kwargs.get("tool_call_id")
        if found := complete(_answer(tool, tool_input, call_id, is_async=False)):
            return _output(tool, found, call_id)
        with _admitting(tool):
            return run(tool, tool_input, *args, **kwargs)

    @functools.wraps(arun)
    async def replayed_arun(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        call_id = kwargs.get("tool_call_id")
        if found := await _answer(tool, tool_input, call_id, is_async=True):
            return _output(tool, found, call_id)
        with _admitting(tool):
            return await arun(tool, tool_input, *args, **kwargs)

    BaseTool.run, BaseTool.arun = replayed_run, replayed_arun  # type: ignore[method-assign, assignment]


def has_own_entrance(tool: BaseTool) -> bool:
    """Whether the tool's class has code that runs before the wrappers, or instead of them."""
    return any(
        name in vars(kind)
        for kind in type(tool).__mro__
        if not kind.__module__.startswith("langchain_core.")
        for name in _ENTRANCES
    )


@contextmanager
def _admitting(tool: BaseTool) -> Iterator[None]:
    token = admitted.set(tool.name)
    try:
        yield
    finally:
        admitted.reset(token)


async def _answer(
    tool: BaseTool, tool_input: Any, call_id: str | None, *, is_async: bool
) -> Lookup | None:
    """None lets the tool run. For one that has no answer and may not run, the trial ends."""
    trial = current_trial(f"A call of the tool {tool.name!r}")
    if trial is None or (routes_for := trial_routes.get(None)) is None:
        return None
    trial.count_call()
    if _only_claims(tool):
        return None
    routes = routes_for(is_async)
    if "Command" in str(_returns(tool)):
        why_not = "returns a Command, whose update is not in the record"
    else:
        why_not = "has no recorded result for these arguments"
        arguments = _arguments(tool, tool_input)
        as_json = {name: schemas.as_json(value, name) for name, value in arguments.items()}
        if found := await routes.recorded(tool.name, as_json):
            return found
        if call_id and tool.name not in trial.allowed:
            # In production the tool would not run either, and the model could correct itself.
            try:
                schemas.params_of(tool, arguments)
            except ActionFailed as fault:
                return Lookup(str(fault), is_error=True)
    await routes.require_allowed(tool.name, f"The tool {tool.name!r} {why_not}")
    return None


def _bodies(tool: BaseTool) -> list[Callable[..., Any]]:
    return [body for part in ("func", "coroutine") if (body := getattr(tool, part, None))]


def _only_claims(tool: BaseTool) -> bool:
    """Whether every way into the tool leads to the gate, which lets nothing through in a fork."""
    return type(tool) in (StructuredTool, Tool) and all(map(is_gated_function, _bodies(tool)))


def _returns(tool: BaseTool) -> Any:
    """The annotation of the tool's result, or `str` without one."""
    annotations = (getattr(inspect.unwrap(body), "__annotations__", {}) for body in _bodies(tool))
    return next(annotations, {}).get("return", str)


def _arguments(tool: BaseTool, tool_input: Any) -> dict[str, Any]:
    """The arguments as the model gave them, without those that the framework has added."""
    if not isinstance(tool_input, Mapping):
        return {next(iter(tool.args), "input"): tool_input}
    injected = schemas.injected_names(tool).union(*map(injected_parameters, _bodies(tool)))
    return {
        name: value
        for name, value in tool_input.items()
        if name not in injected and not isinstance(value, ToolRuntime)
    }


def _output(tool: BaseTool, found: Lookup, call_id: str | None) -> Any:
    """A model gets the message that it got on the day, and code gets the value in it."""
    if call_id is not None:
        content: Any = msg_content_output(found.result)
        status = "error" if found.is_error else "success"
        return ToolMessage(content, name=tool.name, tool_call_id=call_id, status=status)
    if isinstance(found.result, str) and _returns(tool) not in (str, "str"):
        with suppress(ValueError):
            return values.load(found.result.encode())
    return found.result
