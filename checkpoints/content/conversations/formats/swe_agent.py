"""SWE-agent's history. Without tool calls, a command's output comes back in the user's role."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.messages import Message, ToolCall

_COMMAND = "command"


def read_fields(body: Block, message: Message) -> None:
    if not isinstance(body.peek("agent"), str):
        return
    body.skip("agent", "message_type")
    action, thought, said = body.peek("action"), body.peek("thought"), body.peek("content")
    if isinstance(action, str) and action.strip() and body.has("thought"):
        if isinstance(thought, str) and isinstance(said, str) and said.startswith(thought):
            body.skip("thought")
        if not body.peek("tool_calls"):
            name = action.split(maxsplit=1)[0]
            message.calls.append(ToolCall(_COMMAND, name, body.value("action")))
    elif body.flag("is_demo"):
        message.role = "system"
    elif message.role == "user" and isinstance(said, str) and message.content:
        message.may_answer = _COMMAND
