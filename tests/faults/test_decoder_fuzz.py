"""Whatever an agent sends as a LangGraph checkpoint, people get plain JSON of a bounded size."""

import json

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.masking.masker import mask
from checkpoints.content.parsing import graph_states
from checkpoints.content.parsing.langgraph_values import unpack
from checkpoints.content.parsing.values import dump, load
from tests.faults.fuzzing import damaged, seeded

CLASSES = st.sampled_from(
    [
        ("decimal", "Decimal"),
        ("datetime", "date"),
        ("langgraph.types", "Send"),
        ("langchain_core.messages", "AIMessage"),
        ("pydantic", "SecretStr"),
        ("builtins", "set"),
        ("os", "system"),
    ]
)
WORDS = st.sampled_from(["", "1", "1e999", "value", "content", "waypost", "python_class", "\0"])
CHANNELS = st.sampled_from(
    ["messages", "input", "__start__", "__pregel_tasks", "__interrupt__", "branch:to:x", "config"]
)
NUMBERS = st.integers(-1, 32) | st.integers(-(2**63), 2**64 - 1) | st.floats()
TIMES = st.integers(-(2**63), 2**63 - 1).map(msgpack.Timestamp)


def extension(code, content):
    return msgpack.ExtType(code, msgpack.packb(content))


def containers(inner):
    arguments = inner | st.lists(NUMBERS, min_size=3, max_size=3)
    instances = st.builds(lambda kind, given: [*kind, given], CLASSES, arguments)
    return (
        st.lists(inner, max_size=3)
        | st.dictionaries(WORDS | NUMBERS | st.tuples(WORDS, NUMBERS), inner, max_size=3)
        | st.builds(extension, st.integers(0, 8), instances | inner)
    )


ITEMS = st.recursive(
    st.none() | st.booleans() | NUMBERS | TIMES | WORDS | st.binary(max_size=3),
    containers,
    max_leaves=8,
)
AS_JSON = st.sampled_from([b'{"a": [NaN, 1e999, "\\ud83d"]}', b"9" * 5000, b"[" * 5000])


def packed(data, kind="msgpack"):
    return [kind, data.decode("latin-1")]


PACKED = damaged(ITEMS.map(msgpack.packb), st.binary(max_size=2)).map(packed) | st.builds(
    packed, damaged(AS_JSON, st.binary(max_size=2)), st.sampled_from(["json", "bytes", "pickle"])
)
WRITES = st.lists(st.tuples(st.integers(-2, 2), CHANNELS, PACKED), max_size=3)


@seeded
@given(st.dictionaries(CHANNELS, PACKED, max_size=2), PACKED, WRITES)
def test_any_checkpoint_with_any_writes_reads_as_json(values, metadata, writes):
    state = graph_states.GraphState(json.dumps({"values": values, "metadata": metadata}).encode())
    task = json.dumps({"task_id": "t", "task_path": "", "values": writes}).encode()
    pending = graph_states.effective_writes([task])

    shown = [
        state.view(pending, {"messages": graph_states.History(metadata, pending)}),
        state.view(graph_states.writes_when_stalled(pending)),
        [value for _, value in graph_states.pauses(pending)],
        state.delta_channels,
    ]

    assert load(dump(shown)) == shown
    json.loads(dump(mask(shown)), parse_constant=pytest.fail)


def wrapped(content, times):
    for _ in range(times):
        content = extension(7, content)
    return content


@pytest.mark.parametrize(
    "content",
    [
        lambda: [0] * 1_100_000,
        lambda: [[[]] * 600_000] * 2,
        lambda: [wrapped([0] * 600_000, 1)] * 2,
        lambda: wrapped("x" * 1_000_000, 99),
    ],
    ids=["numbers", "lists", "numbers in extensions", "text copied at each level"],
)
def test_a_few_bytes_cannot_unpack_to_a_great_deal_of_memory(content):
    assert unpack(packed(msgpack.packb(content())))["unreadable"] == "msgpack"
