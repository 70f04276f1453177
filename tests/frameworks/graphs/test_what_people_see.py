"""The view that people get of a serialized state, through the API in this process."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Interrupt
from pydantic import SecretStr

from checkpoints.content.parsing.langgraph_values import unpack
from checkpoints.content.parsing.values import dump
from checkpoints.models import Checkpoint, TaskWrites
from checkpoints.runs.storage.writes import read_writes, writes_digest
from waypost_client.langgraph.states import pack, pack_task

SERDE = JsonPlusSerializer()
THREAD = {"user_id": "u-17", "run": "chat"}
CARD = 4111111111111111


@dataclass
class Loan:
    amount: Decimal
    due: date


def as_sent(data, kind="msgpack"):
    return [kind, data.decode("latin-1")]


def task(checkpoint_id, node, **writes):
    return pack_task(SERDE, checkpoint_id, list(writes.items()), node, f"~__pregel_pull, {node}")


@pytest.fixture
def save(agent):
    def save(number, values, metadata=None, **more):
        packed = {name: pack(SERDE, value) for name, value in values.items()}
        state = {"values": packed, "metadata": pack(SERDE, metadata or {})}
        ids = {"framework_id": str(number), "parent_id": str(number - 1)}
        return agent.post("langgraph/steps", **THREAD, **ids, state=state, **more).expect(201)

    return save


@pytest.fixture
def shown(reviewer):
    return lambda saved: reviewer.get(f"checkpoints/{saved.checkpoint_id}").expect(200).state


def test_people_read_messages_and_values_and_the_agent_its_bytes(save, shown, agent, reviewer):
    asked = HumanMessage("Grüße", id="1")
    save(1, {"messages": [asked], "loan": Loan(Decimal("1840.50"), date(2027, 1, 2))})
    save(7, {"unrelated": True}, namespace="inner:1")
    messages = [asked, AIMessage("Hello", id="2")]
    loan = Loan(Decimal("1840.50"), date(2027, 1, 2))
    saved = save(2, {"messages": messages, "loan": loan, "branch:to:next": None})

    answer = {"content": "Hello", "type": "ai", "id": "2"}
    assert shown(saved) == {
        "messages": [{"content": "Grüße", "type": "human", "id": "1"}, answer],
        "loan": {"amount": 1840.5, "due": "2027-01-02", "python_class": f"{__name__}.Loan"},
    }
    assert reviewer.get(f"checkpoints/{saved.checkpoint_id}/diff").changes == [
        {"op": "add", "path": "/messages/1", "before": None, "after": answer}
    ]
    sent = agent.get(f"checkpoints/{saved.checkpoint_id}").state["values"]["messages"]
    assert sent == pack(SERDE, messages)


def test_secrets_are_masked_wherever_they_turn_up(save, shown):
    values = {"login": SecretStr("plain-looking"), "note": "Tried plain-looking and from-config"}
    saved = save(1, values, {"step": 1, "openai_api_key": "from-config", "customer": "C-1"})

    assert shown(saved) == {
        "login": {"secret": "••••••••"},
        "note": "Tried •••••••• and ••••••••",
        "config": {"openai_api_key": "••••••••", "customer": "C-1"},
    }


@pytest.mark.parametrize("card", [CARD, "4111\xa01111\xa01111\xa01111", f"{CARD} ".ljust(52, "x")])
@pytest.mark.parametrize("where", ["state", "writes"])
def test_card_data_flags_the_run_and_is_masked(save, shown, agent, reviewer, card, where):
    saved = save(1, {"card": "none yet"})
    assert not reviewer.run(saved).holds_card_data

    if where == "state":
        saved = save(2, {"card": card})
    else:
        agent.post("langgraph/steps", **THREAD, writes=[task("1", "ocr", card=card)]).expect(201)

    assert reviewer.run(saved).holds_card_data
    assert "•••• •••• •••• 1111" in str(shown(saved))


def test_writes_show_until_a_checkpoint_takes_them_in_and_a_pause_stays(save, shown, agent):
    first = save(1, {})
    agent.post("langgraph/steps", **THREAD, writes=[task("1", "score", risk=7)]).expect(201)
    assert shown(first) == {"pending_writes": {"score": {"risk": 7}}}

    second = save(2, {"risk": 7})
    paused = task("2", "confirm", __interrupt__=[Interrupt("Was it you?")])
    save(3, {"risk": 7, "sure": True}, writes=[paused, task("2", "confirm", sure=True)])

    assert shown(first) == {}
    assert shown(second)["pending_writes"] == {"confirm": {"paused_with": "Was it you?"}}


def test_the_timeline_shows_a_pause_once_and_a_steps_own_changes(save, shown, agent, reviewer):
    first = save(1, {"__start__": {"topic": "Lisbon"}})
    save(2, {"risk": 82})
    paused = task("2", "confirm", __interrupt__=[Interrupt("Was it you?")])
    agent.post("langgraph/steps", **THREAD, writes=[paused]).expect(201)

    page = reviewer.client.get(f"/runs/{first.run_id}/").text

    assert "Paused at confirm" in page
    # Once in the timeline, and once in the sentence that leads the page.
    assert (page.count("Was it you?"), "Risk" in page, "Lisbon" in page) == (2, True, False)
    assert shown(first) == {"input": {"topic": "Lisbon"}}


def test_a_subgraphs_earlier_steps_are_no_news_to_its_reviewer(save, agent, reviewer):
    save(1, {})
    save(7, {}, namespace="inner:1")
    review = agent.claim(agent.start("chat"), "refund").expect(202).review
    page = f"/reviews/{review.review_id}/"
    assert "saved more since" not in reviewer.client.get(page).text

    save(8, {}, namespace="inner:1")

    assert "saved more since" in reviewer.client.get(page).text


def test_a_bulk_rollback_goes_to_a_step_of_the_main_graph(save, reviewer):
    first = save(1, {})
    save(7, {}, namespace="inner:1")
    save(2, {}, tags={"model": "bad"})

    preview = reviewer.post("tenants/retail/bulk-jobs/previews", operation="rollback", model="bad")

    assert [row.target_id for row in preview.expect(200).runs] == [first.checkpoint_id]


def test_a_class_that_a_state_names_is_only_data(agent, shown, tmp_path):
    command = f"touch {tmp_path / 'ran'}"
    call = msgpack.ExtType(0, msgpack.packb(["os", "system", command]))
    values = {"call": as_sent(msgpack.packb(call)), "pickled": as_sent(b"cos\nsystem\n.", "pickle")}

    saved = agent.post("langgraph/steps", **THREAD, framework_id="1", state={"values": values})

    assert shown(saved) == {
        "call": {"python_class": "os.system", "value": command},
        "pickled": {"unreadable": "pickle", "bytes": 12},
    }
    assert list(tmp_path.iterdir()) == []


def nested_extensions(depth):
    data = b"\xc0"
    for _ in range(depth):
        data = msgpack.packb(msgpack.ExtType(7, data))
    return data


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xc1",
        b"\x91" * 5000,
        b"\x91" * 900 + b"\xc0",
        b"\xdd\x00\x01\x00\x00" * 900,
        nested_extensions(2000),
    ],
    ids=["empty", "reserved", "cut short", "deep", "claims to be long", "deep extensions"],
)
def test_broken_bytes_are_shown_as_unreadable(data):
    assert b"unreadable" in dump(unpack(as_sent(data)))


NAMES = st.sampled_from(["datetime", "date", "decimal", "Decimal", "langgraph.types", "Send"])
PACKABLE = st.recursive(
    st.none() | st.floats() | st.integers(-(2**63), 2**63) | st.binary(max_size=4) | NAMES,
    lambda inner: (
        st.lists(inner, max_size=4).map(tuple)
        | st.dictionaries(NAMES | st.integers(0, 3), inner, max_size=3)
        | st.builds(
            lambda code, *parts: msgpack.ExtType(code, msgpack.packb(parts)),
            *(st.integers(0, 9), NAMES, NAMES, inner),
        )
    ),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(PACKABLE.map(msgpack.packb), st.integers(0, 60), st.binary(max_size=3))
def test_any_bytes_give_json(data, at, noise):
    for kind in ("msgpack", "json", "bytes"):
        json.loads(dump(unpack(as_sent(data[:at] + noise + data[at + len(noise) :], kind))))


@pytest.mark.parametrize("state", [[], {"values": {"a": 1, "b": ["msgpack", "€"]}, "metadata": 1}])
def test_a_state_in_no_known_form_still_opens(agent, shown, state):
    saved = agent.post("langgraph/steps", **THREAD, framework_id="1", state=state)

    assert isinstance(shown(saved.expect(201)), dict)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "state"),
        ({"state": {}}, "framework_id"),
        ({"writes": {"a": 1}}, "writes"),
        ({"writes": [task("1", "a", b=1) | {"values": [[0, "b", "c"]]}]}, "writes"),
        ({"writes": [task("\0", "a", b=1)]}, "writes"),
        ({"writes": [task("1", "a", b=1)], "parent_id": "\0"}, "parent_id"),
        ({"writes": [task("1", "a", b=1)], "namespace": "é" * 1001}, "namespace"),
    ],
)
def test_a_malformed_step_is_refused_by_name(agent, body, field):
    assert list(agent.post("langgraph/steps", **THREAD, **body).expect(400).errors) == [field]


def test_a_step_is_one_entry_that_binds_its_writes_and_a_repeat_adds_nothing(save, reviewer):
    save(1, {})
    writes = [task("1", "score", note="a telling phrase")]
    saved = save(2, {"note": "a telling phrase"}, writes=writes)

    assert save(2, {"note": "a telling phrase"}, writes=writes).checkpoint_id == saved.checkpoint_id
    events = reviewer.events(saved)
    assert events[:4] == ["run.started", "checkpoint.saved", "checkpoint.saved", "request.repeated"]
    run = Checkpoint.objects.get(id=saved.checkpoint_id).run
    [(row, content)] = read_writes(run, TaskWrites.objects.all())
    facts = run.stream.entries.get(id=row.entry_id).content
    assert (facts["writes"], facts["framework_id"]) == ([writes_digest(row, content)], "2")
    assert b"telling" in content
    assert b"telling" not in bytes(row.encrypted_content)
