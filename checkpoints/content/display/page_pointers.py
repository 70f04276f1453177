"""Pointers into a state, as they appear in a page's links.

They are JSON Pointers with two additions. They can lead into JSON inside a string, and a key that
is too long or too odd for a URL is given by its position, as `~n3`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from checkpoints.content.masking.credentials import DOT
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.values import Value

Path = tuple[str | int, ...]

_LONGEST_KEY = 60
_POSITION = re.compile(r"~n([0-9]{1,9})")


@dataclass(frozen=True, slots=True)
class More:
    """Something was left out. Call the same presenter with this `pointer` and `offset`."""

    pointer: str
    offset: int
    label: str
    """Such as "12 more messages"."""


def step(pointer: str, key: str | int, position: int) -> str:
    return pointer + (pointers.join([key]) if _fits_an_address(key) else f"/~n{position}")


def pointer_towards(path: Path) -> str:
    """As much of `path` as can be written without the state at hand."""
    return pointers.join([*takewhile(_fits_an_address, path)])


def _fits_an_address(key: str | int) -> bool:
    if isinstance(key, int):
        return True
    # Keys that are masked alike are numbered as they are met, which differs from page to page.
    return len(key) <= _LONGEST_KEY and key.isprintable() and DOT not in key


def follow(value: Value, path: Iterable[str | int]) -> tuple[Value, str]:
    """The value at `path`, and its pointer."""
    pointer = ""
    for key in path:
        value = unfold(value)
        if isinstance(value, dict):
            position = 0 if _fits_an_address(key) else list(value).index(str(key))
            value, pointer = value[str(key)], step(pointer, key, position)
        elif isinstance(value, list):
            value, pointer = value[int(key)], f"{pointer}/{key}"
        else:
            raise LookupError(pointer)
    return value, pointer


def find(value: Value, pointer: str) -> Value:
    """Raises `LookupError` if nothing is there, or if `pointer` is not a pointer."""
    first, *parts = pointer.split("/")
    if first:
        raise LookupError(pointer)
    for part in parts:
        value = unfold(value)
        if isinstance(value, dict) and (position := _POSITION.fullmatch(part)):
            value = list(value.values())[int(position[1])]
        else:
            value = pointers.resolve(value, "/" + part)
    return value
