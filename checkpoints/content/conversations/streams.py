"""The chunks of a streamed message, joined into that message."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from checkpoints.content.conversations.blocks import Piece
from checkpoints.content.conversations.messages import Message, ToolCall
from checkpoints.content.parsing.values import Value


def with_chunks_joined(messages: Iterable[Message]) -> Iterator[Message]:
    """A joined text is at no path. Mask it as a whole, since a secret may span two chunks."""
    chunks: list[Message] = []
    for message in messages:
        if chunks and message.stream != chunks[0].stream:
            is_sent_again = (
                chunks[0].is_preview
                and (message.role, message.name) == ("assistant", chunks[0].name)
                and _said([message]).startswith(_said(chunks))
            )
            if not is_sent_again:
                yield _joined(chunks)
            chunks = []
        if message.stream is None:
            yield message
        else:
            chunks.append(message)
    if chunks:
        yield _joined(chunks)


def _said(messages: list[Message]) -> str:
    return "".join(str(p.value) for each in messages for p in each.content if not p.is_reasoning)


def _joined(chunks: list[Message]) -> Message:
    if len(chunks) == 1:
        return chunks[0]
    pieces = (piece for chunk in chunks for piece in chunk.content)
    calls: list[list[ToolCall]] = []
    begun: dict[str, list[ToolCall]] = {}
    for call in (call for chunk in chunks for call in chunk.calls):
        same = begun.get(call.index) if call.index else None
        if same is None or (call.id and call.id != same[0].id):
            calls.append(same := [])
            begun[call.index] = same
        same.append(call)
    return replace(
        chunks[0],
        content=[
            Piece("".join(str(piece.value) for piece in group), (), is_reasoning)
            for is_reasoning, group in groupby(pieces, lambda piece: piece.is_reasoning)
        ],
        calls=list(map(_joined_call, calls)),
        results=[result for chunk in chunks for result in chunk.results],
        attachments=[each for chunk in chunks for each in chunk.attachments],
        other=[piece for chunk in chunks for piece in chunk.other],
    )


def _joined_call(parts: list[ToolCall]) -> ToolCall:
    values: list[Value] = [part.arguments.value for part in parts if part.arguments.value]
    if all(isinstance(value, str) for value in values):
        return replace(parts[0], arguments=Piece("".join(map(str, values)), ()))
    return replace(parts[0], arguments=Piece(values[0] if len(values) == 1 else values, ()))
