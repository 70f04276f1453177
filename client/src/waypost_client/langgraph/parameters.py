"""A gated function's arguments as the parameters that a reviewer sees, and back."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg
from langchain_core.tools.base import _DirectlyInjectedToolArg
from langgraph.runtime import Runtime
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from waypost_client import values
from waypost_client.errors import ActionFailed, NotJSON

_INJECTED = (InjectedToolArg, _DirectlyInjectedToolArg, Runtime)


class Arguments:
    """`params` leaves out what the framework injects, such as the config or the graph's state."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        signature = inspect.signature(function)
        self._bound = signature.bind(*args, **kwargs)
        self._bound.apply_defaults()
        try:
            self._hints = typing.get_type_hints(function, include_extras=True)
        except NameError:  # a type that is imported only for the type checker
            self._hints = {}
        self.params = {
            name: _as_json(value, name)
            for name, value in self._bound.arguments.items()
            if name not in ("self", "cls") and not _is_injected(self._hints.get(name))
        }

    def approved(self, params: Any) -> inspect.BoundArguments:
        """The arguments with a reviewer's edits. Raises `ActionFailed` if those do not fit."""
        if not isinstance(params, Mapping) or params.keys() != self.params.keys():
            raise ActionFailed(f"The parameters must be just these: {_names(self.params)}.")
        for name, value in params.items():
            if values.dump(value) != values.dump(self.params[name]):
                self._bound.arguments[name] = self._typed(name, value)
        return self._bound

    def _typed(self, name: str, value: Any) -> Any:
        try:
            return TypeAdapter(self._hints.get(name, Any)).validate_python(value)
        except (TypeError, ValueError, RuntimeError):
            raise ActionFailed(f"The function does not take the edited value of {name}.") from None


def _as_json(value: Any, name: str) -> Any:
    try:
        return values.round_trip(value, name)
    except NotJSON as fault:
        try:
            return values.round_trip(to_jsonable_python(value), name)
        except ValueError:
            raise fault from None


def _is_injected(hint: Any) -> bool:
    parts = (hint, *typing.get_args(hint), *getattr(hint, "__metadata__", ()))
    kinds = [typing.get_origin(part) or part for part in parts]
    return any(
        kind is RunnableConfig
        or isinstance(kind, _INJECTED)
        or (isinstance(kind, type) and issubclass(kind, _INJECTED))
        for kind in kinds
    )


def _names(names: Collection[str]) -> str:
    return ", ".join(names) or "none"
