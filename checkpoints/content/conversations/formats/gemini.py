"""Gemini's contents and responses, and the events of an ADK session."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.formats import common
from checkpoints.content.conversations.messages import Envelope, Message, ToolCall, ToolResult

_CODE = "code_execution"


def open_event(item: Block) -> Envelope | None:
    if not (isinstance(item.peek("author"), str) and item.has("invocation_id")):
        return None
    author, content = item.text("author"), item.child("content")
    item.child("actions")
    item.skip("branch", "node_info", "long_running_tool_ids")
    if content is None:
        return Block({}), Message("system", author, is_doubtful=not item.has("actions"))
    if author == "user":
        return content, Message("user")
    # An agent's event has the user's role when it holds a result, or context for the model.
    message = Message("system" if content.peek("role") == "user" else "assistant", author)
    if item.flag("partial"):
        message.stream, message.is_preview = author, True
    return content, message


def open_response(item: Block) -> Envelope | None:
    match item.peek("candidates"):
        case [{"content": {"parts": list(), "role": "model"}}]:
            content = item.children("candidates")[0].child("content") or Block({})
            return content, Message("assistant", stream=item.text("response_id") or None)
    return None


def read_part(part: Block, message: Message) -> bool:
    if call := part.child("function_call"):
        message.calls.append(ToolCall(call.text("id"), call.text("name"), call.value("args")))
    elif result := part.child("function_response"):
        content = result.value("response")
        message.results.append(ToolResult(result.text("id"), result.text("name"), content))
    elif code := part.child("executable_code"):
        message.calls.append(ToolCall("", _CODE, code.value("code")))
    elif result := part.child("code_execution_result"):
        failed = result.text("outcome") not in ("", "OUTCOME_OK")
        message.results.append(ToolResult("", _CODE, result.value("output"), failed))
    elif file := part.child("inline_data", "file_data"):
        common.attach(file, message, "file")
    elif not part.kind and isinstance(part.fields.get("text"), str):
        # Bedrock spells text in the same way.
        message.say(part.take("text"), is_reasoning=part.flag("thought"))
    else:
        return False
    return True
