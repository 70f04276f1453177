"""Find a state's messages without parsing them, so that those that did not change cost little.

`find_conversation` is shown a sketch of the state, in which a list has only its first items.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.conversations.units import Messages
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.graph_states import History, Write
from checkpoints.content.parsing.langgraph_values import Unpacker, msgpack_in, split_msgpack
from checkpoints.content.parsing.values import Value, dump, load

# Every format's messages hold one of these words, or stand under it.
_SIGNS = (b"role", b"content", b"parts", b"messages", b"user", b"human")
_SAMPLE = 5
_DEEPEST = 6
_INPUT = "__start__"
_REMOVE_ALL = "__remove_all__"

_Parts = list[msgspec.Raw] | dict[str, msgspec.Raw]
_json_parts = msgspec.json.Decoder(_Parts).decode


@dataclass(frozen=True)
class Found:
    messages: Messages | None = None
    queued: Messages | None = None
    # Where the state keeps `messages`.
    path: Path | None = None
    # See `FoundConversation.is_given`.
    is_given: bool = False


def may_hold_messages(data: bytes) -> bool:
    return any(sign in data for sign in _SIGNS)


def find_in_json(state: bytes) -> Found:
    if not may_hold_messages(state):
        return Found()
    sketch = _Sketch(split_json, load)
    return sketch.find(sketch.of(state))


def find_in_graph(values: Mapping[str, Any], replayed: Mapping[str, Sequence[Any]]) -> Found:
    """`values` are a LangGraph checkpoint's channels, and `replayed` its delta channels' items."""
    unpack = Unpacker()
    sketch = _Sketch(split_msgpack, _parser(unpack))
    channels: dict[str, Value] = {name: sketch.of_list(items) for name, items in replayed.items()}
    for name, packed in values.items():
        if name == _INPUT or not name.startswith("__"):
            data = msgpack_in(packed)
            channels[name] = unpack(packed) if data is None else sketch.of(data, name)
    waiting = sketch.find(channels.pop(_INPUT, None))
    found = sketch.find(channels)
    return Found(found.messages, waiting.messages, found.path, found.is_given)


def items_of(packed: object) -> list[Any]:
    """A channel's value or a write to it, as a list of packed items."""
    if (data := msgpack_in(packed)) is None:
        return []
    parts = split_msgpack(data)
    # A role and a text, as in ("user", "Hello"), are one message.
    is_pair = isinstance(parts, list) and len(parts) == 2 and bytes(parts[0])[0] >> 5 == 0b101
    return [*map(bytes, parts)] if isinstance(parts, list) and not is_pair else [data]


def replay_history(history: History) -> list[bytes]:
    return apply_writes(items_of(history.seed), history.writes)


def apply_writes(items: Sequence[bytes], writes: Iterable[Write]) -> list[bytes]:
    """Do as LangGraph's reducers for messages do: append, or replace or remove by id."""
    items, parse = [*items], _parser(Unpacker())
    for item in (item for write in writes for item in items_of(write.packed)):
        match parse(item):
            case {"type": "remove", "id": name} if name == _REMOVE_ALL:
                items = []
            case {"id": str(name), **fields}:
                sign = msgspec.msgpack.encode("id") + msgspec.msgpack.encode(name)
                places = (at for at, each in enumerate(items) if sign in each)
                at = next((at for at in places if _id_of(parse(items[at])) == name), len(items))
                items[at : at + 1] = [] if fields.get("type") == "remove" else [item]
            case {"value": list(whole)} | {"__overwrite__": list(whole)}:
                items = [msgspec.msgpack.encode(msgspec.json.decode(dump(each))) for each in whole]
            case _:
                items.append(item)
    return items


def _id_of(message: Value) -> Value:
    return message.get("id") if isinstance(message, dict) else None


class _Sketch:
    def __init__(self, split: Callable[[bytes], Any], parse: Callable[[bytes], Value]) -> None:
        self._split, self._parse = split, parse
        # By the identity of each shortened list, that list and all of its items.
        self._lists: dict[int, tuple[list[Value], Sequence[Any]]] = {}

    def of(self, data: bytes, name: str = "", depth: int = 0) -> Value:
        if name == "new_messages":
            return self._parse(data)
        if depth > _DEEPEST or not (name == "messages" or may_hold_messages(data)):
            return None
        match parts := self._split(data):
            case list():
                return self.of_list(parts)
            case dict():
                return {key: self.of(bytes(each), key, depth + 1) for key, each in parts.items()}
        return self._parse(data)

    def of_list(self, items: Sequence[Any]) -> list[Value]:
        sample = [self._parse(bytes(item)) for item in items[:_SAMPLE]]
        self._lists[id(sample)] = sample, items
        return sample

    def find(self, sketch: Value) -> Found:
        # The length decides between two conversations.
        for sample, items in self._lists.values() if len(self._lists) > 1 else ():
            sample += sample[-1:] * (len(items) - len(sample))
        if not (found := find_conversation(sketch)):
            return Found()
        queued = Messages([*map(dump, found.queued)], load)
        if shortened := self._lists.get(id(found.messages)):
            return Found(Messages(shortened[1], self._parse), queued, found.path, found.is_given)
        return Found(
            Messages([*map(dump, found.messages)], load), queued, found.path, found.is_given
        )


def split_json(data: bytes) -> _Parts | None:
    if data.lstrip()[:1] not in (b"[", b"{"):
        return None
    try:
        parts: _Parts = _json_parts(data)
    except (msgspec.DecodeError, UnicodeDecodeError):  # half an emoji, which a state may hold
        return None
    return parts


def _parser(unpack: Unpacker) -> Callable[[bytes], Value]:
    return lambda data: unpack(["msgpack", data.decode("latin-1")])
