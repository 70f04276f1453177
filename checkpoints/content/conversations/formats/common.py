"""What the formats share: roles, and parts that hold text, reasoning or a file."""

import re

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.messages import Envelope, Message, Role
from checkpoints.content.parsing.media import describe_data, file_size, kind_of_file
from checkpoints.content.parsing.values import Number

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_BODY = ("content", "parts", "tool_calls", "function_call", "refusal", "reasoning_content")
_TEXTS = ("text", "input_text", "output_text", "text_delta", "refusal")
_REASONING = (
    *("reasoning", "thinking", "reasoning_text", "summary_text"),
    *("reasoning.text", "reasoning.summary", "reasoning_content"),
)
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking", "reasoning_text", "thought")
_FILES = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "input_audio", "audio_url"), "audio"),
    **dict.fromkeys(("video", "video_url"), "video"),
    **dict.fromkeys(("file", "input_file", "media", "text-plain", "blob", "uri"), "file"),
    "document": "document",
}
_HOLDERS = ("source", "image_url", "input_audio", "audio_url", "video_url", "file", "s3_location")
_DATA = ("data", "base64", "bytes", "file_data", "content", "image", "image_url", "url")
_PLACES = ("url", "image_url", "uri", "file_uri", "file_url", "file_id", "image", "data")
_ADDRESS = re.compile(r"[a-z][a-z0-9]{1,10}://")


def open_message(item: Block) -> Envelope | None:
    """A role beside the content, as most formats have it."""
    spelled = item.peek("role")
    role = ROLES.get(spelled.lower()) if isinstance(spelled, str) else None
    if role is None or not (item.has(*_BODY) or isinstance(item.peek("text"), str)):
        return None
    is_job_title = spelled in ("developer", "model", "function") and not item.has("parts")
    # Gemini's chat history keeps each chunk of a streamed reply as a message of its own.
    stream = "model" if spelled == "model" and item.has("parts") else None
    return item, Message(role, item.text("name"), stream=stream, is_doubtful=is_job_title)


def read_part(part: Block, message: Message) -> bool:
    if part.kind in _TEXTS:
        message.say(part.take("text", "content", "refusal"))
    elif part.kind in _REASONING:
        message.content += _reasoning(part).content
    elif part.kind in ("redacted_thinking", "redacted-reasoning", "reasoning.encrypted"):
        part.skip("data", "format")
        message.attachments.append("Encrypted reasoning")
    elif part.kind in _FILES:
        attach(part, message, part.text("modality") or _FILES[part.kind])
    else:
        return False
    return True


def read_reasoning_fields(body: Block, message: Message) -> None:
    """Gateways send the same reasoning in two or three spellings, and it is kept once."""
    found = Message("assistant")
    for key in _REASONING_FIELDS:
        found.say(body.take(key, of=str), is_reasoning=True)
    parts = [*body.children("reasoning_details"), *body.children("thinking_blocks")]
    for part in filter(None, [*parts, body.child("reasoning")]):
        found.content += _reasoning(part).content
    if not found.content:
        return
    known = {str(piece.value) for piece in message.content}
    known.add("".join(str(piece.value) for piece in message.content if piece.is_reasoning))
    new = {str(piece.value): piece for piece in found.content if piece.value not in known}
    message.content[:0] = new.values()


def _reasoning(part: Block) -> Message:
    found = Message("assistant")
    inner = [*part.children("summary"), *part.children("content"), *part.children("thinking")]
    for each in filter(None, [part, part.child("reasoning_content"), *inner]):
        piece = each.take("text", "thinking", "reasoning", "content", "summary", of=str)
        found.say(piece, is_reasoning=True)
    part.skip("format", "details")
    return found


def attach(part: Block, message: Message, noun: str) -> None:
    """Describe the file in `part`, which holds its data or says where it is."""
    holders = [part]
    while len(holders) < 3 and (inner := holders[-1].child(*_HOLDERS)):
        holders.append(inner)

    def first(*keys: str) -> str:
        return next(filter(None, [holder.text(*keys) for holder in holders]), "")

    media_type = first("media_type", "mime_type", "content_type", "format")
    name = first("filename", "name", "display_name", "title")
    part.skip("source_type")
    described = _data(holders[-1], media_type, noun[:20])
    if described is None:
        described, source = kind_of_file(media_type, noun[:20]), holders[-1]
        for key in _PLACES:
            place = source.peek(key)
            if isinstance(place, str) and (key not in _DATA or _ADDRESS.match(place)):
                described += f" at {source.text(key)}"
                break
    message.attachments.append(f"{described} ({name})" if name else described)


def _data(source: Block, media_type: str, noun: str) -> str | None:
    for key in _DATA:
        match source.peek(key):
            case str(data) if source.kind != "text":
                described = describe_data(data, media_type, noun)
            # This is what `langgraph_values` leaves of bytes.
            case {"unreadable": "bytes", "bytes": Number(size)} if size[:12].isdigit():
                described = f"{kind_of_file(media_type, noun)}, {file_size(int(size[:12]))}"
            case _:
                continue
        if described:
            source.skip(key)
            return described
    return None
