"""OpenAI's Chat Completions, which many others copy, and the items of its Responses API."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.formats import common
from checkpoints.content.conversations.messages import Envelope, Message, ToolCall, ToolResult

_TOOLS = (
    *("function", "custom_tool", "mcp", "computer", "shell", "local_shell", "apply_patch"),
    *("web_search", "file_search", "tool_search", "code_interpreter", "image_generation"),
)
_CALLS = {f"{tool}_call" for tool in _TOOLS}
_OUTPUTS = {f"{call}_output" for call in _CALLS}
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation", "queries", "code")
_HOSTED_RESULTS = ("error", "output", "outputs", "results", "result")


def open_completion(item: Block) -> Envelope | None:
    """A whole completion, or a chunk of one."""
    kind = item.peek("object")
    if kind not in ("chat.completion", "chat.completion.chunk"):
        return None
    choices = item.children("choices")
    body = choices[0].child("message", "delta") if choices else None
    stream = item.text("id") if kind == "chat.completion.chunk" else None
    return body or Block({}), Message("assistant", stream=stream)


def is_item(item: Block) -> bool:
    """Whether it is one of the parts that the Responses API lists beside messages."""
    if item.kind == "reasoning":
        return item.has("summary")
    return (item.kind in _CALLS or item.kind in _OUTPUTS) and item.has("call_id", "id", "arguments")


def read_part(part: Block, message: Message) -> bool:
    if part.kind not in _CALLS and part.kind not in _OUTPUTS:
        return False
    call_id, failed = part.text("call_id", "id"), part.peek("status") == "failed"
    if part.kind in _OUTPUTS:
        message.results.append(ToolResult(call_id, part.text("name"), part.value("output"), failed))
        return True
    name = part.text("name") or part.kind.removesuffix("_call")
    message.calls.append(ToolCall(call_id, name, part.value(*_ARGUMENTS)))
    # A tool that OpenAI runs has its result in the same item. A web search has only a status.
    is_search = part.kind == "web_search_call" and part.peek("status") == "completed"
    if part.peek(*_HOSTED_RESULTS) is not None or failed or is_search:
        failed = failed or bool(part.peek("error"))
        message.results.append(
            ToolResult(call_id, name, part.value(*_HOSTED_RESULTS, "status"), failed)
        )
    return True


def read_fields(body: Block, message: Message) -> None:
    message.say(body.take("refusal"))
    if audio := body.child("audio"):
        message.say(audio.take("transcript"))
        audio.skip("expires_at")
        common.attach(audio, message, "audio")
    listed = [*body.children("tool_calls"), *filter(None, [body.child("function_call")])]
    message.add_listed_calls(list(map(listed_call, listed)))


def listed_call(item: Block) -> ToolCall:
    inner = item.child("function", "custom") or item
    # The SDK's stream helper adds the same arguments, parsed.
    inner.skip("parsed_arguments")
    index = item.peek("index")
    arguments = inner.value("arguments", "args", "input")
    return ToolCall(
        item.text("id"), inner.text("name"), arguments, "" if index is None else str(index)
    )


def read_tool_message(body: Block, message: Message) -> None:
    """LangChain's tool messages have this shape too, with a status."""
    call_id = body.text("tool_call_id", "tool_use_id", "call_id")
    match body.peek("tool_call_ids"):
        case [str(call_id)]:
            body.skip("tool_call_ids")
    failed = body.flag("is_error") or body.peek("status") == "error"
    if failed:
        body.skip("status")
    name = message.name or body.text("tool_name")
    message.results.append(
        ToolResult(call_id, name, body.value("content", "parts", "text"), failed)
    )
