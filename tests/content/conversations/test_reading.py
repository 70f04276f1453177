import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.conversations import blocks
from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.conversations.turns import Call, read_turns
from checkpoints.content.display.document import document
from checkpoints.content.display.nodes import Conversation, Folded
from checkpoints.content.display.page_pointers import More
from checkpoints.content.display.phrases import gist
from checkpoints.content.parsing.values import dump, load
from tests.content import samples
from tests.content.conversations.test_recorded_libraries import RECORDED
from tests.content.samples import all_text, everything, outside, value

HELLO = {"role": "user", "content": "Hello"}


def assistant(*parts, **fields):
    return {"role": "assistant", "content": list(parts), **fields}


def calling(call_id="c"):
    return assistant({"type": "tool_use", "id": call_id, "name": "find", "input": {}})


def answering(content, call_id="c"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


RESULTS_AMONG_WORDS = {
    "Anthropic MCP": [
        {"type": "mcp_tool_use", "id": "c", "name": "find", "input": {"q": "mugs"}},
        {"type": "mcp_tool_result", "tool_use_id": "c", "content": "Down", "is_error": True},
    ],
    "LangChain server tool": [
        {"type": "server_tool_call", "id": "c", "name": "find", "args": {"q": "mugs"}},
        {"type": "server_tool_result", "tool_call_id": "c", "output": "Down", "status": "error"},
    ],
    "Bedrock": [
        {"toolUse": {"toolUseId": "c", "name": "find", "input": {"q": "mugs"}}},
        {"toolResult": {"toolUseId": "c", "content": [{"json": "Down"}], "status": "error"}},
    ],
    "OpenAI MCP": [
        {
            "type": "mcp_call",
            "id": "c",
            "name": "find",
            "arguments": '{"q": "mugs"}',
            "error": "Down",
        }
    ],
    "Vercel dynamic tool": [
        {"type": "dynamic-tool", "toolCallId": "c", "toolName": "find", "input": {"q": "mugs"}}
        | {"state": "output-error", "errorText": "Down"}
    ],
}


@pytest.mark.parametrize("parts", RESULTS_AMONG_WORDS.values(), ids=RESULTS_AMONG_WORDS)
def test_a_result_in_an_assistants_message_is_the_tools(parts):
    before, after = read_turns([assistant("Looking.", *parts, "No luck.")])

    assert (before.text, after.text) == ("Looking.", "No luck.")
    assert before.calls == [Call("c", "find", {"q": "mugs"}, "Down", error=True, answered=True)]


def test_a_user_who_writes_beside_a_result_keeps_only_their_own_words():
    result = {"type": "tool_result", "tool_use_id": "c", "content": "Paid"}

    called, wrote = read_turns([calling(), {"role": "user", "content": [result, "Stop"]}])

    assert (called.calls[0].result, wrote.role, wrote.text) == ("Paid", "user", "Stop")


def test_json_that_a_user_typed_stays_their_text():
    typed = json.dumps([calling(), answering("Approved")])
    messages = [calling(), {"role": "user", "content": typed}]

    called, wrote = read_turns(messages)

    assert (called.calls[0].answered, wrote.text, wrote.calls) == (False, typed, [])
    assert document(messages).turns[1].passages[0].node.text == typed
    assert find_conversation({"input": typed}) is None


def test_results_without_ids_are_paired_by_name_and_then_by_order():
    def parts(key, field, *pairs):
        return [{key: {"name": name, field: {"n": n}}} for name, n in pairs]

    asked = parts("functionCall", "args", ("a", "1"), ("b", "2"), ("a", "3"))
    given = parts("functionResponse", "response", ("b", "2"), ("a", "1"), ("a", "3"))

    (turn,) = read_turns([{"role": "model", "parts": asked}, {"role": "user", "parts": given}])

    assert [call.result for call in turn.calls] == [{"n": "1"}, {"n": "2"}, {"n": "3"}]


def test_a_result_whose_call_was_trimmed_is_still_a_result():
    (turn,) = read_turns([answering("Paid")])

    assert (turn.text, turn.calls) == ("", [Call("c", "", None, "Paid", answered=True)])


def test_edited_arguments_win_and_the_models_own_stay_in_sight():
    block = {"type": "tool_use", "id": "c", "name": "pay", "input": {"eur": "900"}}
    edited = {"id": "c", "name": "pay", "args": {"eur": "90"}}

    (turn,) = read_turns([{"type": "ai", "content": [block], "tool_calls": [edited]}])

    assert [call.arguments for call in turn.calls] == [{"eur": "90"}]
    assert turn.other == {"input": {"eur": "900"}}


@pytest.mark.parametrize(
    ("result", "is_error"),
    [
        ("Error: no such order", True),
        ("ValueError('closed')", True),
        ("An error occurred while running the tool.", True),
        ('{"error": "closed", "code": 7}', True),
        ({"isError": True, "content": []}, True),
        ({"ok": False, "error": "closed", "order": "A-7"}, True),
        ('{"success": false, "message": "Card declined"}', True),
        ('{"status": "failed", "reason": "Card declined"}', True),
        ({"error": "not found", "order_id": "A-7"}, True),
        ('{"statusCode": 404, "body": "No A-7"}', True),
        ("Failed to fetch A-7", True),
        ({"id": "pay_1", "status": "failed", "error": "declined"}, False),
        ("Error rates fell in May.", False),
        ({"error": None, "total": "9"}, False),
        ({"job": "export", "error": "disk full"}, False),
    ],
)
def test_a_result_is_an_error_only_if_it_plainly_is_one(result, is_error):
    assert read_turns([calling(), answering(result)])[0].calls[0].error is is_error


WHY = "The postcode looks risky"


@pytest.mark.parametrize(
    "message",
    [
        assistant("Declined.", reasoning_content=WHY),
        assistant("Declined.", thinking=WHY),
        assistant(
            "Declined.", reasoning=WHY, reasoning_details=[{"type": "reasoning.text", "text": WHY}]
        ),
        assistant("Declined.", thinking_blocks=[{"type": "thinking", "thinking": WHY}]),
        assistant("Declined.", additional_kwargs={"reasoning": {"summary": [{"text": WHY}]}}),
        assistant({"type": "reasoning_content", "reasoning_content": {"text": WHY}}, "Declined."),
        assistant({"type": "thinking", "thinking": [{"type": "text", "text": WHY}]}, "Declined."),
    ],
)
def test_reasoning_is_shown_once_however_it_is_spelled(message):
    (turn,) = read_turns([message])

    assert (turn.text, turn.reasoning, turn.other) == ("Declined.", WHY, {})
    shown = [(each.node.text, each.is_reasoning) for each in document([message]).turns[0].passages]
    assert shown == [(WHY, True), ("Declined.", False)]


def objects_in(item):
    if isinstance(item, dict):
        yield item
    if isinstance(item, dict | list):
        for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
            if key not in blocks._BOOKKEEPING:
                yield from objects_in(inner)


@pytest.mark.parametrize(
    "form",
    ["ai ui", "ai model", "anthropic streamed", "botocore converse", "google-genai camel_case"],
)
def test_a_field_that_is_added_anywhere_in_a_message_is_shown(form):
    messages = load(dump(RECORDED[form]))
    notes = []
    for number, fields in enumerate(list(objects_in(messages))):
        notes.append(fields.setdefault("note", f"<{number}>"))

    turns, page = repr(read_turns(messages)), all_text(document(messages))

    assert [note for note in notes if note not in turns or note not in page] == []


def test_a_reply_that_was_cut_off_says_so_and_an_ordinary_one_does_not():
    cut_off, whole = read_turns(
        [assistant("A", stop_reason=why) for why in ("max_tokens", "end_turn")]
    )

    assert (cut_off.other, whole.other) == ({"stop_reason": "max_tokens"}, {})


def test_a_summary_that_langchain_put_in_is_not_the_users():
    summary = {
        "type": "human",
        "content": "So far",
        "additional_kwargs": {"lc_source": "summarization"},
    }

    assert read_turns([summary])[0].role == "system"


@pytest.mark.parametrize(
    "items",
    [
        [{"name": "Ann", "role": "user"}, {"name": "Bo", "role": "assistant"}],
        [{"name": "Ann", "role": "developer", "content": "Likes Python"}],
        [{"role": "user", "content": {"articles": 3}}],
        [{"sku": "B-1", "parts": [{"text": "Bolt"}]}],
        [{"role": "model", "parts": [{"sku": "B-1"}]}],
        [{"kind": "request", "parts": [{"sku": "B-1"}]}, {"kind": "request", "parts": []}],
        [{"type": "system", "content": "Maintenance at noon"}, {"type": "tool", "content": "Saw"}],
        [{"type": "phone_call", "id": "7"}],
        [{"author": "Ann", "content": "A post"}],
        [["user", "ann"], ["system", "cron"]],
        [HELLO, {"sku": "B-1"}, {"sku": "B-2"}],
    ],
)
def test_business_data_is_no_conversation(items):
    assert find_conversation({"rows": value(items)}) is None
    assert not isinstance(document(value(items)), Conversation)


@pytest.mark.parametrize(
    ("state", "path"),
    [
        ([HELLO], ()),
        ({"examples": [HELLO, HELLO], "agent": {"messages": [HELLO]}}, ("agent", "messages")),
        ({"input": {"messages": [["user", "Hello"]]}}, ("input", "messages")),
        ({"gen_ai.input.messages": json.dumps([HELLO])}, ("gen_ai.input.messages",)),
        ({"log": [HELLO], "lookups": {"t": {"result": {"messages": [HELLO]}}}}, ("log",)),
    ],
)
def test_the_conversation_is_found_wherever_the_agent_keeps_it(state, path):
    found = find_conversation(state)

    assert (found.path, [turn.text for turn in read_turns(found.messages)]) == (path, ["Hello"])


def test_messages_that_the_client_has_queued_are_the_users():
    state = {
        "messages": [HELLO],
        "new_messages": ["Stop", ["Now"], [HELLO]],
        "messages_digest": "d",
    }

    turns = read_turns(find_conversation(state).queued)

    assert [(t.role, t.text) for t in turns] == [
        ("user", "Stop"),
        ("user", "Now"),
        ("user", "Hello"),
    ]


@pytest.mark.parametrize(
    ("name", "calls", "answered"),
    [("function-calling-simple", 5, 5), ("marshmallow-1867", 13, 13), ("pydicom-1458", 12, 11)],
)
def test_a_coding_agents_output_is_never_the_users_words(name, calls, answered):
    turns = read_turns(
        find_conversation(load(outside(f"swe-agent/{name}.traj").read_bytes())).messages
    )

    made = [call for turn in turns for call in turn.calls]
    assert (len(made), sum(call.answered for call in made)) == (calls, answered)
    assert [turn.role for turn in turns].count("user") == 1


def words_in(item):
    if isinstance(item, dict):
        return {*item, *words_in(list(item.values()))}
    if isinstance(item, list):
        return {word for each in item for word in words_in(each)}
    return {item} if isinstance(item, str) and len(item) < 30 else set()


MESSAGES = [each for messages in RECORDED.values() for each in messages] + [
    *(assistant(*parts) for parts in RESULTS_AMONG_WORDS.values()),
    {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": [{"kind": "binary"}]}]},
    {"object": "chat.completion.chunk", "id": "r", "choices": [{"delta": {"tool_calls": [{}]}}]},
    {"role": "assistant", "content": "ls", "agent": "a", "action": "ls", "thought": ""},
    {"role": "user", "content": "a.txt", "agent": "a"},
    {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
]
WORDS = st.sampled_from(sorted(words_in(MESSAGES)))


@st.composite
def damaged_messages(draw):
    """Real messages, in which some fields hold anything at all."""
    messages = load(dump(draw(st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=4))))
    places = list(objects_in(messages))
    for fields in draw(st.lists(st.sampled_from(places), max_size=6)):
        key = draw(st.sampled_from([*fields, "type"]) | WORDS)
        fields[key] = draw(samples.values | WORDS)
    return messages


@samples.seeded
@given(damaged_messages())
def test_any_json_is_read_and_every_link_on_its_page_opens(messages):
    state = {"messages": messages}
    find_conversation(state)
    gist(messages)

    assert {turn.role for turn in read_turns(messages)} <= {"system", "user", "assistant"}
    for link in everything(document(state)):
        if isinstance(link, Folded | More):
            document(state, link.pointer)
