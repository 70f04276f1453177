"""Warnings about an action that differs from what was talked about, or from nothing at all."""

import pytest

from tests.grounds.chats import ORDER, READS_ORDER, READS_PROFILE, calls, codes, says, user

ID = ORDER["order_id"]
PAYEES = [{"payee_id": "P-2001", "name": "Acme Ltd"}, {"payee_id": "P-2002", "name": "Jo Park"}]
CARDS = {
    "card_9513926": {"brand": "visa", "last_four": "2478"},
    "card_1100457": {"brand": "visa", "last_four": "9001"},
}


@pytest.mark.parametrize(
    ("words", "payee_id", "card_id", "warned"),
    [
        ("Pay Acme from the Visa ending in 2478", "P-2001", "card_9513926", 0),
        ("Pay Acme from the Visa ending in 2478", "P-2002", "card_9513926", 1),
        ("Pay Acme from the Visa ending in 2478", "P-2002", "card_1100457", 2),
        ("Pay Acme, and not Jo, by Visa", "P-2001", "card_1100457", 0),
        ("Pay the usual", "P-2002", "card_1100457", 0),
    ],
)
def test_taking_another_than_the_one_that_was_named_warns(words, payee_id, card_id, warned):
    chat = user(words) + calls("list_payees", PAYEES) + calls("list_cards", {"cards": CARDS})

    assert codes(chat, "pay", payee_id=payee_id, card_id=card_id) == ["other_choice"] * warned


def test_acting_on_another_order_than_the_one_that_was_named_warns():
    other = ORDER | {"order_id": "#W7654321", "items": [{"name": "Toaster"}]}
    read = READS_PROFILE + READS_ORDER + calls("get_order", other, order_id="#W7654321")
    asked = user("Cancel W1234567") + read

    assert codes(asked, "cancel_order", order_id="#W7654321") == ["other_choice"]
    assert codes(asked + user("And the toaster"), "cancel_order", order_id="#W7654321") == []


def test_an_amount_that_the_last_messages_have_replaced_warns():
    chat = user("Send $100") + says("Shall I send $100?") + user("Yes")
    changed = chat + says("It is ready.") + user("No, make it $80")

    assert codes(changed, "send", amount=100) == ["other_amount"]
    assert codes(changed, "send", amount=80) == codes(chat, "send", amount=100) == []


def test_parts_of_the_total_that_was_agreed_are_no_other_amount():
    chat = READS_ORDER + says("That is $169.90 in all.") + user("Yes")

    assert codes(chat, order_id=ID, parts=[{"amount": 49.9}, {"amount": 120}]) == []


def test_an_update_to_what_the_record_already_holds_warns():
    chat = user("Send it to York, and not to Leeds") + READS_ORDER

    assert codes(chat, "update_order", order_id=ID, city="Leeds") == ["no_change"]
    assert codes(chat, "update_order", order_id=ID, city="York") == []
    assert codes(chat, "ship_order", order_id=ID, city="Leeds") == []
