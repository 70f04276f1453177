import json
import random
from collections import Counter

import pytest

from checkpoints.content.diffs.actions import Attempt, Decided, Reading, compare_actions
from checkpoints.content.parsing.values import Number, load


def act(name="refund", *, decided=None, edited=None, failed=None, **params):
    edit = edited and load(json.dumps(edited))
    return Attempt(name, load(json.dumps(params)), decided=decided, edited=edit, failed=failed)


def verdicts(original, candidate, **options):
    compared = compare_actions(original, candidate, **options)
    return compared.verdict, [pair.verdict for pair in compared.pairs]


def test_spelling_and_order_make_no_difference():
    original = [act(amount=100, to={"a": 1, "b": 2}), act("cancel", id="X")]
    candidate = [act("cancel", id="X"), act(to={"b": 2, "a": 1}, amount=100.0)]

    assert verdicts(original, candidate) == ("same", ["same", "same"])
    assert verdicts([], []) == ("same", [])


@pytest.mark.parametrize(("before", "after"), [(1, "1"), (1, True), (None, ""), ([1, 2], [2, 1])])
def test_values_that_only_look_alike_differ(before, after):
    assert verdicts([act(value=before)], [act(value=after)])[0] == "changed"


def test_a_change_names_the_parameters_that_differ():
    original = act(amount=100, legs=["A", "B"], note=None, kept=1)
    [pair] = compare_actions([original], [act(amount=90, legs=["A"], kept=1.0, fee=None)]).pairs

    assert [(each.path, each.is_new, each.is_gone) for each in pair.changes] == [
        (("amount",), False, False),
        (("legs", 1), False, True),
        (("note",), False, True),
        (("fee",), True, False),
    ]
    assert (pair.changes[0].before, pair.changes[0].after) == (Number("100"), Number("90"))


def test_namesakes_are_paired_by_what_they_share():
    original = [act(order="A", amount=10, unit="EUR"), act(order="B", amount=20, unit="EUR")]

    dropped, changed = compare_actions(original, [act(order="B", amount=25, unit="EUR")]).pairs

    assert dropped.verdict == "dropped"
    assert [each.path for each in changed.changes] == [("amount",)]


def test_a_retry_after_a_failure_is_the_same_action():
    retried = [act(amount=5, failed=True, decided=Decided.APPROVED), act(amount=5, failed=False)]

    for tries in (1, 2):
        [pair] = compare_actions(retried, [act(amount=5)] * tries).pairs
        assert (pair.verdict, pair.reading) == ("same", Reading.KEEPS_APPROVED)
        assert (pair.original.tries, pair.candidate.tries) == (2, tries)
    assert verdicts(retried[:1], [act(amount=5)] * 3) == ("same", ["same"])


def test_doing_again_what_succeeded_is_another_action():
    retried = [act(amount=5, failed=True), act(amount=5, failed=False)]

    assert verdicts(retried[1:], [act(amount=5)] * 2) == ("added", ["same", "added"])
    assert verdicts(retried, [act(amount=5)] * 3) == ("added", ["same", "added"])
    assert verdicts(retried, [act(amount=5, failed=False)] * 2) == ("added", ["same", "added"])


def test_one_action_in_place_of_another_is_a_change():
    assert verdicts([act("cancel")], [act("rebook")]) == ("changed", ["dropped", "added"])


def test_what_had_no_chance_to_run_is_neither_same_nor_dropped():
    original = [act(amount=1, decided=Decided.REJECTED), act("cancel", decided=Decided.REJECTED)]

    assert verdicts(original, original[:1], cut_short=True) == ("not_run", ["same", "not_run"])
    assert verdicts(original, original, cut_short=True)[0] == "not_run"
    assert verdicts(original, [act(amount=2)], cut_short=True)[0] == "changed"
    assert compare_actions(original, original[:1], cut_short=True).readings == ["repeats_rejected"]


