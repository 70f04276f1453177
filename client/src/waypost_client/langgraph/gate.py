"""Put a function or a tool behind a claim."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast, overload

from langchain_core.tools import BaseTool, ToolException

from waypost_client.langgraph.actions import FOR_THE_MODEL, GatedAction, key_in_thread
from waypost_client.langgraph.call_stack import calling_tool
from waypost_client.langgraph.parameters import Arguments
from waypost_client.langgraph.tasks import Task
from waypost_client.langgraph.tool_results import ToolUse
from waypost_client.runtime import complete

F = TypeVar("F", bound=Callable[..., Any] | BaseTool)
FromParams: TypeAlias = str | Callable[[dict[str, Any]], str] | None

_BODIES = ("func", "coroutine")
_MARK = "is_gated"


@overload
def gated(target: F, /) -> F: ...
@overload
def gated(
    *, name: str | None = None, summary: FromParams = None, key: FromParams = None
) -> Callable[[F], F]: ...
def gated(
    target: Any = None,
    /,
    *,
    name: str | None = None,
    summary: FromParams = None,
    key: FromParams = None,
) -> Any:
    """Run a function or a tool only when Waypost says go, and once. Until then the graph waits.

    `summary` and `key` are format strings over the parameters, or functions of them. A tool tells
    the model of a reviewer's edit or rejection.
    """
    if target is None:
        return functools.partial(gated, name=name, summary=summary, key=key)
    if not isinstance(target, BaseTool):
        if not callable(target):
            raise TypeError('Write @gated, or name its options: @gated(name="refund").')
        return _Gate(name or target.__name__, summary, key).around(target)
    gate = _Gate(name or target.name, summary, key, tool=target)
    bodies = {part: body for part in _BODIES if (body := getattr(target, part, None))}
    if not bodies:
        raise TypeError("Gate a tool made by @tool, or the function that this tool calls.")
    changes: dict[str, Any] = {part: gate.around(body) for part, body in bodies.items()}
    # The gate raises `ToolException` only with text that is meant for the model.
    changes["handle_tool_error"] = True
    return target.model_copy(update=changes)


def is_gated(tool: BaseTool | None) -> bool:
    return any(is_gated_function(getattr(tool, part, None)) for part in _BODIES)


def is_gated_function(function: object) -> bool:
    return hasattr(function, _MARK)


@dataclass(frozen=True)
class _Gate:
    name: str
    summary: FromParams
    key: FromParams
    tool: BaseTool | None = None

    def around(self, function: F) -> F:
        body = cast(Callable[..., Any], function)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise TypeError("A generator does its work after it returns, so it cannot be gated.")

        @functools.wraps(body)
        def call(*args: Any, **kwargs: Any) -> Any:
            arguments = Arguments(body, args, kwargs, self.tool or calling_tool())
            return complete(self._call(Task(is_async=False), arguments))

        @functools.wraps(body)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            arguments = Arguments(body, args, kwargs, self.tool or calling_tool())
            return await self._call(Task(is_async=True), arguments)

        wrapper = call_async if inspect.iscoroutinefunction(body) else call
        setattr(wrapper, _MARK, True)
        return cast(F, wrapper)

    async def _call(self, task: Task, arguments: Arguments) -> Any:
        key = _fill(self.key, arguments.params)
        key = key or await key_in_thread(task, self.name, arguments.as_declared)
        summary = _fill(self.summary, arguments.params)
        arguments.match_stored_params(task.invocation.sole_parameters.get(key))
        call_id = arguments.tool_call_id or task.tool_call_id
        use = ToolUse.of(arguments.tool, call_id) if arguments.tool else None
        action = GatedAction(task, self.name, key, arguments.params, summary, use)
        try:
            resolve = task.threads.runtime.resolve
            recorded = await action.run(lambda approved: resolve(arguments.call(approved)))
        except FOR_THE_MODEL as error:
            if self.tool:
                raise ToolException(action.for_model(error)) from error
            if use is None or use.call_id is None:
                raise
            # Below `@tool`, the gate cannot give the tool a handler for errors.
            message = use.error(action.for_model(error))
            return (message, None) if use.returns_pair else message
        return use.output(recorded, action.params, action.ran) if use else recorded.result


def _fill(template: FromParams, params: dict[str, Any]) -> str | None:
    if template is None:
        return None
    return template.format_map(params) if isinstance(template, str) else template(params)
