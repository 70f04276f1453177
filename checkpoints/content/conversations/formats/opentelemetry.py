"""The parts of OpenTelemetry's GenAI messages that no other format spells in the same way."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.messages import Message, ToolCall, ToolResult


def read_part(part: Block, message: Message) -> bool:
    if part.kind == "server_tool_call" and part.has("server_tool_call"):
        message.calls.append(ToolCall(part.text("id"), part.text("name"), part.value(part.kind)))
    elif part.kind in ("tool_call_response", "server_tool_call_response"):
        content = part.value("response", "result", part.kind)
        message.results.append(ToolResult(part.text("id"), part.text("name"), content))
    else:
        return False
    return True