@pytest.mark.parametrize(
    ("decided", "amount", "verdict", "readings"),
    [
        ("rejected", 100, "same", ["repeats_rejected"]),
        ("rejected", 99, "changed", ["varies_rejected"]),
        ("rejected", None, "dropped", ["avoids_rejected"]),
        ("edited", 100, "same", ["ignores_edit"]),
        ("edited", 50.0, "changed", ["follows_edit"]),
        ("edited", 70, "changed", ["drops_approved"]),
        ("edited", None, "dropped", ["drops_approved"]),
        ("approved", 100, "same", ["keeps_approved"]),
        ("approved", 99, "changed", ["drops_approved"]),
        ("approved", None, "dropped", ["drops_approved"]),
        ("denied", 100, "same", ["repeats_denied"]),
        ("denied", None, "dropped", []),
        (None, 99, "changed", []),
    ],
)
def test_a_verdict_is_read_against_what_was_decided(decided, amount, verdict, readings):
    original = act(amount=100, decided=decided and Decided(decided), edited={"amount": 50})

    compared = compare_actions([original], [act(amount=amount)] if amount else [])

    assert (compared.verdict, compared.readings) == (verdict, readings)


def test_an_edit_is_recognised_beside_a_closer_namesake():
    edited = act(amount=100, to="A", decided=Decided.EDITED, edited={"amount": 50, "to": "B"})

    compared = compare_actions([act(amount=51, to="B"), edited], [act(amount=50, to="B")])

    assert [pair.reading for pair in compared.pairs] == [None, Reading.FOLLOWS_EDIT]


def test_very_many_namesakes_are_paired_in_their_order():
    original, candidate = ([act(n=n, side=side) for n in range(200)] for side in "ab")

    pairs = compare_actions(original, candidate).pairs

    assert [[each.path for each in pair.changes] for pair in pairs] == [[("side",)]] * 200


def test_exactly_the_planted_differences_are_found():
    """A dropped and an added action of one name are a change, so no name gets both."""
    chance = random.Random(17)
    for _ in range(400):
        original, candidate, planted = [], [], {}
        for order in range(chance.randrange(8)):
            name, amount = chance.choice(["refund", "cancel"]), chance.randrange(3)
            fate = chance.choice(
                ["same", "same", "changed", "dropped" if name == "refund" else "added"]
            )
            planted[str(order)] = fate
            if fate != "added":
                original += [act(name, order=str(order), amount=amount, failed=True)] * (order % 3)
                original.append(act(name, order=str(order), amount=amount, failed=False))
            if fate != "dropped":
                tries = chance.randint(1, order % 3 + 1) if fate == "same" else 1
                amount += 10 * (fate == "changed")
                candidate += [act(name, amount=float(amount), order=str(order))] * tries
        chance.shuffle(candidate)

        compared = compare_actions(original, candidate)

        found = [(each.original or each.candidate, each.verdict) for each in compared.pairs]
        assert sorted((a.params["order"], v) for a, v in found) == sorted(planted.items())
        assert (compared.verdict == "same") == (set(planted.values()) <= {"same"})
        assert {change.path for p in compared.pairs for change in p.changes} <= {("amount",)}


def test_any_two_lists_are_accounted_for_whole_and_mirror_each_other():
    chance = random.Random(17)
    mirror = {"added": "dropped", "dropped": "added"}

    def some():
        return [
            act(chance.choice("ab"), n=chance.randrange(3), failed=chance.random() < 0.3)
            for _ in range(chance.randrange(7))
        ]

    for _ in range(400):
        first, second = some(), some()

        pairs = compare_actions(first, second).pairs

        assert sum(pair.original.tries for pair in pairs if pair.original) == len(first)
        assert sum(pair.candidate.tries for pair in pairs if pair.candidate) == len(second)
        assert all(bool(pair.changes) == (pair.verdict == "changed") for pair in pairs)
        back = Counter(mirror.get(each, each) for each in verdicts(second, first)[1])
        assert Counter(pair.verdict for pair in pairs) == back
        assert verdicts(first, [Attempt(each.name, each.params) for each in first])[0] == "same"
