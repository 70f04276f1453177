"""Python values to JSON and back, without losing a digit."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from json.encoder import encode_basestring
from typing import Any, Self

import msgspec

from waypost_client.errors import NotJSON

_LISTS = {list, tuple}
_PLAIN_TYPES = {dict, str, int, float, bool, type(None), *_LISTS}


class SpelledFloat(float):
    """A float that remembers how it was written, so that 1840.50 is saved again as 1840.50."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


class _Unwritable(Exception):
    """Its path is built as it propagates, so that writing a valid value tracks no path."""

    def __init__(self, fault: str) -> None:
        self.fault = fault
        self.path = ""


def load(data: bytes) -> Any:
    try:
        return msgspec.json.Decoder(float_hook=_read_fraction).decode(data)
    except msgspec.DecodeError:
        # msgspec refuses lone surrogates and very long integers, which a state may hold.
        return json.loads(data, parse_int=_read_integer, parse_float=_read_fraction)


def dump(value: Any, name: str = "value") -> bytes:
    """Raises `NotJSON`, which calls the value `name` and gives the path to the fault."""
    with suppress(TypeError, ValueError, RecursionError, msgspec.EncodeError):
        # msgspec is over ten times faster. It runs before `_is_plain`, since it detects cycles.
        written = msgspec.json.encode(value)
        if _is_plain(value):
            return written
    parts: list[str] = []
    try:
        _write(value, parts)
    except _Unwritable as error:
        raise NotJSON(f"{name}{error.path} {error.fault}.") from None
    except RecursionError:
        raise NotJSON(f"{name} contains itself, or is nested too deeply.") from None
    # UTF-8 has no lone surrogates, and Python's escape for one is also JSON's.
    return "".join(parts).encode("utf-8", "backslashreplace")


def dump_fields(fields: Mapping[str, Any]) -> bytes:
    """Write a request body, so that a fault's path starts at the argument that holds it."""
    members = {
        name: value if isinstance(value, msgspec.Raw) else msgspec.Raw(dump(value, name))
        for name, value in fields.items()
    }
    return msgspec.json.encode(members)


def round_trip(value: Any, name: str = "value") -> Any:
    """A copy of the value as it will be once saved and restored."""
    return load(dump(value, name))


def same(one: Any, other: Any) -> bool:
    """Equality as in JSON, where true is not 1."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same(one[name], other[name]) for name in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, bool) != isinstance(other, bool):
        return False
    # A Decimal is not equal to the float that it becomes once saved.
    return bool(one == other) or dump(one) == dump(other)


def _is_plain(value: Any) -> bool:
    """Whether msgspec writes it as `_write` does. It would turn NaN into null, a set to a list."""
    level = [value]
    while level:
        kinds = set(map(type, level))
        if not kinds <= _PLAIN_TYPES:
            return False
        if float in kinds and not all(_has_no_exponent(it) for it in level if type(it) is float):
            return False
        objects = [it for it in level if type(it) is dict] if dict in kinds else []
        lists = [it for it in level if type(it) in _LISTS] if kinds & _LISTS else []
        if not set(map(type, chain.from_iterable(objects))) <= {str}:
            return False
        level = list(chain.from_iterable(chain(map(dict.values, objects), lists)))
    return True


def _has_no_exponent(number: float) -> bool:
    return number == 0 or 1e-4 <= abs(number) < 1e16


def _read_integer(text: str) -> int:
    # int() refuses text of more than a few thousand digits, which Decimal takes.
    return int(text) if len(text) < 600 else int(Decimal(text))


def _read_fraction(text: str) -> float | Decimal:
    number = float(text)
    if repr(number) == text:
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:  # an exponent beyond even Decimal's range
        return SpelledFloat(text)
    return SpelledFloat(text) if exact == Decimal(repr(number)) else exact


def _write(value: Any, parts: list[str]) -> None:
    if isinstance(value, str):
        parts.append(encode_basestring(value))
    elif value is None or isinstance(value, bool):
        parts.append(json.dumps(value))
    elif isinstance(value, int | float | Decimal):
        parts.append(_spell(value))
    elif isinstance(value, Mapping):
        parts.append("{")
        for position, (key, item) in enumerate(value.items()):
            parts.append(f"{',' if position else ''}{encode_basestring(_key_text(key, value))}:")
            _write_member(key, item, parts)
        parts.append("}")
    elif isinstance(value, list | tuple):
        parts.append("[")
        for position, item in enumerate(value):
            parts.append("," if position else "")
            _write_member(position, item, parts)
        parts.append("]")
    else:
        raise _Unwritable(f"is of type {type(value).__name__}, which JSON cannot hold")


def _write_member(key: object, item: Any, parts: list[str]) -> None:
    try:
        _write(item, parts)
    except _Unwritable as error:
        error.path = f"[{key!r}]{error.path}"
        raise


def _spell(number: int | float | Decimal) -> str:
    if isinstance(number, SpelledFloat):
        return number.text
    if isinstance(number, float) and math.isfinite(number):
        return float.__repr__(number)  # a subclass, such as NumPy's, may print its type
    exact = Decimal(number)
    if not exact.is_finite():
        raise _Unwritable(f"is {exact}, and JSON has no NaN or Infinity")
    return str(exact)


def _key_text(key: object, mapping: Mapping[Any, Any]) -> str:
    if isinstance(key, str):
        return key
    if type(key) is not int:
        raise _Unwritable(f"has a key of type {type(key).__name__}, and JSON keys are text")
    if str(key) in mapping:
        raise _Unwritable(f"has both {key} and '{key}' as keys, which are one key in JSON")
    return str(key)
