"""The tool blocks of Anthropic's Messages API, for the agent's own tools, its server's and MCP."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.messages import Message, ToolCall, ToolResult


def read_part(part: Block, message: Message) -> bool:
    if part.kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        # A streamed block keeps an empty `input`, and collects the arguments as text.
        arguments = part.value("input", "partial_json")
        part.skip("partial_json")
        if part.peek("caller") == {"type": "direct"}:
            part.skip("caller")
        message.calls.append(ToolCall(part.text("id"), part.text("name"), arguments))
    elif part.kind.endswith("tool_result") and part.has("tool_use_id"):
        call_id, failed = part.text("tool_use_id"), part.flag("is_error")
        message.results.append(ToolResult(call_id, "", part.value("content"), failed))
    elif part.kind == "input_json_delta" and message.stream is not None:
        # LangChain's chunk has the same text in `tool_call_chunks`.
        part.skip("partial_json")
    else:
        return False
    return True
