"""A look-up's arguments by name, which is how Waypost matches them with an action's parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

_ANY_ARGUMENTS = inspect.signature(lambda *args, **kwargs: None)


def named_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> Mapping[str, Any]:
    """A lone dict names its own values, as an action's parameters do. Defaults are left out."""
    if len(args) == 1 and isinstance(args[0], Mapping) and not kwargs:
        return args[0]
    try:
        signature = inspect.signature(function)
    except ValueError:  # some functions that are written in C do not name their parameters
        signature = _ANY_ARGUMENTS
    named: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        is_keywords = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        named |= value if is_keywords else {name: value}
    return named
