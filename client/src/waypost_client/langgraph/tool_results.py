"""Build what a gated tool returns to the model: its result, and a note of any reviewer's edit."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import msg_content_output
from langgraph.types import Command

from waypost_client import model_messages
from waypost_client.langgraph.recording import Recorded


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool. It has no `call_id` if code, and not a `ToolNode`, invoked the tool."""

    name: str
    call_id: str | None
    returns_pair: bool = False

    @classmethod
    def of(cls, tool: BaseTool, call_id: str | None) -> "ToolUse":
        return cls(tool.name, call_id, tool.response_format == "content_and_artifact")

    def output(self, recorded: Recorded, asked: Any, ran: Any) -> Any:
        """In the form that the tool's own function returns."""
        content, artifact = recorded.result, None
        if self.returns_pair and isinstance(content, list | tuple) and len(content) == 2:
            content, artifact = content
        if holds_messages(content):
            content = self._readdressed(content, recorded.tool_call_id, asked, ran)
        elif content is not None or self.call_id or model_messages.edit(asked, ran):
            content = _with_edit_note(content, asked, ran)
        return (content, artifact) if self.returns_pair else content

    def answer(self, recorded: Recorded, asked: Any, ran: Any) -> Any:
        """In the form that a `ToolNode` gets from the tool: messages and commands."""
        output = self.output(recorded, asked, ran)
        content, artifact = output if self.returns_pair else (output, None)
        if holds_messages(content):
            return content
        return self._message(msg_content_output(content), artifact=artifact)

    def error(self, text: str) -> ToolMessage:
        return self._message(text, status="error")

    def _message(self, content: Any, **fields: Any) -> ToolMessage:
        return ToolMessage(content, name=self.name, tool_call_id=self.call_id, **fields)

    def _readdressed(self, output: Any, written_for: str | None, asked: Any, ran: Any) -> Any:
        """A command may hold the whole conversation, of which one message answers the call."""

        def change(fields: dict[str, Any]) -> dict[str, Any]:
            if written_for and fields["tool_call_id"] != written_for:
                return {}
            changes = {"content": _with_edit_note(fields.get("content"), asked, ran)}
            if self.call_id and self.call_id != fields["tool_call_id"]:
                # With its old id, the message would replace the answer to the earlier call.
                changes |= {"tool_call_id": self.call_id, "id": None}
            return changes

        return _with_tool_messages_changed(output, change)


def holds_messages(output: Any) -> bool:
    items = output if isinstance(output, list) else [output]
    return bool(items) and all(isinstance(item, ToolMessage | Command) for item in items)


def _with_edit_note(content: Any, asked: Any, ran: Any) -> Any:
    note = model_messages.edit(asked, ran)
    if note and isinstance(content, list) and content and msg_content_output(content) is content:
        return [{"type": "text", "text": note}, *content]
    if note and content is not None:
        content = msg_content_output(content)
    return model_messages.done(content, asked, ran)


def _with_tool_messages_changed(
    value: Any, change: Callable[[dict[str, Any]], dict[str, Any]]
) -> Any:
    match value:
        case ToolMessage():
            return value.model_copy(update=change(dict(value)))
        case {"tool_call_id": _, "role": "tool"} | {"tool_call_id": _, "type": "tool"}:
            return {**value, **change(value)}
        case Command():
            return dataclasses.replace(
                value, update=_with_tool_messages_changed(value.update, change)
            )
    if type(value) in (list, tuple):
        return type(value)(_with_tool_messages_changed(item, change) for item in value)
    if type(value) is dict:
        return {key: _with_tool_messages_changed(item, change) for key, item in value.items()}
    return value
