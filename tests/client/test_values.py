import copy
import datetime
import json
import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faults.fuzzing import seeded
from waypost_client import NotJSON, RunInfo, values


def circular():
    state = {}
    state["self"] = state
    return state


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"scores": [1, float("nan")]}, "state['scores'][1] is NaN, and JSON has no NaN"),
        ({"limit": -float("inf")}, "state['limit'] is -Infinity"),
        ([Decimal("NaN")], "state[0] is NaN"),
        ({"at": {"day": datetime.date(2026, 1, 2)}}, "state['at']['day'] is of type date"),
        ({"pairs": {(1, 2): 3}}, "state['pairs'] has a key of type tuple"),
        ({1: "a", "1": "b"}, "state has both 1 and '1' as keys"),
        (circular(), "state contains itself"),
    ],
)
def test_what_json_cannot_hold_is_refused_before_sending(waypost, line, user, state, message):
    with pytest.raises(NotJSON) as refusal:
        waypost.save(user, state)

    assert message in str(refusal.value)
    assert line.requests == []


@pytest.mark.parametrize(
    "state",
    [
        None,
        {"ocr": "total\0due", "cut": "mid-emoji \ud83d", "name": "Zoë 🙂", "path": "a\\ud83d"},
        {
            "ref": 2**128 - 1,
            "rate": Decimal("0.1234567890123456789012345"),
            "far": Decimal("1e999"),
        },
        pytest.param({"huge": -(10**5000)}, id="5001 digits"),
    ],
)
def test_awkward_values_come_back_equal(waypost, user, state):
    waypost.save(user, state)

    assert waypost.restore(user).state == state


def test_a_number_keeps_its_spelling_when_restored_and_saved_again(waypost, user):
    waypost.save(user, {"amount": Decimal("1840.50")})
    state = waypost.restore(user).state

    assert waypost.state_bytes(waypost.save(user, state).checkpoint_id) == b'{"amount":1840.50}'
    assert state["amount"] + 0.5 == 1841


def test_a_restored_number_works_wherever_a_float_does():
    amount = values.load(b"1840.50")

    assert json.dumps(amount) == "1840.5"
    assert str(Decimal(str(amount))) == "1840.50"
    assert values.dump([copy.deepcopy(amount), pickle.loads(pickle.dumps(amount))]) == (
        b"[1840.50,1840.50]"
    )


def test_fields_from_a_newer_server_are_kept_aside():
    run = RunInfo.parse({"name": "a", "colour": "red", "plan": [{"step": "One", "eta": 3}]})

    assert (run.name, run.extra, run.plan[0].extra) == ("a", {"colour": "red"}, {"eta": 3})


TEXTS = st.text(st.characters() | st.sampled_from('"\\\x7f\u2028\ud83d'), max_size=5)
NUMBERS = (
    st.integers() | st.integers(2**63, 2**65) | st.floats(allow_nan=False, allow_infinity=False)
)
STATES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(STATES)
def test_a_value_has_the_same_bytes_whichever_writer_takes_it(state):
    written = values.dump(state)

    # A Decimal beside it rules out the quick writer.
    assert values.dump([state, Decimal(0)]) == b"[%s,0]" % written
    assert repr(values.load(written)) == repr(json.loads(written))
