"""What a gated function returned, as the result in the ledger, and back.

JSON is recorded as it is. Anything else goes through the graph's serializer, whose MessagePack is
then spelled out as JSON, so that people can read it and Waypost can mask the secrets in it.
"""

import base64
import math
from typing import Any, NamedTuple

import msgspec
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost_client import values
from waypost_client.errors import NotJSON
from waypost_client.results import Action

_SERIALIZED = "langgraph_serializer"
_LOST = "langgraph_result_lost"
# An object that has one of these keys stands for something that JSON has no form for.
_MARKS = (
    "__class__",
    "__value__",
    "__secret__",
    "__extension__",
    "__bytes__",
    "__pairs__",
    "__float__",
)


class ResultLost(RuntimeError):
    """An action was done, but what it returned cannot be given back."""


class Recorded(NamedTuple):
    """`tool_call_id` is the call that any tool messages in `result` originally answered."""

    result: Any
    tool_call_id: str | None = None


def record_of(serde: SerializerProtocol, returned: Any, tool_call_id: str | None) -> Any:
    """Raises whatever the serializer does for a value that it cannot take."""
    try:
        plain = values.round_trip(returned)
        if is_plain(plain):
            return plain
    except NotJSON:
        pass
    kind, data = serde.dumps_typed(returned)
    value = _to_json(msgspec.msgpack.decode(data) if kind == "msgpack" else bytes(data))
    return {"value": value, _SERIALIZED: kind, "tool_call_id": tool_call_id}


def record_of_loss(why: str) -> dict[str, str]:
    return {_LOST: why}


def is_plain(record: Any) -> bool:
    return not (is_serialized(record) or _is_lost(record))


def is_serialized(record: Any) -> bool:
    return isinstance(record, dict) and _SERIALIZED in record


def is_manual(action: Action) -> bool:
    """Whether a person typed the result, rather than only confirming the agent's report."""
    return action.reported_by is not None and action.result_typed is not False


def replay(serde: SerializerProtocol, name: str, record: Any, *, by_person: bool) -> Recorded:
    """Deserializing can run code, so a result that a person typed is never deserialized."""
    if _is_lost(record):
        raise ResultLost(f"{name} was done, but its result could not be recorded. {record[_LOST]}")
    if not is_serialized(record):
        return Recorded(record)
    if by_person:
        raise ResultLost(f"{name} was done, but a person can record its result only as plain JSON.")
    kind, value = record[_SERIALIZED], _from_json(record["value"])
    data = msgspec.msgpack.encode(value) if kind == "msgpack" else value
    return Recorded(serde.loads_typed((kind, data)), record["tool_call_id"])


def _is_lost(record: Any) -> bool:
    return isinstance(record, dict) and _LOST in record


def _to_json(value: Any) -> Any:
    match value:
        case msgspec.msgpack.Ext():
            return _extension(value.code, _to_json(msgspec.msgpack.decode(value.data)))
        case bytes():
            return {"__bytes__": base64.b64encode(value).decode()}
        case float() if not math.isfinite(value):
            return {"__float__": repr(value)}
        case list() | tuple():
            return [_to_json(item) for item in value]
        case dict() if all(isinstance(key, str) and key not in _MARKS for key in value):
            return {key: _to_json(item) for key, item in value.items()}
        case dict():
            return {"__pairs__": _to_json(list(value.items()))}
    return value


def _extension(code: int, content: Any) -> dict[str, Any]:
    """Most are an object's module, its class, its fields or value, and perhaps a method's name."""
    match content:
        case [str(module), str(name), value, *method]:
            kind = {"__class__": [name, module, code, *method]}
            if isinstance(value, dict) and value.keys().isdisjoint(_MARKS):
                return value | kind
            # Waypost masks a value by the name of its key.
            return {"__secret__" if name.startswith("Secret") else "__value__": value, **kind}
    return {"__extension__": code, "value": content}


def _from_json(value: Any) -> Any:
    match value:
        case {"__class__": [name, module, code, *method], **fields}:
            inner = fields.get("__secret__", fields.get("__value__", fields))
            return _from_json({"__extension__": code, "value": [module, name, inner, *method]})
        case {"__extension__": code, "value": content}:
            return msgspec.msgpack.Ext(code, msgspec.msgpack.encode(_from_json(content)))
        case {"__bytes__": text}:
            return base64.b64decode(text)
        case {"__float__": text} | (float() as text):
            return float(text)
        case {"__pairs__": pairs}:
            # A key is packed here, since a list or an extension cannot be a key in Python.
            packed = (msgspec.msgpack.encode(_from_json(part)) for pair in pairs for part in pair)
            return msgspec.Raw(b"\xdf" + len(pairs).to_bytes(4) + b"".join(packed))
        case list():
            return [_from_json(item) for item in value]
        case dict():
            return {key: _from_json(item) for key, item in value.items()}
    return value
