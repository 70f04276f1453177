"""JSON values that keep their digits, and the one way to read and write them."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from json.encoder import encode_basestring_ascii
from typing import Any, TypeAlias
from uuid import UUID


@dataclass(frozen=True, slots=True)
class Number:
    """A JSON number as it was written: `0.10` and 39-digit ids survive, as no float would."""

    text: str

    def __str__(self) -> str:
        return self.text

    def exact(self) -> Decimal:
        """Raises `ArithmeticError` for an exponent beyond what `Decimal` can hold."""
        return Decimal(self.text)


@dataclass(frozen=True, slots=True)
class Raw:
    """Checked JSON text that `dump` copies through untouched."""

    data: bytes


Value: TypeAlias = "dict[str, Value] | list[Value] | str | Number | bool | None"

# `json.loads` and `json.dumps` would make these anew at each call, which small values feel.
_decoder = json.JSONDecoder(parse_int=Number, parse_float=Number)
_encoder = json.JSONEncoder(allow_nan=False)


def load(data: bytes | str) -> Value:
    """Read JSON that was checked on its way in."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "surrogatepass")
    value: Value = _decoder.decode(text)
    return value


def dump(value: Any) -> bytes:
    """Write a `Value` compactly. It may hold `Raw` parts, tuples, ids, times and any number."""
    parts: list[bytes] = []
    _write(value, parts)
    return b"".join(parts)


def _write(value: Any, parts: list[bytes]) -> None:
    if isinstance(value, str):
        # Escaping to ASCII is what lets a lone surrogate through.
        parts.append(encode_basestring_ascii(value).encode())
    elif value is None:
        parts.append(b"null")
    elif isinstance(value, bool):
        parts.append(b"true" if value else b"false")
    elif isinstance(value, UUID | datetime):
        parts.append(b'"%s"' % _as_text(value).encode())
    elif isinstance(value, Number):
        parts.append(value.text.encode())
    elif isinstance(value, Raw):
        parts.append(value.data)
    elif isinstance(value, dict):
        parts.append(b"{")
        for position, (key, item) in enumerate(value.items()):
            parts.append(b"%s%s:" % (b"," * bool(position), encode_basestring_ascii(key).encode()))
            _write(item, parts)
        parts.append(b"}")
    elif isinstance(value, list | tuple):
        parts.append(b"[")
        for position, item in enumerate(value):
            parts.append(b"," * bool(position))
            _write(item, parts)
        parts.append(b"]")
    else:
        parts.append(_encoder.encode(value).encode())


def _as_text(value: UUID | datetime) -> str:
    if isinstance(value, UUID):
        return str(value)
    return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def same_meaning(first: Value, second: Value) -> bool:
    """Key order and spelling do not matter: `1` equals `1.0`, but not `true` or `"1"`."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            same_meaning(item, second[key]) for key, item in first.items()
        )
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same_meaning, first, second))
    if isinstance(first, Number) and isinstance(second, Number) and first != second:
        try:
            return first.exact() == second.exact()
        except ArithmeticError:
            return False
    return first == second


def canonical(value: Value) -> str:
    """One text for all values of the `same_meaning`, for comparing them by hash."""
    if isinstance(value, dict):
        fields = (f"{json.dumps(key)}:{canonical(value[key])}" for key in sorted(value))
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, Number):
        with suppress(ArithmeticError):
            every_digit = Context(prec=len(value.text), Emax=MAX_EMAX, Emin=MIN_EMIN)
            return str(value.exact().normalize(every_digit) or 0)
        return value.text
    return json.dumps(value)
