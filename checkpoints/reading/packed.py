"""What LangGraph's serializer wrote, as plain data. Nothing that it names is imported or called."""

import json
import math
import re
from datetime import date
from typing import Any

import msgpack

from checkpoints.reading.credentials import is_secret_name
from checkpoints.reading.values import Number, Value

# The serializer's extension codes. Up to `_MODEL`, each holds a module, a name and arguments.
_ONE_ARGUMENT, _ARGUMENTS, _FIELDS, _METHOD, _OLD_MODEL, _MODEL, _ARRAY, _SNAPSHOT = range(8)

_DEEPEST = 100
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
# Their values say enough without the name of a class.
_PLAIN_MODULES = ("langchain_core.", "langgraph.")
_PLAIN_TYPES = re.compile(
    r"builtins\.(?:frozen)?set|collections\.deque|datetime\.datetime|uuid\.UUID|decimal\.Decimal"
    r"|zoneinfo\.ZoneInfo|ipaddress\.IPv[46](?:Address|Interface|Network)"
)


def unpack(packed: object) -> Value:
    """Read `[type, bytes]`, whose text holds one byte in each character. It never raises."""
    match packed:
        case ["null", _]:
            return None
        case [str(kind), str(text)]:
            try:
                return _decode(kind, text.encode("latin-1"))
            except (ValueError, RecursionError):
                return _unreadable(kind[:100], len(text))
    return {"unreadable": "not a serialized value"}


def _decode(kind: str, data: bytes) -> Value:
    if kind == "msgpack":
        return _plain(_parse(data), 0)
    if kind == "json":
        return _plain(json.loads(data), 0)
    if kind in ("bytes", "bytearray"):
        return _plain(data, 0)
    return _unreadable(kind[:100], len(data))


class _Pairs(list[tuple[Any, Any]]):
    """A map, whose keys may be anything."""


def _parse(data: bytes) -> Any:
    # Skipping builds nothing, so a list that only claims to be long gets no memory.
    checker = msgpack.Unpacker(max_buffer_size=len(data) + 1)
    checker.feed(data)
    try:
        checker.skip()
    except msgpack.OutOfData:
        raise ValueError("The data is cut short") from None
    return msgpack.unpackb(
        data, strict_map_key=False, object_pairs_hook=_Pairs, unicode_errors="replace"
    )


def _plain(item: Any, depth: int) -> Value:
    if item is None or isinstance(item, str | bool):
        return item
    if isinstance(item, int | float):
        return Number(repr(item)) if isinstance(item, int) or math.isfinite(item) else repr(item)
    if isinstance(item, bytes):
        try:
            return item.decode()
        except UnicodeDecodeError:
            return _unreadable("bytes", len(item))
    if depth > _DEEPEST:
        return {"unreadable": "nested too deeply"}
    if isinstance(item, msgpack.ExtType):
        try:
            return _extension(item.code, _parse(item.data), depth + 1)
        except ValueError:
            return _unreadable(f"extension {item.code}", len(item.data))
    if isinstance(item, _Pairs | dict):
        return _fields(item.items() if isinstance(item, dict) else item, depth + 1)
    if isinstance(item, list):
        return [_plain(each, depth + 1) for each in item]
    return str(item)


def _fields(pairs: Any, depth: int) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    for number, (key, value) in enumerate(pairs, 1):
        name = _plain(key, depth)
        if isinstance(name, list):
            name = ", ".join(str(part) for part in name if isinstance(part, str | Number))
        name = "key" if isinstance(name, dict) else str(name)
        # 1 and "1" are two keys to Python, and neither value may hide the other.
        while name in fields:
            name = f"{name} ({number})"
        fields[name] = _plain(value, depth)
    return fields


def _extension(code: int, content: Any, depth: int) -> Value:
    if code == _SNAPSHOT:
        return _plain(content, depth)
    match _plain(content, depth):
        case [str(module), str(name), arguments, *_] if code <= _MODEL:
            return _instance(code, module, name, arguments)
        case [kind, shape, *_] if code == _ARRAY:
            return {"python_class": "numpy.ndarray", "dtype": kind, "shape": shape}
        case other:
            return other


def _instance(code: int, module: str, name: str, arguments: Value) -> Value:
    kind = f"{module}.{name}"
    if code == _ONE_ARGUMENT and ("Secret" in name or is_secret_name(name)):
        # Masking hides what stands under this name, here and wherever else it turns up.
        return {"secret": arguments}
    match kind, arguments:
        case "decimal.Decimal", str(digits) if _JSON_NUMBER.fullmatch(digits):
            return Number(digits)
        case "datetime.date", [Number() as year, Number() as month, Number() as day]:
            try:
                return date(int(year.text), int(month.text), int(day.text)).isoformat()
            except OverflowError:
                pass
        case "langgraph.types.Send", [node, sent, *_]:
            return {"node": node, "input": sent}
        case _, dict(fields) if module.startswith(_PLAIN_MODULES):
            empty: tuple[Value, ...] = (None, [], {})
            return {key: value for key, value in fields.items() if value not in empty}
        case _, dict(fields) if code != _ONE_ARGUMENT and "python_class" not in fields:
            return {**fields, "python_class": kind}
    return arguments if _PLAIN_TYPES.fullmatch(kind) else {"python_class": kind, "value": arguments}


def _unreadable(kind: str, size: int) -> Value:
    return {"unreadable": kind, "bytes": Number(str(size))}
