from decimal import Decimal

from waypost_client import ActionFailed, ActionRejected, model_messages


def test_an_edit_is_told_with_both_values_and_the_result():
    told = model_messages.done(
        "Refund sent.", {"to": "a", "amount": 240}, {"amount": 125, "to": "a"}
    )

    assert told == (
        "A reviewer changed this call before it ran: amount was 125 instead of 240. "
        "Its result: Refund sent."
    )


def test_added_removed_and_retyped_parameters_are_edits():
    told = model_messages.edit({"cc": "ü", "urgent": [1]}, {"urgent": [True], "fee": None})

    assert 'cc was left out instead of "ü"' in told
    assert "urgent was [true] instead of [1]" in told
    assert "fee was null instead of left out" in told


def test_a_result_stays_as_it_is_without_an_edit():
    asked = {"amount": 240, "rate": Decimal("0.10"), "to": ("a",)}
    ran = {"to": ["a"], "rate": model_messages.values.round_trip(asked)["rate"], "amount": 240.0}

    assert model_messages.done({"id": 1}, asked, ran) == {"id": 1}
    assert model_messages.done(None, asked, ran) == model_messages.NO_RESULT


def test_a_refusal_says_that_nothing_happened_and_why():
    rejection = ActionRejected("Rejected.", 403, {"reason": "Refunded by phone."})
    failure = model_messages.refused(ActionFailed("Card closed."), {"amount": 2}, {"amount": 1})

    assert model_messages.refused(rejection).endswith("rejected it. The reason: Refunded by phone.")
    assert failure.endswith("1 instead of 2. The action did not happen. Card closed.")
