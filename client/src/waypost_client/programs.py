"""Program names, by which a worker tells its own runs from those of the agent's other functions."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def name_of(function: Callable[..., Any]) -> str:
    """Such as `refunds.agent.handle`, which is the same in every process that has the function."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return name_of(function.func) + _given(*function.args, *function.keywords.values())
    if inspect.ismethod(function):
        owner = function.__self__
        return f"{name_of(owner if inspect.isclass(owner) else type(owner))}.{function.__name__}"
    if not hasattr(function, "__qualname__"):
        return name_of(type(function))
    if function.__name__ == "<lambda>":
        return _name_of_lambda(function)
    name = f"{_module_name(function.__module__)}.{function.__qualname__}"
    if inspect.isfunction(function):
        return name + _given(*_enclosed(function))
    return name


def is_among(program: str | None, names: Sequence[str]) -> bool:
    """Whether a worker with these names takes a run that `program` started.

    A script does not always know its package, so a name may lack its first parts. A run that
    names no program is any worker's.
    """
    return program is None or any(
        f".{program}".endswith(f".{name}") or f".{name}".endswith(f".{program}") for name in names
    )


def _given(*arguments: Any) -> str:
    """Name the wrapped functions, so that one wrapper around different functions differs."""
    functions = [
        f"{_module_name(each.__module__).rpartition('.')[2]}:{each.__name__}"
        for each in arguments
        if inspect.isfunction(each)
    ]
    return f"({', '.join(functions)})" if functions else ""


def _enclosed(function: Callable[..., Any]) -> list[Any]:
    found = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is only set later
            found.append(cell.cell_contents)
    return found


def _name_of_lambda(function: Callable[..., Any]) -> str:
    """A lambda that uses exactly one function takes that function's name."""
    code = function.__code__
    used = [*map(function.__globals__.get, code.co_names), *_enclosed(function)]
    match [each for each in used if inspect.isfunction(each) and each is not function]:
        case [called]:
            return name_of(called)
    return f"lambda({', '.join(sorted({*code.co_names, *code.co_freevars}))})"


def _module_name(name: str) -> str:
    """For the main script, the name under which another process would import it."""
    if name not in ("__main__", "__mp_main__"):
        return name
    main = sys.modules[name]
    if main.__spec__:
        return main.__spec__.name
    if not hasattr(main, "__file__"):
        return "__main__"
    path = Path(str(main.__file__)).resolve()
    parts = [path.stem]
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)
