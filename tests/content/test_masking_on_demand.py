import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.side_by_side import side_by_side
from checkpoints.content.display.document import document
from checkpoints.content.masking import masker
from checkpoints.content.masking.lazy import LazyDict
from checkpoints.content.masking.masker import Masker, mask
from checkpoints.content.parsing.values import Number, dump
from tests.content.samples import CARD, all_text, seeded

words = st.sampled_from(["password", "a", CARD, "sun-shine", '{"token": "moon-beam"}', "moon-beam"])
risky = st.recursive(
    words | st.just(Number(CARD)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=12,
)


@seeded
@given(risky)
def test_masking_on_demand_shows_what_masking_it_whole_does(state):
    assert dump(Masker(state).lazily(state)) == dump(mask(state))


def test_no_way_of_copying_gets_past_the_mask():
    state = {"card": CARD, "cards": [CARD]}
    shown = Masker(state).lazily(state)
    cards = shown["cards"]

    copies = [dict(shown), shown.copy(), shown | {}, cards * 2, [*reversed(cards)], cards[:]]

    assert CARD not in repr([shown, copies, copy.copy(cards), json.dumps(shown)])


def test_a_secret_named_far_below_the_page_is_hidden_on_it():
    rows = [{"n": f"row {n}", "note": "plain"} for n in range(3000)]
    after = [{"n": "new", "note": "try sun-shine"}, *rows, {"args": '{"password": "sun-shine"}'}]

    shown = all_text((document(after), side_by_side(compare(rows, after))))

    assert "try ••••••••" in shown
    assert "sun-shine" not in shown


def test_only_what_is_shown_gets_masked(monkeypatch):
    searched = []
    monkeypatch.setattr(masker, "card_spans", lambda text: searched.append(text) or [])
    rows = [{"reference": f"payment number {n}"} for n in range(20_000)]

    document({"rows": rows})
    side_by_side(compare(rows, [{"reference": "first"}, *rows, {"reference": "last"}]))

    assert 0 < len(searched) < 500


def test_a_result_far_from_its_call_still_stands_with_it():
    call = {"role": "assistant", "tool_calls": [{"id": "1", "name": "look", "args": {}}]}
    chat = [{"role": "user", "content": "Hello"}] * 2000
    result = {"role": "tool", "tool_call_id": "1", "content": "Found"}

    assert document([call, *chat, result]).turns[0].calls[0].result.text == "Found"


def test_a_large_object_is_prepared_once_and_only_where_it_changed(monkeypatch):
    made = []
    monkeypatch.setattr(masker, "LazyDict", lambda *given: made.append(1) or LazyDict(*given))
    before = {"cases": {f"c{n}": {"status": "open"} for n in range(2000)}}
    after = {"cases": before["cases"] | {f"c{n}": {"status": "shut"} for n in range(10)}}

    assert len(side_by_side(compare(before, after)).rows) == 10
    assert len(made) < 100
