"""What only looks like a source, a record or a reason to warn."""

import pytest

from tests.grounds.chats import ORDER, READS_ORDER, calls, codes, examined, says, sources, user

ID = ORDER["order_id"]


@pytest.mark.parametrize(
    "answer",
    [
        {"error": "not found", "order": ID},
        {"query": ID, "results": [], "count": 0, "page": 1},
        {"order_id": ID, "found": False, "message": "Check the id"},
        {"success": False, "message": "Locked", "order_id": ID},
        {"error": {"code": 404}, "request_id": "r-1234", "order_id": ID},
        f"ERROR 404 for {ID}",
        "null",
    ],
)
def test_an_answer_without_a_record_is_neither_a_source_nor_a_lookup(answer):
    chat = user("Cancel my order") + calls("get_order", answer, order_id=ID)

    assert codes(chat, "cancel_order", order_id=ID) == ["not_looked_up", "no_source"]


@pytest.mark.parametrize(
    ("chat", "source"),
    [
        (user("I live at 250 Elm Street"), "none"),
        (user("It is order 250, with 250 items"), "none"),
        (calls("get_parcel", {"weight_grams": 250}), "none"),
        (user("250 works for me"), "user"),
        (calls("get_parcel", {"postage": 250}), "tool"),
    ],
)
def test_a_number_of_something_else_is_no_source_of_an_amount(chat, source):
    assert sources(chat, amount=250) == {"amount": source}


def test_a_short_id_needs_a_source_that_calls_it_one():
    read = calls("get_order", {"id": 42, "quantity": 17}, order_id=42)

    assert codes(user("Refund order 42") + read, order_id=42) == []
    assert codes(user("I am 17") + read, order_id=17) == ["not_looked_up", "no_source"]
    assert sources(user("Pay 4500 dollars"), account_number="4500") == {"account_number": "none"}


def test_a_ticket_of_the_same_number_is_not_the_order():
    chat = user("Order 1042") + calls("get_ticket", {"id": 1042, "topic": "Late"}, ticket_id=1042)

    assert examined(chat, "refund_order", {"order_id": 1042}).records() == []


def test_the_order_leads_and_not_a_newer_lookup_of_something_about_it():
    chat = READS_ORDER + calls("get_order_tracking", {"carrier": "Post"}, order_id=ID)
    records = examined(chat, "cancel_order", {"order_id": ID}).records()

    assert [each.tool for each in records] == ["get_order", "get_order_tracking"]


def test_what_names_no_record_of_the_agents_needs_no_lookup():
    moving = calls("find_user", "ines_roth_4410", zip="40210") + READS_ORDER + user("Now 10001")
    paying = user("Pay 300 to 55512345, and tell jo@example.org")

    assert codes(moving, "change_address", order_id=ID, zip="10001") == []
    assert codes(paying, "transfer", to_account="55512345", amount=300) == []
    assert codes(paying, "send", subject="Q3-2024", to="jo@example.org", limit=50) == []


@pytest.mark.parametrize(
    ("answer", "warned"), [("Refunded", ["repeat"]), ("Error: no", ["after_failure", "repeat"])]
)
def test_the_same_call_before_the_users_last_words_is_not_the_actions_own(answer, warned):
    chat = user(ID) + READS_ORDER + calls("refund_order", answer, order_id=ID)

    assert codes(chat, order_id=ID) == []
    assert codes(chat + says("Well?") + user("Again"), order_id=ID) == warned
