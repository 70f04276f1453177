import json

import pytest

from checkpoints.actions.comparisons import all_hold, read_comparisons
from checkpoints.actions.totals import Totals
from checkpoints.content.masking.masker import mask
from checkpoints.content.parsing.values import load

PARAMS = """{
    "amount": 1200.50, "fee": "12.30", "gross": "€1.840,50", "payee": "ACME", "zip": "01234",
    "cabin": "economy", "insured": false, "note": null, "paymentId": "gift_7", "count": "7",
    "flight": "HAT268", "firm": "Smith and Sons", "huge": 1e999999999999999999999,
    "flights": [{"price": 136, "to": "ATL"}, {"price": 109}], "tags": ["a", "b"], "none": [],
    "card": "4111111111111111", "pan": 4111111111111111, "pin": 4821, "memo": "4111111111111111 x"
}"""


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        ("amount > 500", True),
        ("amount>=1,200.50", True),
        ("amount>1.200,50", False),
        ("\u200bAmount\xa0＞ １２００ ", True),
        ("amount is at most 1200.5", True),
        ("amount ≠ 1200.500", False),
        ("amount > 100 and amount < 500", False),
        ("amount > 100 AND payee = acme", True),
        ("fee < 100", True),
        ("gross = 1840.50", True),
        ("/payee = ACME", True),
        ("payee == “Acme”", True),
        ("payee = ACM", False),
        ("firm = Smith and Sons", True),
        ('firm = "Smith and Sons" and amount > 1', True),
        ("cabin != economy", False),
        ("cabin is not business", True),
        ("Payment ID = gift_7", True),
        ("zip = 01234", True),
        ("zip = 1234", False),
        ("count = 007", False),
        ("flight = 268", False),
        ("insured = no", True),
        ("note = null", True),
        ("flights.price > 130", True),
        ("flights[*].price > 136", False),
        ("/flights/*/price < 110", True),
        ("flights[1].price > 130", False),
        ("flights[].to = ATL", True),
        ("tags = b", True),
        ("none = b", False),
        ("flights.to = MCO", None),
        ("flights[2].price > 1", None),
        ("missing != 1", None),
        ("payee > 1", None),
        ("amount != lots", None),
        ("huge > 1", None),
        ("card != 5", None),
        ("pan > 4000", None),
        ("pin > 1", None),
        ("memo != x", None),
        ("missing = 1 and amount < 5", False),
    ],
)
def test_a_comparison_is_read_as_people_type_it(typed, outcome):
    assert all_hold(read_comparisons(typed), mask(load(PARAMS))) is outcome


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("amount > 1,200", "can be read in two ways"),
        ("amount = 1.200", "can be read in two ways"),
        ("amount > $500", "without a currency"),
        ("amount = €500", "without a currency"),
        ("amount > 5k", "Type a number"),
        ("amount", "Type a parameter"),
        ("amount >", "Type a parameter"),
        ("500 < amount", "Type a parameter"),
        ("amount > 5 or amount < 1", "Join comparisons"),
        ("amount >> 5", "Join comparisons"),
        ("cabin = economy or business", "one whole value"),
        ("payee = AC*", "one whole value"),
        ("payee..name = A", "Name a parameter"),
        ("card = 4111 1111 1111 1111", "never compared"),
    ],
)
def test_what_is_unclear_gets_advice(typed, advice):
    with pytest.raises(ValueError, match=advice):
        read_comparisons(typed)


def added(*actions):
    totals = Totals()
    for params in actions:
        totals.add("pay", "done", mask(load(json.dumps(params))))
    total = totals.by_name["pay"]["done"]
    sums = {f"{'.'.join(each.field)} {each.currency}".strip(): each.number for each in total.sums}
    return {name: f"{number:f}" for name, number in sums.items()}, total.left_out


def test_sums_are_exact():
    amounts = (0.1, "0.20", -5, "1" + "0" * 40)

    assert added(*({"amount": each} for each in amounts)) == ({"amount": "9" * 39 + "5.30"}, 0)


def test_no_sum_spans_currencies_or_fields():
    sums, _ = added(
        {"amount": 1, "currency": "EUR", "fee": 2, "fee_currency": "USD", "seats": 3},
        {"amount": 10, "currency": "eur", "items": [{"price": 4}, {"price": 5, "ccy": "GBP"}]},
        {"amount": 100, "currency": "USD", "refund_reason": "Broke after 3 days"},
        {"amount": 1000, "amount_cents": 7},
        {"amount": "£1,840.50"},
    )

    assert sums == {
        **{"amount EUR": "11", "amount USD": "100", "amount": "1000", "amount £": "1840.50"},
        **{"fee USD": "2", "amount_cents": "7", "items.price EUR": "4", "items.price GBP": "5"},
    }


def test_what_is_masked_or_unreadable_is_counted_and_not_added():
    amounts = (5, 4111111111111111, "1,200", 1e300)

    assert added(*({"amount": each} for each in amounts)) == ({"amount": "5"}, 3)
