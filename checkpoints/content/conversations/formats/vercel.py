"""The Vercel AI SDK's UI messages and model messages, from version 4 on."""

from checkpoints.content.conversations.blocks import Block, Piece
from checkpoints.content.conversations.formats import common
from checkpoints.content.conversations.messages import Message, ToolCall, ToolResult

_FAILURES = ("error-text", "error-json", "execution-denied")


def read_part(part: Block, message: Message) -> bool:
    if part.kind == "step-start":
        return True
    if part.kind == "tool-invocation" and (invocation := part.child("tool_invocation")):
        _read_invocation(invocation, message)
    elif not part.has("tool_call_id") or not part.kind.startswith(("tool-", "dynamic-tool")):
        return False
    # A UI part is named after its tool, which could itself be named "call" or "result".
    elif part.has("state"):
        _read_ui_tool(part, message)
    elif part.kind == "tool-call":
        message.calls.append(_call(part))
    elif part.kind == "tool-result":
        message.results.append(_result(part))
    else:
        return False
    return True


def read_fields(body: Block, message: Message) -> None:
    """Version 4 lists calls and files beside the parts. Where both have the calls, they agree."""
    if message.calls:
        body.skip("tool_invocations")
    else:
        for invocation in body.children("tool_invocations"):
            _read_invocation(invocation, message)
    for file in body.children("experimental_attachments"):
        common.attach(file, message, "file")
    body.skip("revision_id")


def _call(part: Block) -> ToolCall:
    name = part.text("tool_name") or part.kind.removeprefix("tool-")
    return ToolCall(part.text("tool_call_id"), name, part.value("input", "args", "raw_input"))


def _result(part: Block) -> ToolResult:
    failed = part.flag("is_error")
    match part.peek("output"):
        case {"type": str(kind)} if output := part.child("output"):
            content, failed = output.value("value", "reason"), failed or kind in _FAILURES
        case _:
            content = part.value("result", "output")
    return ToolResult(part.text("tool_call_id"), part.text("tool_name"), content, failed)


def _read_invocation(invocation: Block, message: Message) -> None:
    message.calls.append(_call(invocation))
    invocation.skip("step")
    if invocation.text("state") == "result":
        message.results.append(_result(invocation))


def _read_ui_tool(part: Block, message: Message) -> None:
    message.calls.append(call := _call(part))
    state = part.value("state")
    content: Piece | None = None
    if state.value == "output-available" and not part.flag("preliminary"):
        content = part.value("output")
    elif state.value in ("output-error", "output-denied"):
        content = part.take("error_text") or state
    if content:
        message.results.append(
            ToolResult(call.id, call.name, content, state.value != "output-available")
        )
