"""Write a checkpoint's channels as JSON text, at a cost that follows what changed in them."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import msgspec
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost_client.langgraph.caches import LRUCache

# Below this, remembering a channel's text saves less than it costs.
_SMALLEST_BYTES = 8 * 1024
_REMEMBERED_BYTES = 32 * 1024 * 1024
# The count of a msgpack list, which changes as the list grows, lies within its first bytes.
_HEADER_BYTES = 5


class _Written(NamedTuple):
    """A channel's bytes after its header, and their JSON text without the quotes."""

    data: bytes
    text: bytes


class ChannelWriter:
    """Every channel is serialized at every step, whatever its version says, since a node may have
    changed a value in place. That is quick. Escaping the bytes for JSON takes three times as long,
    so only those that the channel has gained are escaped."""

    def __init__(self) -> None:
        self._last: LRUCache[_Written] = LRUCache(
            _REMEMBERED_BYTES, size_of=lambda each: len(each.data) + len(each.text)
        )

    def write(
        self, serde: SerializerProtocol, values: Mapping[str, Any], line: Hashable
    ) -> dict[str, msgspec.Raw]:
        """The text of what `states.pack` gives. `line` names the graph whose steps these are."""
        return {
            name: self._text(*serde.dumps_typed(value), (line, name))
            for name, value in values.items()
        }

    def _text(self, kind: str, data: bytes, key: Hashable) -> msgspec.Raw:
        header, rest = data[:_HEADER_BYTES], bytes(data[_HEADER_BYTES:])
        last = self._last.get(key)
        if last and rest.startswith(last.data):
            text = last.text + _escaped(rest[len(last.data) :])
        else:
            text = _escaped(rest)
        if len(rest) >= _SMALLEST_BYTES:
            self._last.put(key, _Written(rest, text))
        return msgspec.Raw(b'[%s,"%s%s"]' % (msgspec.json.encode(kind), _escaped(header), text))


def _escaped(data: bytes) -> bytes:
    return msgspec.json.encode(data.decode("latin-1"))[1:-1]
