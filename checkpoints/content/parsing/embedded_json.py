"""JSON inside strings, as tool arguments and results usually are."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from checkpoints.content.parsing.value_counts import has_more_values, separators
from checkpoints.content.parsing.values import Number, Value

_DEEPEST = 40
_MOST_VALUES = 1_000_000


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _every_pair(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    """A repeated key is numbered, so that its value is neither unseen nor unmasked."""
    fields: dict[str, Value] = {}
    for number, (key, value) in enumerate(pairs, 1):
        while key in fields:
            key = f"({number}) {key}"
        fields[key] = value
    return fields


_DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=_refuse, object_pairs_hook=_every_pair
)


class Unfolder:
    """Parses the JSON inside strings and caches it, up to a million values in total."""

    def __init__(self) -> None:
        self._left = _MOST_VALUES
        self._unfolded: dict[str, Value] = {}
        self.too_large: set[str] = set()

    def __call__(self, value: Value) -> Value:
        if not isinstance(value, str) or not value[:40].lstrip().startswith(("{", "[")):
            return value
        if value not in self._unfolded:
            if has_more_values(value, self._left):
                self.too_large.add(value)
                self._unfolded[value] = None
            else:
                self._left = max(self._left - separators(value), 0)
                inner = _decode(value)
                self._unfolded[value] = None if inner is value else inner
        found = self._unfolded[value]
        return value if found is None else found


_in_use: ContextVar[Unfolder | None] = ContextVar("unfolder", default=None)


@contextmanager
def unfolding(unfolder: Unfolder | None = None) -> Iterator[Unfolder]:
    """Make every `unfold` in the block share one `Unfolder`. It also works as a decorator."""
    unfolder = unfolder or _in_use.get() or Unfolder()
    token = _in_use.set(unfolder)
    try:
        yield unfolder
    finally:
        _in_use.reset(token)


def unfold(value: Value) -> Value:
    """The object or list that a string spells out. Anything else comes back as it is."""
    return (_in_use.get() or Unfolder())(value) if isinstance(value, str) else value


def _decode(value: str) -> Value:
    try:
        inner: Value = _DECODER.decode(value)
    except (ValueError, RecursionError):
        return value
    if value.count("{") + value.count("[") > _DEEPEST and _too_deep(inner):
        return value
    return inner


def _too_deep(value: Value) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return bool(level)
