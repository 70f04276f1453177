"""A gated function's arguments as the parameters that a reviewer sees, and back."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId
from langchain_core.tools.base import _DirectlyInjectedToolArg
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime
from pydantic import TypeAdapter

from waypost_client import values
from waypost_client.errors import ActionFailed
from waypost_client.langgraph import schemas

_INJECTED = (InjectedToolArg, _DirectlyInjectedToolArg, Runtime)
_VAR_KEYWORD = inspect.Parameter.VAR_KEYWORD


class Arguments:
    """`params` leaves out what the framework injects, such as the config or the graph's state.

    What the function takes as `**arguments` stands among the others in `params`, and under that
    one name in `as_declared`, from which keys are made.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        tool: BaseTool | None,
    ) -> None:
        self.tool, self._function = tool, function
        signature = inspect.signature(function)
        self._bound = signature.bind(*args, **kwargs)
        self._bound.apply_defaults()
        self._hints = _hints_of(function)
        given = {
            name: value
            for name, value in self._bound.arguments.items()
            if name not in ("self", "cls") and not _is(self._hints.get(name), _INJECTED)
        }
        self._rest = next(
            (name for name in given if signature.parameters[name].kind is _VAR_KEYWORD), None
        )
        if self._rest and tool:
            hidden = schemas.injected_names(tool)
            given[self._rest] = {k: v for k, v in given[self._rest].items() if k not in hidden}
        self.as_declared = {name: schemas.as_json(value, name) for name, value in given.items()}
        self.params = self._flat(self.as_declared)

    @property
    def tool_call_id(self) -> str | None:
        """The id that was injected, if the function asks for it."""
        for name, value in self._bound.arguments.items():
            if isinstance(value, ToolRuntime):
                return value.tool_call_id
            if _is(self._hints.get(name), (InjectedToolCallId,)):
                return str(value)
        return None

    def match_stored_params(self, sole_parameter: str | None) -> None:
        """Actions stored by the first release have nested `**arguments`, and a claim must match."""
        if self._rest and sole_parameter == self._rest and self._rest not in self.params:
            self.params = self.as_declared

    def call(self, params: Any) -> Any:
        """Call the function with a reviewer's edits. Raises `ActionFailed` if those do not fit."""
        if values.dump(params) != values.dump(self.params):
            if not isinstance(params, Mapping):
                raise ActionFailed(f"The parameters must be these: {_names(self.params)}.")
            self._edit(self._flat(params) if self.params is self.as_declared else dict(params))
        return self._function(*self._bound.args, **self._bound.kwargs)

    def _flat(self, declared: Mapping[str, Any]) -> dict[str, Any]:
        flat = dict(declared)
        if self._rest and isinstance(flat.get(self._rest), Mapping):
            flat |= flat.pop(self._rest)
        return flat

    def _edit(self, params: dict[str, Any]) -> None:
        asked, named = self._flat(self.as_declared), self.as_declared.keys() - {self._rest}
        # Only a tool's schema says which of its `**arguments` may be added or left out.
        is_open = self._rest and self.tool
        if not (named <= params.keys() if is_open else params.keys() == asked.keys()):
            raise ActionFailed(f"The parameters must be just these: {_names(asked)}.")
        typed = schemas.checked_edit(self.tool, asked, params) if self.tool else {}
        rest = self._bound.arguments.get(self._rest or "", {})
        for name in asked.keys() - params.keys():
            del rest[name]
        for name in schemas.edited_names(asked, params):
            value = typed[name] if name in typed else self._typed(name, params[name])
            (self._bound.arguments if name in named else rest)[name] = value

    def _typed(self, name: str, value: Any) -> Any:
        try:
            return TypeAdapter(self._hints.get(name, Any)).validate_python(value)
        except (TypeError, ValueError, RuntimeError):
            raise ActionFailed(f"The function does not take the edited value of {name}.") from None


def injected_parameters(function: Callable[..., Any]) -> set[str]:
    return {name for name, hint in _hints_of(function).items() if _is(hint, _INJECTED)}


def _hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # a type only for the type checker, or a callable object
        return {}


def _is(hint: Any, classes: tuple[type, ...]) -> bool:
    """Whether the type is, or is annotated with, one of these. The config counts as injected."""
    parts = (hint, *typing.get_args(hint), *getattr(hint, "__metadata__", ()))
    kinds = [typing.get_origin(part) or part for part in parts]
    return any(
        (kind is RunnableConfig and classes is _INJECTED)
        or isinstance(kind, classes)
        or (isinstance(kind, type) and issubclass(kind, classes))
        for kind in kinds
    )


def _names(names: Collection[str]) -> str:
    return ", ".join(names) or "none"
