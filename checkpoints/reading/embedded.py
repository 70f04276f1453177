"""JSON inside strings, as tool arguments and results usually are."""

import json

from checkpoints.reading.counting import has_more_values
from checkpoints.reading.values import Number, Value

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


def unfold(value: Value) -> Value:
    """The object or list that a string spells out. Anything else comes back as it is."""
    if not isinstance(value, str) or not value[:40].lstrip().startswith(("{", "[")):
        return value
    if has_more_values(value, _MOST_VALUES):
        return value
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
