"""What LangGraph's serializer wrote, as plain data. Nothing that it names is imported or called."""

import json
import math
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgpack
import msgspec

from checkpoints.content.masking.secret_names import is_secret_name
from checkpoints.content.parsing.value_counts import has_more_values, separators
from checkpoints.content.parsing.values import Number, Value

# The serializer's extension codes. Up to `_MODEL`, each holds a module, a name and arguments.
_ONE_ARGUMENT, _ARGUMENTS, _FIELDS, _METHOD, _OLD_MODEL, _MODEL, _ARRAY, _SNAPSHOT = range(8)

_DEEPEST = 100
_MOST_VALUES = 1_000_000
_SMALL_BYTES = 64 * 1024
# An extension's bytes are copied once for each extension around it.
_MOST_BYTES = 64 * 1024 * 1024
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
# Instances from these modules and types are shown without their class name.
_PLAIN_MODULES = ("langchain_core.", "langgraph.")
_PLAIN_TYPES = re.compile(
    r"builtins\.(?:frozen)?set|collections\.deque|datetime\.datetime|uuid\.UUID|decimal\.Decimal"
    r"|zoneinfo\.ZoneInfo|ipaddress\.IPv[46](?:Address|Interface|Network)"
)

_Parts = list[msgspec.Raw] | dict[str, msgspec.Raw]
_msgpack_parts = msgspec.msgpack.Decoder(_Parts | msgspec.msgpack.Ext).decode


class Unpacker:
    """Decodes related values, such as a state's channels, under one shared size limit."""

    def __init__(self) -> None:
        # Small values have their own limit, so that a few huge ones cannot use it all up.
        self._small, self._large = _Parser(), _Parser()

    def __call__(self, packed: object) -> Value:
        """Read `[type, bytes]`, whose text holds one byte in each character. It never raises."""
        match packed:
            case ["null", _]:
                return None
            case [str(kind), str(text)]:
                parser = self._small if len(text) <= _SMALL_BYTES else self._large
                try:
                    return parser.decode(kind, text.encode("latin-1"))
                except (ValueError, RecursionError, _TooLarge):
                    return _unreadable(kind[:100], len(text))
        return {"unreadable": "not a serialized value"}


def unpack(packed: object) -> Value:
    return Unpacker()(packed)


def split_msgpack(data: bytes) -> _Parts | None:
    """The items of a list or the fields of a map, not decoded. None for anything else."""
    is_long = data[:1] in (b"\xdd", b"\xdf")
    if is_long and int.from_bytes(data[1:5]) > _MOST_VALUES:
        return None
    try:
        parts: _Parts | msgspec.msgpack.Ext = _msgpack_parts(data)
        if isinstance(parts, msgspec.msgpack.Ext):
            return split_msgpack(bytes(parts.data)) if parts.code == _SNAPSHOT else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return parts


def msgpack_in(packed: object) -> bytes | None:
    match packed:
        case ["msgpack", str(text)]:
            return text.encode("latin-1", errors="replace")
    return None


class _Pairs(list[tuple[Any, Any]]):
    """A map, whose keys may be anything."""


class _TooLarge(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Extension:
    code: int
    data: bytes
    parser: "_Parser"


class _Parser:
    """Decodes values, and counts all that it has built against the limits."""

    def __init__(self) -> None:
        self._values = self._bytes = 0

    def decode(self, kind: str, data: bytes) -> Value:
        self._bytes, left = 0, _MOST_VALUES - self._values
        if kind == "msgpack" and left > 0:
            return _plain(self.parse(data), 0)
        if kind == "json" and left > 0 and not has_more_values(text := data.decode(), left):
            self._values += separators(text)
            return _plain(json.loads(text), 0)
        if kind in ("bytes", "bytearray"):
            return _plain(data, 0)
        return _unreadable(kind[:100], len(data))

    def parse(self, data: bytes) -> Any:
        self._bytes += len(data)
        if self._bytes > _MOST_BYTES:
            raise _TooLarge
        # Skipping builds nothing, so a list that only claims to be long gets no memory.
        checker = msgpack.Unpacker(max_buffer_size=len(data) + 1)
        checker.feed(data)
        try:
            checker.skip()
        except msgpack.OutOfData:
            raise ValueError("The data is cut short") from None
        return msgpack.unpackb(
            data,
            strict_map_key=False,
            unicode_errors="replace",
            max_array_len=_MOST_VALUES,
            max_map_len=_MOST_VALUES,
            list_hook=self._counted,
            object_pairs_hook=lambda pairs: _Pairs(self._counted(list(pairs))),
            ext_hook=lambda code, content: _Extension(code, content, self),
        )

    def _counted(self, items: list[Any]) -> list[Any]:
        self._values += len(items) or 1
        if self._values > _MOST_VALUES:
            raise _TooLarge
        return items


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
    if isinstance(item, _Extension):
        try:
            return _extension(item.code, item.parser.parse(item.data), depth + 1)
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
        case [str(module), str(name), arguments, *_] if _ONE_ARGUMENT <= code <= _MODEL:
            return _instance(code, module, name, arguments)
        case [kind, shape, *_] if code == _ARRAY:
            return {"python_class": "numpy.ndarray", "dtype": kind, "shape": shape}
        case other:
            return other


def _instance(code: int, module: str, name: str, arguments: Value) -> Value:
    kind = f"{module}.{name}"
    if code == _ONE_ARGUMENT and ("Secret" in name or is_secret_name(name)):
        # The key "secret" makes the masker hide this value, here and wherever it repeats.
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
