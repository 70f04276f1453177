from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.diffs.diff import Change, diff, masked_diff
from checkpoints.content.parsing.values import dump, load
from tests.content.samples import CARD, SAME_LAST_FOUR, SHOWN, nested, seeded, value, values


def apply(state, changes):
    root = [load(dump(state))]
    for change in changes:
        *parents, last = (0, *change.path)
        holder = root
        for key in parents:
            holder = holder[key]
        if change.op != "add":
            assert holder[last] == change.before
        if change.op == "remove":
            del holder[last]
        elif change.op == "add" and isinstance(holder, list):
            holder.insert(last, change.after)
        else:
            holder[last] = change.after
    return root[0]


@seeded
@given(st.lists(values, min_size=2, max_size=5), st.data())
def test_applying_the_changes_to_the_first_gives_the_second(pool, data):
    related = st.lists(st.sampled_from(pool), max_size=8)
    for before, after in [pool[:2], (data.draw(related), data.draw(related))]:
        assert apply(before, diff(before, after)) == after
        assert diff(before, before) == []


def test_one_item_at_the_front_of_three_thousand_is_one_change():
    items = value([{"id": n} for n in range(3000)])

    assert diff(items, ["new", *items]) == [Change("add", (0,), None, "new")]


def test_a_long_list_that_slid_along_is_aligned():
    items = [str(n) for n in range(30_000)]

    assert [change.op for change in diff(items[:-1], items[1:])] == ["remove", "add"]


@pytest.mark.parametrize(("first", "second"), list(permutations(["1", "1.0", "true", '"1"'], 2)))
def test_values_that_python_would_confuse_differ(first, second):
    assert [change.pointer for change in diff(load(f"[[{first}]]"), load(f"[[{second}]]"))]


def test_a_similar_record_is_compared_inside():
    old = {"id": "T-1", "shop": "Electronics retailer", "a/b": "open"}
    new = {"id": "T-9", "shop": "Gift cards", "a/b": "open"}

    changes = diff([old], [new, {**old, "a/b": "shut"}])

    assert [(one.op, one.pointer) for one in changes] == [("add", "/0"), ("replace", "/1/a~1b")]


def test_a_list_too_long_to_align_is_replaced_whole():
    before, after = ["a"] * 200_000, ["b"] * 200_000

    assert diff(before, after) == [Change("replace", (), before, after)]


def test_the_deepest_state_is_compared():
    (change,) = masked_diff(nested("a", 200), nested("b", 200))

    assert (len(change.path), change.after) == (200, "b")


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (lambda card: {"card": card}, [("replace", SHOWN, SHOWN)]),
        (lambda card: ["a", [card], "b"], [("remove", [SHOWN], None), ("add", None, [SHOWN])]),
    ],
)
def test_a_card_that_changed_shows_as_a_change_though_it_is_masked_alike(shape, expected):
    changes = masked_diff(shape(CARD), shape(SAME_LAST_FOUR))

    assert [(change.op, change.before, change.after) for change in changes] == expected
    assert masked_diff(shape(CARD), shape(CARD)) == []


def test_paths_are_masked_and_stay_apart():
    changes = masked_diff({CARD: "x"}, {SAME_LAST_FOUR: "x"})

    assert {change.pointer for change in changes} == {f"/{SHOWN}", f"/{SHOWN} (2)"}


def test_a_secret_named_on_one_side_is_hidden_on_the_other():
    assert "hunter22" not in repr(masked_diff({"note": "hunter22"}, {"password": "hunter22"}))
