"""Send an answer whose list is too large to hold, as its items are made."""

from collections.abc import Iterator
from typing import Any

from checkpoints.content.parsing.values import dump

_CHUNK_BYTES = 256 * 1024


def is_streamed(data: dict[str, Any]) -> bool:
    return any(isinstance(each, Iterator) for each in data.values())


def chunks_of(data: dict[str, Any]) -> Iterator[bytes]:
    """The status is sent by then, so an error leaves the JSON unclosed, and no parser takes it."""
    chunk = bytearray()
    for piece in _pieces(data):
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _pieces(data: dict[str, Any]) -> Iterator[bytes]:
    for position, (name, value) in enumerate(data.items()):
        yield (b"," if position else b"{") + dump(name) + b":"
        if isinstance(value, Iterator):
            yield b"["
            yield from (b"," * bool(at) + dump(item) for at, item in enumerate(value))
            yield b"]"
        else:
            yield dump(value)
    yield b"}"
