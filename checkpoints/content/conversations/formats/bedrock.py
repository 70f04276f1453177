"""Amazon Bedrock's Converse API, in which a block's only key says what it is."""

from checkpoints.content.conversations.blocks import Block
from checkpoints.content.conversations.formats import common
from checkpoints.content.conversations.messages import Envelope, Message, ToolCall, ToolResult


def open_response(item: Block) -> Envelope | None:
    match item.fields:
        case {"output": {"message": {"role": "assistant", "content": list()}}}:
            output = item.child("output") or Block({})
            return output.child("message") or Block({}), Message("assistant")
    return None


def read_part(part: Block, message: Message) -> bool:
    if call := part.child("tool_use"):
        message.calls.append(
            ToolCall(call.text("tool_use_id"), call.text("name"), call.value("input"))
        )
    elif result := part.child("tool_result"):
        call_id, failed = result.text("tool_use_id"), result.text("status") == "error"
        message.results.append(ToolResult(call_id, "", result.value("content"), failed))
    elif reasoning := part.child("reasoning_content"):
        if reasoning.take("redacted_content"):
            message.attachments.append("Encrypted reasoning")
        message.say(
            (reasoning.child("reasoning_text") or reasoning).take("text"), is_reasoning=True
        )
    elif guarded := part.child("guard_content"):
        message.say((guarded.child("text") or guarded).take("text"))
    elif cited := part.child("citations_content"):
        for each in cited.children("content"):
            message.say(each.take("text"))
    elif not part.take("cache_point"):
        for noun in ("image", "document", "video", "audio"):
            if file := part.child(noun):
                common.attach(file, message, noun)
                return True
        return False
    return True
