"""An object in a saved message, which remembers what was read of it so that nothing is lost."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.values import Value


@cache
def _spellings(key: str) -> tuple[str, ...]:
    camel_case = re.sub(r"_([a-z])", lambda found: found[1].upper(), key)
    return (key,) if camel_case == key else (key, camel_case)


# Fields that say nothing of the conversation. They stay in the message as it was saved.
_BOOKKEEPING = frozenset(
    spelling
    for group in (
        "id call_id item_id run_id conversation_id invocation_id response_id interaction_id index",
        "type role lc object python_class identifier chunk_position partial turn_complete example",
        "timestamp request_timestamp created created_at create_time duration",
        "model model_name model_id model_version system_fingerprint service_tier obfuscation",
        "usage usage_metadata response_metadata ResponseMetadata sdk_http_response metrics",
        "logprobs avg_logprobs cache_control detail",
        "signature thought_signature encrypted_content __gemini_function_call_thought_signatures__",
        "provider_name provider_url provider_details provider_response_id provider_data",
        "provider_options provider_metadata call_provider_metadata provider_executed",
    )
    for key in group.split()
    for spelling in _spellings(key)
)
# These are bookkeeping too, unless they say something unusual, such as that a reply was cut off.
_PROGRESS = {"status", "state", "finish_reason", "finishReason", "stop_reason", "stopReason"}
_USUAL = {
    *("complete", "completed", "done", "success", "in_progress", "streaming"),
    *("stop", "end_turn", "tool_call", "tool_calls", "tool_use", "function_call"),
}


@dataclass(frozen=True, slots=True)
class Piece:
    """A value inside a message, with its path from that message."""

    value: Value
    path: Path
    is_reasoning: bool = False


def holds_something(value: Value) -> bool:
    return bool(value) or value is False


class Block:
    """Keys are asked for in snake case, and found in camel case too. Of several, the first wins."""

    __slots__ = ("_inner", "_read", "fields", "kind", "path")

    def __init__(self, fields: dict[str, Value], path: Path = ()) -> None:
        self.fields, self.path = fields, path
        self.kind = kind if isinstance(kind := fields.get("type"), str) else ""
        self._read: set[str] = set()
        self._inner: list[Block] = []

    def has(self, *keys: str) -> bool:
        return any(spelling in self.fields for key in keys for spelling in _spellings(key))

    def peek(self, *keys: str) -> Value:
        """A field's value, without counting it as read."""
        key = self._find(keys, object)
        return None if key is None else self.fields[key]

    def take(self, *keys: str, of: type = object) -> Piece | None:
        if (key := self._find(keys, of)) is None:
            return None
        self._read.add(key)
        return Piece(self.fields[key], (*self.path, key))

    def value(self, *keys: str) -> Piece:
        """As `take`, but a field that is empty or missing is a piece too."""
        if piece := self.take(*keys):
            return piece
        present = [key for key in keys if key in self.fields]
        if present:
            return Piece(self.fields[present[0]], (*self.path, present[0]))
        return Piece(None, self.path)

    def text(self, *keys: str) -> str:
        piece = self.take(*keys, of=str)
        return piece.value if piece and isinstance(piece.value, str) else ""

    def flag(self, *keys: str) -> bool:
        piece = self.take(*keys, of=bool)
        return piece is not None and piece.value is True

    def child(self, *keys: str) -> "Block | None":
        piece = self.take(*keys, of=dict)
        if piece is None or not isinstance(piece.value, dict):
            return None
        self._inner.append(Block(piece.value, piece.path))
        return self._inner[-1]

    def children(self, *keys: str) -> "list[Block]":
        """The objects in an unread list. A list that holds anything else is left unread."""
        items = None if self._read.intersection(keys) else self.peek(*keys)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            return []
        path = self.value(*keys).path
        found = [
            Block(item, (*path, at)) for at, item in enumerate(items) if isinstance(item, dict)
        ]
        self._inner += found
        return found

    def skip(self, *keys: str) -> None:
        """For a format's own bookkeeping, and for a field that repeats what was read."""
        self._read.update(spelling for key in keys for spelling in _spellings(key))

    def rest(self) -> Iterator[Piece]:
        """Takes each field that is still unread and holds something, here and in the children."""
        for key in self.fields:
            if key in self._read or key in _BOOKKEEPING:
                continue
            self._read.add(key)
            value = self.fields[key]
            is_usual = key in _PROGRESS and isinstance(value, str) and value.lower() in _USUAL
            if holds_something(value) and not is_usual:
                yield Piece(value, (*self.path, key))
        for inner in self._inner:
            yield from inner.rest()

    def _find(self, keys: tuple[str, ...], of: type) -> str | None:
        for key in keys:
            for spelling in _spellings(key):
                if spelling in self.fields:
                    value = self.fields[spelling]
                    if isinstance(value, of) and holds_something(value):
                        return spelling
        return None
