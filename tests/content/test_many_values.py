"""Values spread over many strings or channels are bounded in their sum."""

import json

import msgpack
import pytest

from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.in_words import in_words
from checkpoints.content.diffs.side_by_side import side_by_side
from checkpoints.content.display.document import document
from checkpoints.content.display.phrases import gist
from checkpoints.content.masking.masker import mask
from checkpoints.content.masking.secret_search import find_secrets, secrets_in
from checkpoints.content.parsing import embedded_json, langgraph_values
from checkpoints.content.parsing.graph_states import GraphState, History, Write, pauses
from checkpoints.content.parsing.values import dump

LIMIT = 1000


def spread(first):
    return {f"k{n}": json.dumps([first, n, "token", *[1] * 300]) for n in range(40)}


@pytest.fixture
def built(monkeypatch):
    """The size of each list that gets built from a string."""
    sizes = []
    decode = embedded_json._decode
    monkeypatch.setattr(embedded_json, "_MOST_VALUES", LIMIT)
    monkeypatch.setattr(
        embedded_json, "_decode", lambda text: sizes.append(text.count(",")) or decode(text)
    )
    return sizes


@pytest.mark.parametrize(
    "read",
    [mask, find_secrets, lambda state: secrets_in(dump(state)), lambda state: gist(state, 5000)],
)
def test_the_strings_of_a_state_unfold_to_no_more_values_than_one_may(built, read):
    read(spread(0))

    assert 0 < sum(built) <= LIMIT


@pytest.mark.parametrize(("reveal", "allowances"), [(True, 1), (False, 2)])
def test_a_page_has_one_allowance_for_masking_and_one_for_showing(built, reveal, allowances):
    document(spread(0), reveal=reveal)
    assert 0 < sum(built) <= allowances * LIMIT
    built.clear()

    comparison = compare(spread(0), spread(1), reveal=reveal)

    assert side_by_side(comparison).rows
    assert in_words(comparison)
    assert 0 < sum(built) <= allowances * LIMIT


def test_padding_a_state_lays_no_secret_bare(built):
    text = json.dumps({"credentials": {"a": "sun-shine"}, "padding": [1] * 900})

    assert "sun-shine" not in str(mask(spread(0) | {"last": text}))


def serialized(kind, value):
    data = msgpack.packb(value) if kind == "msgpack" else json.dumps(value).encode()
    return [kind, data.decode("latin-1")]


@pytest.mark.parametrize("kind", ["msgpack", "json"])
def test_the_channels_and_writes_of_a_graph_share_one_allowance(monkeypatch, kind):
    monkeypatch.setattr(langgraph_values, "_MOST_VALUES", LIMIT)
    monkeypatch.setattr(langgraph_values, "_SMALL_BYTES", 100)
    large = serialized(kind, [7] * 300)
    values = {f"c{n}": large for n in range(40)} | {"note": serialized(kind, {"said": "Hello"})}
    writes = [Write("task", "", n, "__interrupt__", large) for n in range(40)]
    graph = GraphState(json.dumps({"values": values}).encode())

    shown = graph.view(writes, {"delta": History(large, writes)})

    assert 300 <= dump(shown).count(b"7,") <= LIMIT
    assert shown["note"] == {"said": "Hello"}
    assert shown["c39"]["unreadable"] == kind
    assert len(pauses(writes)) <= LIMIT
