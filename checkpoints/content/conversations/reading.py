"""Saved messages of any format as `Message`s: `read_message(item)`, `read_conversation(items)`.

Only structure is read. Text is never parsed here, so nothing that a user types becomes a call or
a result. Frameworks pass on their provider's parts, so any format's part may be in any message.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from checkpoints.content.conversations.blocks import Block, Piece, holds_something
from checkpoints.content.conversations.formats import (
    anthropic,
    bedrock,
    common,
    gemini,
    langchain,
    openai,
    opentelemetry,
    pydantic_ai,
    swe_agent,
    vercel,
)
from checkpoints.content.conversations.messages import Message, ToolCall, ToolResult
from checkpoints.content.conversations.results import OpenCalls, unwrapped
from checkpoints.content.parsing.values import Value

_SAMPLE = 20
_ENVELOPES = (
    langchain.open_message,
    common.open_message,
    gemini.open_event,
    gemini.open_response,
    openai.open_completion,
    bedrock.open_response,
)
_PART_READERS = (
    common.read_part,
    anthropic.read_part,
    openai.read_part,
    langchain.read_part,
    vercel.read_part,
    opentelemetry.read_part,
    gemini.read_part,
    bedrock.read_part,
    pydantic_ai.read_part,
)


def is_conversation(items: list[Value], *, is_expected: bool = False) -> bool:
    """Most of the first items are messages, and unless `is_expected`, one could be nothing else."""
    sample = items[:_SAMPLE]
    read = [messages for item in sample if (messages := read_message(item))]
    is_certain = any(not message.is_doubtful for messages in read for message in messages)
    return len(read) * 2 > len(sample) and (is_certain or is_expected)


def read_messages(items: list[Value], read: Sequence[list[Message]] = ()) -> Iterator[Message]:
    """An item that is no message gets the role `other`. `read` is each item's `read_message`."""
    pairs = zip(items, read or map(read_message, items), strict=True)
    for position, (item, messages) in enumerate(pairs):
        for message in messages or [Message("other", other=[Piece(item, ())])]:
            message.position = position
            for result in message.results:
                result.position = position
            yield message


def read_conversation(items: list[Value]) -> list[Message]:
    """The messages, with each result put in the call that it answers."""
    messages = list(read_messages(items))
    waiting: OpenCalls[ToolCall] = OpenCalls()
    for message in messages:
        waiting.recast(message)
        waiting.add(message.calls)
        for result in message.results:
            if call := waiting.answered_by(result):
                call.result, result.paired = result, True
    return messages


def read_message(item: Value) -> list[Message]:
    """Empty if `item` is no message, and more than one if it holds several turns."""
    if not isinstance(item, dict):
        return list(filter(None, [langchain.read_pair(item)]))
    match item:
        # Most of a long chat is in this form, which no format's reader adds anything to.
        case {"role": "user" | "assistant" as role, "content": str(text)} if (
            len(item) == 2 and text
        ):
            return [Message(role, content=[Piece(text, ("content",))])]
    messages = pydantic_ai.read_messages(Block(item)) or _read(Block(item))
    for message in messages:
        for result in message.results:
            result.content = unwrapped(result.content)
        if not (message.has_own_content or message.results or message.stream):
            message.is_doubtful |= message.role != "assistant" or bool(message.other)
        if message.results and not message.has_own_content:
            message.results[-1].other += message.other
            message.role, message.other = "tool", []
    return [step for message in messages for step in _in_steps(message)]


def _read(item: Block) -> list[Message]:
    if openai.is_item(item):
        message = Message("assistant")
        _read_part(Piece(item.fields, ()), message)
        return [message]
    envelope = next(filter(None, (open_envelope(item) for open_envelope in _ENVELOPES)), None)
    if envelope is None:
        return []
    body, message = envelope
    if message.role == "tool":
        _read_tool_message(body, message)
    else:
        _read_parts(body, message)
    swe_agent.read_fields(body, message)
    if message.role != "tool":
        common.read_reasoning_fields(body, message)
        langchain.read_fields(body, message)
        openai.read_fields(body, message)
        vercel.read_fields(body, message)
    message.other += item.rest()
    return [message]


def _read_tool_message(body: Block, message: Message) -> None:
    """Its content is the result, unless it has no call id and its parts are results."""
    if not body.has("tool_call_id") and isinstance(body.peek("parts", "content"), list):
        _read_parts(body, parts := Message("tool"))
        if parts.results:
            message.results, message.other = parts.results, [*parts.other, *parts.content]
            message.attachments, message.calls = parts.attachments, parts.calls
            return
        match body.peek("content"):
            case [{"type": "tool-approval-response"}, *_]:
                message.role, message.other = "system", parts.other
                return
    openai.read_tool_message(body, message)


def _read_parts(body: Block, message: Message) -> None:
    content = body.take("parts", "content", "text")
    if content and isinstance(content.value, list):
        is_known = [
            _read_part(Piece(part, (*content.path, at)), message)
            for at, part in enumerate(content.value)
        ]
        message.is_doubtful |= content.path[-1] == "parts" and not any(is_known)
    elif content:
        _read_part(content, message)
    # Version 4 of the Vercel AI SDK has the text of the parts in `content` too.
    said = [str(piece.value) for piece in message.content if not piece.is_reasoning]
    if body.has("parts") and body.peek("content") in ("".join(said), *said[-1:]):
        body.skip("content")
    elif body.has("parts") and not said:
        message.say(body.take("content"))


def _read_part(piece: Piece, message: Message) -> bool:
    """Whether it is a part of a known format. Any other is kept whole."""
    if isinstance(piece.value, dict):
        part, results = Block(piece.value, piece.path), len(message.results)
        if part.kind == "non_standard":
            part = part.child("value") or part
        if any(read_part(part, message) for read_part in _PART_READERS):
            # LangChain's standard blocks keep a provider's own fields, such as a signature, here.
            part.child("extras")
            owner = message.results[-1] if len(message.results) > results else message
            owner.other += part.rest()
            return True
    if holds_something(piece.value):
        message.say(piece)
    return False


def _in_steps(message: Message) -> list[Message]:
    """What an assistant says after a result in the same message is a turn of its own."""
    if message.role != "assistant" or not (message.results and message.content):
        return [message]
    steps = [replace(message, content=[], calls=[], results=[])]
    parts: list[tuple[float, int, Piece | ToolCall | ToolResult]] = [
        *((_part_number(each), 0, each) for each in message.content),
        *((_part_number(each.arguments), 1, each) for each in message.calls),
        *((_part_number(each.content), 2, each) for each in message.results),
    ]
    for _, _, part in sorted(parts, key=lambda each: each[:2]):
        if isinstance(part, Piece):
            if steps[-1].results:
                steps.append(Message("assistant", message.name))
            steps[-1].content.append(part)
        elif isinstance(part, ToolCall):
            steps[-1].calls.append(part)
        else:
            steps[-1].results.append(part)
    return steps


def _part_number(piece: Piece) -> float:
    """Its place among the message's parts. Text beside the parts is first, and a call last."""
    for key, at in pairwise(piece.path):
        if isinstance(at, int):
            return at if key in ("parts", "content") else -1 if piece.is_reasoning else math.inf
    return -1
