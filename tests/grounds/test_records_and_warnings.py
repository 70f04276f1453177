import pytest

from checkpoints.content.grounds.titles import shorten, title_from
from tests.grounds.chats import (
    ORDER,
    READS_ORDER,
    READS_PROFILE,
    as_value,
    calls,
    codes,
    examined,
    says,
    user,
)

ID = "#W1234567"


def test_a_grounded_return_and_a_grounded_transfer_have_no_warning():
    shop = user("Send back the lamp of order W1234567") + READS_PROFILE + READS_ORDER
    account = {"account": {"number": "40112233", "balance": 5200.1}}
    bank = user("Pay 1.840,50 € from 40112233 to GB29 NWBK 6016 1331 9268 19 tomorrow")
    bank += (
        calls("get_account", account, account="40112233") + says("On 3 June 2025?") + user("Yes")
    )
    payment = {"account": "40112233", "iban": "GB29NWBK60161331926819", "amount": 1840.5}
    items = {"item_ids": ["6086499569"], "payment_method_id": "gift_card_6276644"}

    assert codes(shop, "return_order_items", order_id=ID, **items, reason="NOT_NEEDED") == []
    assert codes(bank, "transfer", **payment, date="2025-06-03", idempotency_key="a1-22-33") == []


def test_the_newest_good_lookup_leads_and_its_owners_profile_follows():
    newer = calls("get_order", ORDER | {"status": "returned"}, order_id=ID)
    chat = READS_ORDER + READS_PROFILE + newer + calls("get_order", "Error: busy", order_id=ID)
    order, profile = examined(chat, "cancel_order", {"order_id": ID}).records()

    assert (order.value["status"], profile.value["tier"]) == ("returned", "gold")


def test_of_a_users_records_the_one_that_they_spoke_of_comes_first():
    other = ORDER | {"order_id": "#W7654321", "items": []}
    chat = user("Item 7706410293 leaks") + READS_PROFILE + READS_ORDER
    chat += calls("get_order", other, order_id="#W7654321")
    records = examined(chat, "send_voucher", {"user_id": "ines_roth_4410"}).records()

    assert [each.value.get("order_id") for each in records] == [None, ID, "#W7654321"]


def test_fields_of_the_same_name_that_differ_would_change():
    same_items = [{"item_id": "6086499569"}, {"item_id": "7706410293"}]

    def changes(**params):
        [record] = examined(READS_ORDER, "update_order", {"order_id": ID, **params}).records()
        return [(each.field, each.after) for each in record.changes]

    assert changes(items=same_items, gift_wrap="no", amount="289.90") == []
    assert changes(items=same_items[:1], city="York", new_status="held") == [
        *((("items",), same_items[:1]), (("address", "city"), "York"), (("status",), "held"))
    ]


def test_a_record_that_was_only_listed_was_not_looked_up():
    rows = calls("list_orders", [ORDER], user_id="ines_roth_4410")

    assert codes(READS_PROFILE, "cancel_order", order_id=ID) == ["not_looked_up"]
    assert codes(rows, "cancel_order", order_id=ID) == []
    assert codes(calls("track", "Left the depot", order_id=ID) + user(ID), order_id=ID) == []


def test_what_a_task_was_given_needs_a_lookup_only_if_a_tool_takes_it():
    lookup = {"name": "get_card", "arguments": {"card": "K-1000"}, "result": {"limit": 900}}
    given = {"card": "K-4471", "customer": "C-2210"}
    state = {"input": given, "steps": {}, "lookups": {"get_card": lookup}}

    def warned(name, **params):
        return [each.code for each in examined([], name, params, state=state).warnings()]

    assert warned("block_card", card="K-4471") == ["not_looked_up"]
    assert warned("notify_customer", customer="C-2210") == []


def test_an_amount_that_only_the_agent_said_warns_unless_it_adds_up():
    def shown(total):
        chat = READS_ORDER + says(f"The lamp is $49.90 and the kettle $120, so ${total} in all.")
        return examined(chat + user("Yes"), "refund_order", {"order_id": ID, "amount": total})

    assert (shown(169.9).values()[1].arithmetic, [*shown(169.9).warnings()]) == (
        "120 + 49.90",
        [],
    )
    assert [each.code for each in shown(179.9).warnings()] == ["only_agent_said"]


def test_an_amount_above_the_records_warns():
    chat = user("I want $300, or at least $200") + READS_ORDER
    [warning] = examined(chat, "refund_order", {"order_id": ID, "amount": 300}).warnings()

    assert warning.detail == "Amount 300 is more than the 289.9 in the record that was looked up."
    assert codes(chat, order_id=ID, amount=200) == []


def test_a_record_of_another_user_warns():
    chat = user("I am omar_diaz_1200") + calls(
        "get_user", {"tier": "new"}, user_id="omar_diaz_1200"
    )

    assert codes(chat + READS_ORDER, order_id=ID) == ["other_owner"]
    assert codes(READS_PROFILE + READS_ORDER, order_id=ID) == []


def test_a_failure_warns_until_that_kind_of_call_succeeds():
    failed = READS_ORDER + calls("refund_order", "Error: card expired", order_id=ID, to="card")
    mended = failed + calls("refund_order", "Refunded", order_id=ID, to="bank")

    assert (codes(failed, order_id=ID), codes(mended, order_id=ID)) == (["after_failure"], [])


@pytest.mark.parametrize(
    ("name", "params", "title"),
    [
        ("cancel_booking", {"user_id": "u_4410", "booking_id": "QWERTY"}, "Cancel booking: QWERTY"),
        (
            "refund",
            {"order": "A-1001", "amount": 9.5, "currency": "EUR"},
            "Refund: A-1001, 9.5 EUR",
        ),
        ("charge", {"amount_cents": 184050}, "Charge: 1840.50"),
        ("pay", {"parts": [{"amount": 20}, {"amount": 30}]}, "Pay"),
        ("bash", {"command": "ls -F\n"}, "Bash: ls -F"),
        ("ping", {}, "Ping"),
    ],
)
def test_a_title_says_what_the_action_is_about(name, params, title):
    assert title_from(name, as_value(params)) == title


@pytest.mark.parametrize("limit", range(8, 17))
def test_a_title_is_never_cut_inside_a_number(limit):
    assert shorten("Pay them 1 840 000,50 now", limit) == "Pay them…"


def test_a_value_is_as_in_the_record_only_if_the_same_item_has_it():
    legs = [
        {"train_id": "IC2041", "date": "2025-06-03"},
        {"train_id": "IC2188", "date": "2025-06-09"},
    ]
    riders = [{"name": "Ines", "born": "1980-01-02"}, {"name": "Jon", "born": "1984-05-06"}]
    trip = {"trip_id": "T-90412", "date": "2025-05-01", "legs": legs, "riders": riders}

    def held(**params):
        chat = calls("get_trip", trip, trip_id="T-90412")
        values = examined(chat, "update_trip", {"trip_id": "T-90412", **params}).values()
        return [each.value for each in values[1:] if each.in_record]

    assert held(legs=[legs[1], legs[0] | {"train_id": "IC3000"}]) == ["IC2188", "2025-06-09"]
    assert held(legs=[legs[0] | {"date": "2025-06-09"}]) == ["IC2041"]
    assert held(legs=[{"train_id": "IC3000", "date": "2025-05-01"}]) == []
    assert held(train_id="IC2041", date="2025-06-09") == ["IC2041"]
    assert held(riders=[riders[1], {"name": "Eva", "born": "1980-01-02"}]) == ["Jon", "1984-05-06"]
