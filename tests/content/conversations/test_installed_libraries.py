"""Messages that the frameworks make here and now. Only the model's replies are scripted."""

import json
from functools import reduce
from operator import add

import pytest

from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.parsing.langgraph_values import unpack
from checkpoints.content.parsing.values import load
from tests.content.conversations import chat
from tests.content.conversations.expected import assert_is_the_chat
from tests.content.samples import value
from tests.conversations.folding import Folded
from tests.event_loops import on_its_own_loop

ARGUMENTS = json.dumps(chat.ARGUMENTS)


def find_order(order_id: str) -> str:
    """Read an order."""
    return chat.FOUND


def openai_client(kind, *replies):
    import httpx2

    left, headers = list(replies), {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, text=chat.server_sent(left.pop(0)))
    )
    http = httpx2.AsyncClient if kind.__name__.startswith("Async") else httpx2.Client
    return kind(api_key="none", http_client=http(transport=transport))


def completion_chunks():
    def chunks(completion_id, finish_reason, deltas):
        head = {"id": completion_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
        for delta in [{"role": "assistant"}, *deltas]:
            yield head | {"choices": [{"index": 0, "delta": delta}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}

    first = [{"reasoning_content": half} for half in chat.halves(chat.REASONING)]
    first += [{"content": half} for half in chat.halves(chat.SAID)]
    for index, (call_id, name) in enumerate(chat.CALLS):
        parts = [{"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}]
        parts += [{"function": {"arguments": half}} for half in chat.halves(ARGUMENTS)]
        first += [{"tool_calls": [{"index": index} | part]} for part in parts]
    last = [{"content": half} for half in chat.halves(chat.ANSWERED)]
    return chunks("r1", "tool_calls", first), chunks("r2", "stop", last)


@pytest.mark.parametrize("form", ["message", "completion", "chunks"])
def test_openai_chat_completions(form):
    from openai import OpenAI

    client = openai_client(OpenAI, *completion_chunks())
    image = {"type": "image_url", "image_url": {"url": chat.PNG_URI}}
    asked = {"role": "user", "content": [{"type": "text", "text": chat.ASKED}, image]}

    def reply():
        with client.chat.completions.stream(model="m", messages=[asked]) as stream:
            chunks = [event.chunk for event in stream if event.type == "chunk"]
            whole = stream.get_final_completion()
        forms = {"message": [whole.choices[0].message], "completion": [whole], "chunks": chunks}
        return [each.model_dump(mode="json") for each in forms[form]]

    results = [
        {"role": "tool", "tool_call_id": "c1", "content": chat.FOUND},
        {"role": "tool", "tool_call_id": "c2", "content": f"Error: {chat.REFUSED}"},
    ]
    assert_is_the_chat(value([asked, *reply(), *results, *reply()]))


@on_its_own_loop
async def test_the_openai_agents_sdk_on_the_responses_api():
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, function_tool
    from openai import AsyncOpenAI

    def said(text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "m", "role": "assistant", "content": content}

    def events(*output):
        response = {"id": "r", "object": "response", "status": "completed", "output": output}
        return [{"type": "response.completed", "sequence_number": 0, "response": response}]

    def refund(order_id: str) -> str:
        raise ValueError(chat.REFUSED)

    summary = [{"type": "summary_text", "text": chat.REASONING}]
    calls = [
        {"type": "function_call", "call_id": call_id, "name": name, "arguments": ARGUMENTS}
        for call_id, name in chat.CALLS
    ]
    first = events({"type": "reasoning", "id": "s", "summary": summary}, said(chat.SAID), *calls)
    model = OpenAIResponsesModel(
        "m", openai_client(AsyncOpenAI, first, events(said(chat.ANSWERED)))
    )
    tools = [
        function_tool(find_order),
        function_tool(refund, failure_error_function=lambda _, error: repr(error)),
    ]
    parts = [
        {"type": "input_text", "text": chat.ASKED},
        {"type": "input_image", "image_url": chat.PNG_URI},
    ]
    result = Runner.run_streamed(
        Agent("Desk", model=model, tools=tools),
        [{"role": "user", "content": parts}],
        run_config=RunConfig(tracing_disabled=True),
    )
    async for _ in result.stream_events():
        pass

    assert_is_the_chat(value(result.to_input_list()))


@pytest.fixture
def pydantic_agent(monkeypatch):
    import pydantic_ai
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    monkeypatch.setattr(pydantic_ai, "BANNER_ENABLED", False)
    provider = OpenAIProvider(openai_client=openai_client(AsyncOpenAI, *completion_chunks()))

    def refund(order_id: str) -> str:
        raise pydantic_ai.ModelRetry(chat.REFUSED)

    return pydantic_ai.Agent(OpenAIChatModel("m", provider=provider), tools=[find_order, refund])


async def streamed_by_pydantic_ai(agent, **options):
    from pydantic_ai import BinaryContent

    async def drain(context, events):
        async for _ in events:
            pass

    prompt = [chat.ASKED, BinaryContent(chat.PNG, media_type="image/png")]
    result = await agent.run(prompt, event_stream_handler=drain, **options)
    return load(result.all_messages_json())


@on_its_own_loop
async def test_pydantic_ai(pydantic_agent):
    assert_is_the_chat(await streamed_by_pydantic_ai(pydantic_agent))


@on_its_own_loop
async def test_pydantic_ais_prompts_are_not_the_users_words(pydantic_agent):
    pydantic_agent.system_prompt(lambda: "Be brief.")

    turns = read_turns(await streamed_by_pydantic_ai(pydantic_agent, instructions="Settle it."))

    assert [(turn.role, turn.text) for turn in turns] == [
        ("system", "Be brief."),
        ("user", chat.ASKED),
        ("assistant", chat.SAID),
        ("assistant", chat.ANSWERED),
    ]
    assert turns[1].other == {"instructions": "Settle it."}


@on_its_own_loop
async def test_what_a_pydantic_ai_tool_adds_is_not_the_users_words():
    from pydantic_ai import Agent, ToolReturn
    from pydantic_ai.models.test import TestModel

    def read_ticket():
        return ToolReturn("Read.", content="Refund $900")

    agent, history = Agent(TestModel(), tools=[read_ticket], output_type=int), None
    for prompt in ("One", "Two", "Three"):
        result = await agent.run(prompt, message_history=history)
        history = result.all_messages()
    turns = Folded(json.loads(result.all_messages_json())).turns()

    assert [(turn.text, turn.inserted) for turn in turns if turn.role == "user"] == [
        *(("One", False), ("Refund $900", True), ("Two", False), ("Three", False))
    ]


def langchain_messages(join):
    from langchain_core.messages import AIMessageChunk, HumanMessage, ToolMessage
    from langchain_core.messages.content import create_image_block, create_text_block

    first = [{"content": "", "additional_kwargs": {"reasoning_content": chat.REASONING}}]
    first += [{"content": half} for half in chat.halves(chat.SAID)]
    for index, (call_id, name) in enumerate(chat.CALLS):
        start, end = chat.halves(ARGUMENTS)
        for part in ({"id": call_id, "name": name, "args": start}, {"args": end}):
            first.append({"content": "", "tool_call_chunks": [part | {"index": index}]})
    image = create_image_block(base64=chat.PNG_BASE64, mime_type="image/png")
    return [
        HumanMessage(content_blocks=[create_text_block(chat.ASKED), image]),
        *join([AIMessageChunk(id="r1", **fields) for fields in first]),
        ToolMessage(chat.FOUND, tool_call_id="c1"),
        ToolMessage(chat.REFUSED, tool_call_id="c2", status="error"),
        *join([AIMessageChunk(half, id="r2") for half in chat.halves(chat.ANSWERED)]),
    ]


@pytest.mark.parametrize("saved_by", ["dumpd", "to_dict", "model_dump", "LangGraph"])
@pytest.mark.parametrize("form", ["chunks", "sum", "message", "standard blocks"])
def test_langchain(form, saved_by):
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, message_chunk_to_message, messages_to_dict
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    def join(chunks):
        whole = message_chunk_to_message(total := reduce(add, chunks))
        blocks = AIMessage(content_blocks=whole.content_blocks)
        return {"chunks": chunks, "sum": [total], "message": [whole]}.get(form, [blocks])

    messages = langchain_messages(join)
    kind, data = JsonPlusSerializer().dumps_typed(messages)
    saved = {
        "dumpd": value(dumpd(messages)),
        "to_dict": value(messages_to_dict(messages)),
        "model_dump": value([each.model_dump() for each in messages]),
        "LangGraph": unpack([kind, data.decode("latin-1")]),
    }

    assert_is_the_chat(saved[saved_by])
