"""Pydantic AI's requests and responses. A request's parts each have a speaker of their own."""

from checkpoints.content.conversations.blocks import Block, Piece
from checkpoints.content.conversations.formats import common
from checkpoints.content.conversations.messages import Message, ToolCall, ToolResult

_OWN_BOOKKEEPING = ("kind", "pricing_provider", "canonical_system", "history_digest")
# The result of an output tool. The next run's prompt is later joined to the same request.
_END_OF_A_RUN = "Final result processed."
_FILES = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")


def read_messages(item: Block) -> list[Message] | None:
    match item.fields:
        case {"kind": "request" | "response" as kind, "parts": list(saved)}:
            if not all(isinstance(part, dict) and "part_kind" in part for part in saved):
                return None
        case _:
            return None
    item.skip(*_OWN_BOOKKEEPING)
    if kind == "response":
        messages = [Message("assistant", is_doubtful=not saved)]
        for part in item.children("parts"):
            _read_response_part(part, messages[0])
    else:
        messages = [_request_part(part) for part in item.children("parts")]
        messages = messages or [Message("system", is_doubtful=True)]
        _mark_what_tools_added(messages)
        if all(message.role == "tool" for message in messages):
            # Every request repeats them. They are shown with the prompt that began the run.
            item.skip("instructions")
    spoken = [message for message in messages if message.role == "user"] or messages
    spoken[-1].other += item.rest()
    return messages


def _mark_what_tools_added(messages: list[Message]) -> None:
    """A `ToolReturn`'s extra content is saved as a user's prompt, after the results."""
    follows_a_tool = False
    for message in messages:
        message.may_be_a_tools = follows_a_tool and message.role == "user"
        for result in message.results:
            follows_a_tool = result.content.value != _END_OF_A_RUN


def _request_part(part: Block) -> Message:
    kind = part.text("part_kind")
    message = Message("user" if kind == "user-prompt" else "system")
    if kind == "user-prompt":
        _read_prompt(part.value("content"), message)
    elif kind == "tool-return" or (kind == "retry-prompt" and part.peek("tool_name")):
        message.role = "tool"
        _read_result(part, message, is_retry=kind == "retry-prompt")
    else:
        # What is left is the application's or the framework's: its prompt, or a request to retry.
        message.say(part.take("content"))
        if part.peek("scope") == "conversation":
            part.skip("scope")
    message.other += part.rest()
    return message


def _read_prompt(content: Piece, message: Message) -> None:
    if not isinstance(content.value, list):
        message.say(content if content.value else None)
        return
    for at, each in enumerate(content.value):
        path = (*content.path, at)
        if isinstance(each, dict) and read_part(part := Block(each, path), message):
            message.other += part.rest()
        else:
            message.say(Piece(each, path))


def read_part(part: Block, message: Message) -> bool:
    """An item of a user's prompt."""
    kind = part.peek("kind")
    if kind == "text-content":
        message.say(part.take("content"))
    elif kind in _FILES:
        noun = str(kind).removesuffix("-url") if str(kind).endswith("-url") else "file"
        common.attach(part, message, noun)
    elif kind != "cache-point":
        return False
    part.skip("kind", "force_download", "ttl")
    return True


def _read_response_part(part: Block, message: Message) -> None:
    kind = part.text("part_kind")
    if kind in ("text", "thinking"):
        message.say(part.take("content"), is_reasoning=kind == "thinking")
    elif kind in ("tool-call", "builtin-tool-call"):
        call_id, name = part.text("tool_call_id"), part.text("tool_name")
        message.calls.append(ToolCall(call_id, name, part.value("args")))
    elif kind == "builtin-tool-return":
        _read_result(part, message)
    elif kind == "file" and (file := part.child("content")):
        read_part(file, message)


def _read_result(part: Block, message: Message, *, is_retry: bool = False) -> None:
    failed = is_retry or part.text("outcome") not in ("", "success")
    call_id, name = part.text("tool_call_id"), part.text("tool_name")
    result = ToolResult(call_id, name, part.value("content"), failed)
    part.skip("retry")
    result.other += part.rest()
    message.results.append(result)
