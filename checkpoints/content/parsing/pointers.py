"""JSON Pointers (RFC 6901), which name a place in a state or in an action's parameters."""

import re
from collections.abc import Iterable

from checkpoints.content.parsing.values import Value

EACH = "*"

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
        value = _child(value, part)
    return value


def resolve_each(value: Value, pointer: str) -> tuple[list[Value], bool]:
    """With `*` for each item of a list. Returns what is there, and whether nothing was missing."""
    found, is_complete = [value], True
    for part in split(pointer):
        parents, found = found, []
        for parent in parents:
            if part == EACH and isinstance(parent, list):
                found += parent
                continue
            try:
                found.append(_child(parent, part))
            except LookupError:
                is_complete = False
    return found, is_complete


def _child(value: Value, part: str) -> Value:
    if isinstance(value, dict):
        return value[part]
    if isinstance(value, list) and _INDEX.fullmatch(part):
        return value[int(part)]
    raise LookupError(part)
