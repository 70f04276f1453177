"""LangChain's messages, however they were serialized, and its standard content blocks."""

from checkpoints.content.conversations.blocks import Block, Piece
from checkpoints.content.conversations.formats import common, openai
from checkpoints.content.conversations.messages import Envelope, Message, ToolResult
from checkpoints.content.parsing.values import Value

_OWN_FIELDS = ("tool_calls", "tool_call_id", "additional_kwargs", "response_metadata")
_CALLS = (
    *("tool_call", "tool_call_chunk", "invalid_tool_call"),
    *("server_tool_call", "server_tool_call_chunk"),
)


def open_message(item: Block) -> Envelope | None:
    """The fields are under `kwargs` (dumpd), under `data` (to_dict), or flat."""
    kind, body = item.kind, None
    match item.fields:
        case {"id": [*_, str(kind)], "kwargs": dict()}:
            body = item.child("kwargs")
        case {"type": str(), "data": {"content": _}} if not item.has("content"):
            body = item.child("data")
        case {"type": str()} if kind != "message":
            body = item
    if body is None or not body.has("content", *_OWN_FIELDS):
        return None
    spelled = body.peek("role")
    name = (
        spelled if isinstance(spelled, str) else kind.removesuffix("Chunk").removesuffix("Message")
    )
    if (role := common.ROLES.get(name.lower())) is None:
        return None
    message = Message(role, body.text("name"))
    # Notifications and catalogues also have a type, such as "system" or "tool", and content.
    is_plain_word = body is item and spelled is None and kind not in ("human", "ai")
    message.is_doubtful = is_plain_word and not body.has(*_OWN_FIELDS)
    if kind == "AIMessageChunk":
        message.stream = body.text("id")
    match body.peek("additional_kwargs"):
        # The summarization middleware puts its own words in a human message.
        case {"lc_source": "summarization"} if role == "user":
            message.role = "system"
    return body, message


def read_pair(item: Value) -> Message | None:
    """The shorthand `("user", "Hello")`."""
    match item:
        case ["system" | "user" | "human" | "assistant" | "ai" as role, str(text)]:
            is_doubtful = role in ("system", "user") and " " not in text
            message = Message(common.ROLES[role], is_doubtful=is_doubtful)
            message.say(Piece(text, (1,)))
            return message
    return None


def read_part(part: Block, message: Message) -> bool:
    """OpenTelemetry spells a call in the same way."""
    if part.kind in _CALLS and not part.has("server_tool_call"):
        message.calls.append(openai.listed_call(part))
    elif part.kind == "server_tool_result":
        failed = part.text("status") == "error"
        message.results.append(
            ToolResult(part.text("tool_call_id"), "", part.value("output"), failed)
        )
    else:
        return False
    return True


def read_fields(body: Block, message: Message) -> None:
    """One call can be in the content, in the provider's fields and in LangChain's own."""
    if provided := body.child("additional_kwargs"):
        common.read_reasoning_fields(provided, message)
        openai.read_fields(provided, message)
    if chunks := body.children("tool_call_chunks"):
        # A chunk's `tool_calls` are only guesses at the text of these.
        listed = chunks
        body.skip("tool_calls", "invalid_tool_calls")
    else:
        listed = [*body.children("tool_calls"), *body.children("invalid_tool_calls")]
    message.add_listed_calls(list(map(openai.listed_call, listed)))
