"""JSON Pointers (RFC 6901), which name a place in a state or in an action's parameters."""

import re
from collections.abc import Iterable

from checkpoints.reading.values import Value

_POINTER = re.compile(r"(?:/(?:[^/~]|~[01])*)*")
_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")


def is_pointer(text: str) -> bool:
    return _POINTER.fullmatch(text) is not None


def join(path: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def split(pointer: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def resolve(value: Value, pointer: str) -> Value:
    """Raises `LookupError` if nothing is there."""
    for part in split(pointer):
        if isinstance(value, dict):
            value = value[part]
        elif isinstance(value, list) and _INDEX.fullmatch(part):
            value = value[int(part)]
        else:
            raise LookupError(pointer)
    return value
