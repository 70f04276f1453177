import pytest
from hypothesis import given

from checkpoints.content.display.document import document
from checkpoints.content.display.nodes import Call, Folded
from checkpoints.content.display.page_pointers import More
from checkpoints.content.parsing.values import load
from tests.content import samples
from tests.content.samples import CARD, HUGE, all_text, everything, outside, values


def openai_call(call_id="c", arguments='{"city": "Oslo"}'):
    call = {"id": call_id, "function": {"name": "weather", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def openai_result(content, call_id="c"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


ARGS = {"city": "Oslo"}
LANGCHAIN = [
    ("human", "HumanMessage", {"content": "Hi"}),
    (
        "ai",
        "AIMessage",
        {"content": "", "tool_calls": [{"id": "c", "name": "weather", "args": ARGS}]},
    ),
    ("tool", "ToolMessage", {"content": "Rain", "tool_call_id": "c"}),
]
SHAPES = {
    "OpenAI chat": [{"role": "user", "content": "Hi"}, openai_call(), openai_result("Rain")],
    "OpenAI Responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "function_call", "id": "f", "call_id": "c", "name": "weather", "arguments": ARGS},
        {"type": "function_call_output", "call_id": "c", "output": "Rain"},
    ],
    "Anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "weather", "input": ARGS}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Rain"}],
        },
    ],
    "LangChain model_dump": [{"type": kind, **body} for kind, _, body in LANGCHAIN],
    "LangChain to_dict": [{"type": kind, "data": body} for kind, _, body in LANGCHAIN],
    "LangChain dumpd": [
        {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": body}
        for _, name, body in LANGCHAIN
    ],
}


def pages(state, pointer=""):
    found = [document(state, pointer)]
    while more := found[-1].more:
        found.append(document(state, more.pointer, more.offset))
    return found


@pytest.mark.parametrize("shape", SHAPES)
def test_each_frameworks_messages_read_as_the_same_conversation(shape):
    asked, answered = document(SHAPES[shape]).turns

    (call,) = answered.calls
    assert (asked.speaker, asked.passages[0].node.text) == ("User", "Hi")
    assert (answered.speaker, call.name, call.result.text) == ("Assistant", "weather", "Rain")
    assert [(field.name, field.node.text) for field in call.arguments.fields] == [("City", "Oslo")]


def test_repeated_ids_are_paired_by_order_and_an_unanswered_call_stays_so():
    messages = [openai_call(), openai_result("1"), openai_call(), openai_call(), openai_result("2")]

    results = [turn.calls[0].result for turn in document(messages).turns]

    assert [result and result.text for result in results] == ["1", None, "2"]


def test_a_result_without_a_call_and_an_unknown_item_are_still_shown():
    shown = document([openai_call(), openai_result("lost", "other"), {"odd": "thing"}])

    assert [turn.role for turn in shown.turns] == ["assistant", "tool", "other"]
    assert "lost" in all_text(shown)
    assert "thing" in all_text(shown)


def test_people_with_roles_are_a_table_not_a_conversation():
    table = document(load('[{"role": "user", "fee": 0.10}, {"role": "system"}]'))

    assert [(one.name, one.is_numeric) for one in table.columns] == [("Role", False), ("Fee", True)]
    assert [row.cells[1] and row.cells[1].text for row in table.records] == ["0.10", None]


def test_a_pointer_goes_through_json_in_a_string_and_past_a_masked_key():
    state = {CARD: '{"a": {"b": {"c": {"d": {"e": "found"}}}}}'}

    (folded,) = (node for node in everything(document(state)) if isinstance(node, Folded))

    assert folded.pointer == "/~n0/a/b/c"
    assert "found" in all_text(document(state, folded.pointer))
    assert CARD in all_text(document(state, reveal=True))


@pytest.mark.parametrize("pointer", ["a", "/b", "/a/1", "/a/-1", "/a/0/x", "/~n7", f"/{CARD}"])
def test_a_pointer_to_nothing_is_not_found(pointer):
    with pytest.raises(LookupError):
        document({"a": ["x"], CARD: "y"}, pointer)


def test_following_more_gives_everything_once():
    numbers = [str(n) for n in range(700)]
    text = " word".join(numbers) * 5
    rows = [{"n": n} for n in numbers]
    messages = [{"role": "user", "content": n} for n in numbers]

    assert "".join(page.text for page in pages(text)) == text
    assert [one.node.text for page in pages(numbers) for one in page.fields] == numbers
    assert [one.cells[0].text for page in pages(rows) for one in page.records] == numbers
    assert [one.passages[0].node.text for page in pages(messages) for one in page.turns] == numbers


def test_a_long_field_leaves_room_for_the_next():
    shown = document({"messages": HUGE["messages"]("x"), "decision": "block"})

    assert shown.fields[1].node.text == "block"


@pytest.mark.parametrize("shape", HUGE)
def test_a_huge_state_fits_a_page(shape):
    assert samples.page_bytes(document(HUGE[shape]("x"), reveal=True)) < 200_000


@samples.seeded
@given(values)
def test_any_value_can_be_shown_and_every_link_opens(inner):
    state = [openai_call(arguments=inner), openai_result(inner), {"role": "user", "content": inner}]
    shown = document(state)

    assert "\u202e" not in all_text(shown).encode().decode()
    for link in everything(shown):
        if isinstance(link, Folded | More):
            document(state, link.pointer)


def test_every_call_in_the_real_runs_stands_with_its_result():
    runs = load(outside("tau-airline/runs.json").read_bytes())

    shown = tuple(page for run in runs for page in pages(run["traj"]))
    calls = [node for node in everything(shown) if isinstance(node, Call)]

    assert len(calls) == 282
    assert all(call.result for call in calls)
