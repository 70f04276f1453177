"""Writes the JSON files here from libraries that are too heavy to install for the tests.

In an environment of its own, from the repository's root:

    pip install anthropic langchain-anthropic google-adk botocore opentelemetry-util-genai
    python -m tests.content.conversations.recorded.record

Only the model's replies are scripted. Nothing leaves the process.
"""

import asyncio
import dataclasses
import json
from functools import reduce
from importlib.metadata import version
from operator import add
from pathlib import Path
from unittest import mock

import anthropic
import botocore.session
import httpx2
from botocore.awsrequest import AWSResponse
from google import genai
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.google_llm import Gemini
from google.adk.runners import InMemoryRunner
from google.genai import types
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, ToolMessage, message_chunk_to_message
from opentelemetry.util.genai import types as otel
from opentelemetry.util.genai.utils import gen_ai_json_dumps

from tests.content.conversations import chat


def write(library, **forms):
    lines = [f'"made_by": "{library} {version(library)}"']
    for name, messages in forms.items():
        lines.append(f'"{name}": [\n' + ",\n".join(map(json.dumps, messages)) + "\n]")
    Path(__file__).with_name(f"{library}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def streaming(*replies):
    """A transport that streams each list of events in turn."""
    left = list(replies)
    headers = {"content-type": "text/event-stream"}
    return httpx2.MockTransport(
        lambda request: httpx2.Response(200, headers=headers, text=chat.server_sent(left.pop(0)))
    )


def claude_events(message_id, stop_reason, *blocks):
    usage = {"input_tokens": 9, "output_tokens": 9}
    message = {"id": message_id, "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, (block, kind, key, text) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for half in chat.halves(text):
            delta = {"type": kind, key: half}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def claude():
    def text(words):
        return {"type": "text", "text": ""}, "text_delta", "text", words

    def call(call_id, name):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        return block, "input_json_delta", "partial_json", json.dumps(chat.ARGUMENTS)

    thinking = {"type": "thinking", "thinking": "", "signature": "c2ln"}
    first = [(thinking, "thinking_delta", "thinking", chat.REASONING), text(chat.SAID)]
    transport = streaming(
        claude_events("m1", "tool_use", *first, *(call(*each) for each in chat.CALLS)),
        claude_events("m2", "end_turn", text(chat.ANSWERED)),
    )
    return anthropic.Anthropic(api_key="none", http_client=httpx2.Client(transport=transport))


def record_anthropic():
    client = claude()

    def reply():
        with client.messages.stream(model="scripted", max_tokens=9, messages=[asked]) as stream:
            return stream.get_final_message().model_dump(mode="json")

    source = {"type": "base64", "media_type": "image/png", "data": chat.PNG_BASE64}
    parts = [{"type": "text", "text": chat.ASKED}, {"type": "image", "source": source}]
    asked = {"role": "user", "content": parts}
    results = [
        {"type": "tool_result", "tool_use_id": "c1", "content": chat.FOUND},
        {"type": "tool_result", "tool_use_id": "c2", "content": chat.REFUSED, "is_error": True},
    ]
    write("anthropic", streamed=[asked, reply(), {"role": "user", "content": results}, reply()])


def record_langchain_anthropic():
    image = {"type": "image", "base64": chat.PNG_BASE64, "mime_type": "image/png"}
    asked = HumanMessage([{"type": "text", "text": chat.ASKED}, image])
    results = [
        ToolMessage(chat.FOUND, tool_call_id="c1"),
        ToolMessage(chat.REFUSED, tool_call_id="c2", status="error"),
    ]
    forms = {}
    for output in ("v0", "v1"):
        model = ChatAnthropic(model="scripted", api_key="none", max_tokens=9, output_version=output)
        model = model.bind_tools([find_order, refund])
        with mock.patch.object(ChatAnthropic, "_client", claude()):
            first, last = list(model.stream([asked])), list(model.stream([asked]))
        whole = [message_chunk_to_message(reduce(add, chunks)) for chunks in (first, last)]
        forms[f"{output} streamed"] = [asked, whole[0], *results, whole[1]]
        forms[f"{output} chunks"] = [asked, *first, *results, *last]
    dumped = {
        name: [each.model_dump(mode="json") for each in messages]
        for name, messages in forms.items()
    }
    write("langchain-anthropic", **dumped)


def find_order(order_id: str) -> dict:
    """Read an order."""
    return {"result": chat.FOUND}


def refund(order_id: str) -> dict:
    """Refund an order."""
    return {"error": chat.REFUSED}


def gemini():
    def chunks(response_id, parts):
        for part in parts:
            end = {"finishReason": "STOP"} if part is parts[-1] else {}
            candidate = {"content": {"role": "model", "parts": [part]}} | end
            yield {"candidates": [candidate], "responseId": response_id}

    first = [
        {"text": chat.REASONING, "thought": True},
        *({"text": half} for half in chat.halves(chat.SAID)),
        *({"functionCall": {"name": name, "args": chat.ARGUMENTS}} for _, name in chat.CALLS),
    ]
    last = [{"text": half} for half in chat.halves(chat.ANSWERED)]
    transport = {"transport": streaming(chunks("r1", first), chunks("r2", last))}
    options = types.HttpOptions(client_args=transport, async_client_args=transport)
    return genai.Client(api_key="none", http_options=options)


GEMINI_ASKED = [
    types.Part(text=chat.ASKED),
    types.Part.from_bytes(data=chat.PNG, mime_type="image/png"),
]


def record_google_genai():
    client = gemini()
    session = client.chats.create(model="scripted")
    list(session.send_message_stream(GEMINI_ASKED))
    results = [
        types.Part.from_function_response(name=tool.__name__, response=tool("A-7"))
        for tool in (find_order, refund)
    ]
    list(session.send_message_stream(results))
    history = session.get_history()
    write(
        "google-genai",
        streamed=[each.model_dump(mode="json") for each in history],
        camel_case=[
            each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in history
        ],
    )


async def record_adk():
    agent = LlmAgent(name="desk", model=Gemini(model="scripted"), tools=[find_order, refund])
    runner = InMemoryRunner(agent, app_name="shop")
    ids = {"user_id": "u", "session_id": "s"}
    await runner.session_service.create_session(app_name="shop", **ids)
    asked, config = types.UserContent(GEMINI_ASKED), RunConfig(streaming_mode=StreamingMode.SSE)
    with mock.patch.object(Gemini, "api_client", gemini()):
        seen = [
            each async for each in runner.run_async(**ids, new_message=asked, run_config=config)
        ]
    kept = (await runner.session_service.get_session(app_name="shop", **ids)).events
    write(
        "google-adk",
        session=[each.model_dump(mode="json") for each in kept],
        streamed=[
            each.model_dump(mode="json", by_alias=True, exclude_none=True)
            for each in [kept[0], *seen]
        ],
    )


def record_bedrock():
    """The messages are those that botocore checked against the API's model and would have sent."""
    calls = [
        {"toolUse": {"toolUseId": call_id, "name": name, "input": chat.ARGUMENTS}}
        for call_id, name in chat.CALLS
    ]
    reasoning = {"reasoningContent": {"reasoningText": {"text": chat.REASONING, "signature": "s"}}}
    replies, sent = [[reasoning, {"text": chat.SAID}, *calls], [{"text": chat.ANSWERED}]], []

    def answer(request, **_):
        sent.append(json.loads(request.body)["messages"])
        message = {"role": "assistant", "content": replies.pop(0)}
        body = json.dumps({"output": {"message": message}, "stopReason": "end_turn"}).encode()
        return AWSResponse(request.url, 200, {}, mock.Mock(stream=lambda: [body]))

    client = botocore.session.Session().create_client(
        "bedrock-runtime", "eu-west-1", aws_access_key_id="none", aws_secret_access_key="none"
    )
    client.meta.events.register("before-send", answer)
    image = {"image": {"format": "png", "source": {"bytes": chat.PNG}}}
    messages = [{"role": "user", "content": [{"text": chat.ASKED}, image]}]
    messages.append(client.converse(modelId="scripted", messages=messages)["output"]["message"])
    results = [
        {"toolUseId": "c1", "content": [{"text": chat.FOUND}]},
        {"toolUseId": "c2", "content": [{"text": chat.REFUSED}], "status": "error"},
    ]
    messages.append({"role": "user", "content": [{"toolResult": each} for each in results]})
    last = client.converse(modelId="scripted", messages=messages)
    write("botocore", converse=[*sent[-1], last])


def record_opentelemetry():
    image = otel.BlobPart("image/png", "image", chat.PNG)
    calls = [
        otel.ToolCallRequestPart(chat.ARGUMENTS, name, call_id) for call_id, name in chat.CALLS
    ]
    first = [otel.ReasoningPart(chat.REASONING), otel.TextPart(chat.SAID), *calls]
    messages = [
        otel.InputMessage("user", [otel.TextPart(chat.ASKED), image]),
        otel.InputMessage("assistant", first),
        otel.InputMessage("tool", [otel.ToolCallResponsePart(chat.FOUND, "c1")]),
        otel.InputMessage("tool", [otel.ToolCallResponsePart({"error": chat.REFUSED}, "c2")]),
        otel.OutputMessage("assistant", [otel.TextPart(chat.ANSWERED)], "stop"),
    ]
    attribute = gen_ai_json_dumps([dataclasses.asdict(each) for each in messages])
    write("opentelemetry-util-genai", messages=json.loads(attribute))


if __name__ == "__main__":
    record_anthropic()
    record_langchain_anthropic()
    record_google_genai()
    record_bedrock()
    record_opentelemetry()
    asyncio.run(record_adk())
