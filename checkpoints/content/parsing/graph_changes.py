"""What is new in a LangGraph checkpoint, found without decoding what it has kept."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from checkpoints.content.parsing.graph_states import GraphState, Write
from checkpoints.content.parsing.langgraph_values import msgpack_in, split_msgpack

# A small channel is taken whole, since in `["--password", "x"]` an item depends on its neighbour.
_SMALL_BYTES = 2048
# So does a field in `{"name": "password", "value": "x"}`, however large the other fields are.
_FEW_FIELDS, _SHORT_FIELD_BYTES = 12, 200
# A packed list in JSON text, up to the end of its count. The count has no, two or four more bytes.
_BYTE = rb'(?:\\u....|\\.|[\xc2\xc3].|[^"\\])'
_LIST_START = re.compile(
    rb'\["msgpack","(\xc2[\x90-\x9f]|\xc3\x9c%s{2}|\xc3\x9d%s{4})' % (_BYTE, _BYTE), re.DOTALL
)
_LIST_END = b'"]'
_LONG_LIST = b"\xdd"


class _State(msgspec.Struct):
    values: dict[str, msgspec.Raw] = {}
    metadata: msgspec.Raw = msgspec.Raw(b"null")


_split = msgspec.json.Decoder(_State).decode


def new_in(state: bytes, earlier: bytes, writes: Iterable[Write]) -> GraphState:
    """The state without the channels, items and fields that `earlier` or the writes hold too."""
    written = defaultdict(list)
    for write in writes:
        written[write.channel].append(write.packed)
    try:
        now, before = _split(state), _split(earlier).values
        graph = GraphState(b'{"metadata":%s}' % bytes(now.metadata))
        for name, text in now.values.items():
            if text != before.get(name):
                graph.values[name] = _new_in_channel(text, before.get(name), written[name])
    except (msgspec.DecodeError, ValueError):  # An agent may send any JSON as a state.
        return GraphState(state)
    return graph


def _new_in_channel(text: msgspec.Raw, before: msgspec.Raw | None, written: list[Any]) -> Any:
    is_small = len(text) <= _SMALL_BYTES
    appended = None if is_small or before is None else _appended(bytes(text), bytes(before))
    packed = appended or msgspec.json.decode(text)
    if packed in written:
        return ["null", ""]
    if is_small or not (parts := _parts(packed)):
        return packed
    known = written if appended or before is None else [*written, msgspec.json.decode(before)]
    if isinstance(parts, list):
        items = {*map(msgpack_in, written)}
        for each in map(_parts, known):
            items.update(map(bytes, each if isinstance(each, list) else ()))
        return _packed([item for item in parts if bytes(item) not in items])
    objects = [each for each in map(_parts, known) if isinstance(each, dict)]
    shortest = _SHORT_FIELD_BYTES if len(parts) <= _FEW_FIELDS else 0
    return _packed(
        {
            key: field
            for key, field in parts.items()
            if len(field) <= shortest or all(each.get(key) != field for each in objects)
        }
    )


def _appended(text: bytes, before: bytes) -> list[str] | None:
    """If a list has only gained items at its end, a packed list of those."""
    new, old = _LIST_START.match(text), _LIST_START.match(before)
    if not (new and old and before.endswith(_LIST_END) and text.endswith(_LIST_END)):
        return None
    kept = memoryview(before)[old.end() : -len(_LIST_END)]
    if text.startswith(kept, new.end()):
        with suppress(msgspec.DecodeError, ValueError, OverflowError):
            count = (_count(new[1]) - _count(old[1])).to_bytes(4)
            data = _LONG_LIST + count + _bytes_of(text[new.end() + len(kept) : -len(_LIST_END)])
            if split_msgpack(data):
                return ["msgpack", data.decode("latin-1")]
    return None


def _count(start: bytes) -> int:
    kind, *count = _bytes_of(start)
    return int.from_bytes(count) if count else kind & 0x0F


def _bytes_of(text: bytes) -> bytes:
    return msgspec.json.decode(b'"%s"' % text, type=str).encode("latin-1")


def _parts(packed: object) -> list[msgspec.Raw] | dict[str, msgspec.Raw] | None:
    data = msgpack_in(packed)
    return None if data is None else split_msgpack(data)


def _packed(parts: object) -> list[str]:
    return ["msgpack", msgspec.msgpack.encode(parts).decode("latin-1")]
