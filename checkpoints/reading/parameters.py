"""An action's parameters as the fields of a form, and back."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import count

from checkpoints.reading.places import Path
from checkpoints.reading.values import Number, Value

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"(-?[1-9][0-9]{0,2}(?:([ ,.'’])[0-9]{3})(?:\2[0-9]{3})*)(?:([.,])([0-9]+))?")
_EITHER_WAY = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


def leaves(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Each single value, in the order written. Masking keeps that order."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def with_leaves(value: Value, changes: Mapping[int, Value]) -> Value:
    """A copy in which some leaves, numbered as `leaves` gives them, are replaced."""
    positions = count()

    def copy(part: Value) -> Value:
        if isinstance(part, dict):
            return {key: copy(item) for key, item in part.items()}
        if isinstance(part, list):
            return [copy(item) for item in part]
        return changes.get(next(positions), part)

    return copy(value)


def read_number(typed: str) -> Number:
    """A number as people write it. Raises `ValueError` rather than guess at an amount."""
    text = unicodedata.normalize("NFKC", typed).strip().replace("−", "-").removeprefix("+")
    if _EITHER_WAY.fullmatch(text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise ValueError(f"This could mean {whole} or {decimal}. Type the one that you mean.")
    grouped = None if _JSON_NUMBER.fullmatch(text) else _GROUPED.fullmatch(text)
    if grouped and grouped[2] != grouped[3]:
        text = grouped[1].replace(grouped[2], "") + (f".{grouped[4]}" if grouped[4] else "")
    text = text.replace(",", ".")
    if not _JSON_NUMBER.fullmatch(text):
        raise ValueError("Type a number, such as 1250.50, with no currency and no leading zero.")
    return Number(text)
