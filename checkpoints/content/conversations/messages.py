"""One shape for the chat messages of OpenAI (chat and Responses), Anthropic and LangChain."""

from collections import defaultdict
from dataclasses import dataclass, field

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.values import Value

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_CALLS = ("function_call", "custom_tool_call", "tool_use", "server_tool_use", "tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "tool_result")
_TEXTS = ("text", "input_text", "output_text", "summary_text", "thinking", "refusal")


@dataclass(frozen=True, slots=True)
class Piece:
    """A value inside a message, with its path from that message."""

    value: Value
    path: Path
    is_reasoning: bool = False


@dataclass(slots=True)
class ToolResult:
    call_id: str
    content: Piece
    failed: bool
    position: int = 0
    paired: bool = False


@dataclass(slots=True)
class ToolCall:
    call_id: str
    name: str
    arguments: Piece
    result: ToolResult | None = None


@dataclass(slots=True)
class Message:
    role: str
    name: str = ""
    content: list[Piece] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)


def read_conversation(items: list[Value]) -> list[Message] | None:
    """The list as messages, each call paired with its result, or None if it is another list."""
    sample = items[:20]
    if sum(read_message(item) is not None for item in sample) * 2 <= len(sample):
        return None
    messages = [read_message(item) or Message("other", "", [Piece(item, ())]) for item in items]
    # Call ids can repeat, so a result is paired with the first open call of the latest turn.
    waiting: dict[str, list[ToolCall]] = defaultdict(list)
    for position, message in enumerate(messages):
        for call in reversed(message.calls):
            waiting[call.call_id].append(call)
        for result in message.results:
            result.position = position
            if waiting[result.call_id]:
                waiting[result.call_id].pop().result = result
                result.paired = True
    return messages


def user_messages_between_calls(state: Value, tool: str) -> list[Value]:
    """What the user wrote between the last two turns that called `tool`, or else wrote last."""
    fields = state.values() if isinstance(state, dict) else [state]
    found = (read_conversation(each) for each in fields if isinstance(each, list))
    messages = max(filter(None, found), key=len, default=[])
    turns = [at for at, each in enumerate(messages) if any(c.name == tool for c in each.calls)]
    is_repeated = len(turns) > 1
    since = messages[turns[-2] :] if is_repeated else messages
    said = [piece.value for each in since if each.role == "user" for piece in each.content]
    return said if is_repeated else said[-1:]


def read_message(item: Value) -> Message | None:
    if not isinstance(item, dict):
        return None
    if item.get("type") in _CALLS + _RESULTS and "role" not in item:
        message = Message("assistant" if item["type"] in _CALLS else "tool")
        _read_block(message, item, ())
        return message
    if item.get("type") == "reasoning" and "summary" in item:
        return Message("assistant", "", [Piece(item["summary"], ("summary",), is_reasoning=True)])
    body, path, kind = _unwrap(item)
    role = _ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))
    if not role or not body.keys() & {"content", "tool_calls", "function_call"}:
        return None
    message = Message(role, _text(body, "name"))
    if role == "tool":
        message.results.append(_result(body, path))
        return message
    content = body.get("content")
    if isinstance(content, list):
        for at, block in enumerate(content):
            _read_block(message, block, (*path, "content", at))
    elif content:
        message.content.append(Piece(content, (*path, "content")))
    if body.get("refusal"):
        message.content.append(Piece(body["refusal"], (*path, "refusal")))
    _read_calls(message, body, path)
    extra = body.get("additional_kwargs")
    if not message.calls and isinstance(extra, dict):
        _read_calls(message, extra, (*path, "additional_kwargs"))
    return message


def _unwrap(item: dict[str, Value]) -> tuple[dict[str, Value], Path, str]:
    """LangChain keeps the fields under `kwargs` (dumpd), under `data` (to_dict), or flat."""
    fields, lineage, data = item.get("kwargs"), item.get("id"), item.get("data")
    if isinstance(fields, dict) and isinstance(lineage, list) and lineage:
        return fields, ("kwargs",), _text(fields, "role") or str(lineage[-1])
    if isinstance(data, dict) and "content" not in item:
        return data, ("data",), _text(data, "role") or _text(item, "type")
    return item, (), _text(item, "role", "type")


def _read_block(message: Message, block: Value, path: Path) -> None:
    kind = _text(block, "type") if isinstance(block, dict) else ""
    if not isinstance(block, dict):
        message.content.append(Piece(block, path))
    elif kind in _CALLS:
        message.calls.append(_call(block, path))
    elif kind in _RESULTS or kind.endswith("_tool_result"):
        message.results.append(_result(block, path))
    elif kind in _TEXTS:
        piece = _first(block, path, "text", "thinking", "refusal")
        message.content.append(Piece(piece.value, piece.path, is_reasoning=kind == "thinking"))
    else:
        message.content.append(Piece(block, path))


def _read_calls(message: Message, body: dict[str, Value], path: Path) -> None:
    # LangChain lists a call that is also one of the content blocks.
    in_content = {(call.call_id, call.name) for call in message.calls}
    for key in ("tool_calls", "invalid_tool_calls"):
        if isinstance(listed := body.get(key), list):
            calls = [
                _call(item, (*path, key, at))
                for at, item in enumerate(listed)
                if isinstance(item, dict)
            ]
            message.calls += [call for call in calls if (call.call_id, call.name) not in in_content]
    if isinstance(single := body.get("function_call"), dict):
        message.calls.append(_call(single, (*path, "function_call")))


def _call(item: dict[str, Value], path: Path) -> ToolCall:
    call_id = _text(item, "call_id", "id")
    if isinstance(function := item.get("function"), dict):
        item, path = function, (*path, "function")
    return ToolCall(call_id, _text(item, "name"), _first(item, path, "arguments", "args", "input"))


def _result(item: dict[str, Value], path: Path) -> ToolResult:
    call_id = _text(item, "tool_call_id", "tool_use_id", "call_id")
    if isinstance(ids := item.get("tool_call_ids"), list) and ids:
        call_id = str(ids[0])
    content = _first(item, path, "content", "output")
    match content.value:
        case [{"type": "text", "text": str(text)}]:
            content = Piece(text, (*content.path, 0, "text"))
    failed = item.get("is_error") is True or item.get("status") == "error"
    return ToolResult(call_id, content, failed)


def _first(item: dict[str, Value], path: Path, *keys: str) -> Piece:
    return next((Piece(item[key], (*path, key)) for key in keys if key in item), Piece(item, path))


def _text(item: dict[str, Value], *keys: str) -> str:
    return next((found for key in keys if isinstance(found := item.get(key), str) and found), "")
