import pytest

from checkpoints.content.grounds import documents
from checkpoints.content.grounds.findings import Evidence, examine
from tests.grounds.chats import (
    READS_ORDER,
    READS_PROFILE,
    as_value,
    calls,
    codes,
    examined,
    says,
    sources,
    system,
    user,
)

SPELLINGS = [
    (
        "amount",
        1840.5,
        ["$1,840.50", "1.840,50 €", "1840.5", "1 840,50", "CHF 1'840.50", "EUR1840.50"],
    ),
    ("amount", -50, ["refund 50.", "$50.00", "-50", "50EUR", "(50)", "50, please"]),
    ("amount", "1.840,50 €", ["$1,840.50"]),
    ("amount", 1200, ["1,200", "1.200,00", "1.2k"]),
    ("amount", 5, ["$5", "5 euros", "5.00"]),
    ("amount_cents", 184050, ["$1,840.50"]),
    ("date", "2024-05-20", ["May 20th", "20 May 2024", "05/20/2024", "20.05.2024", "may 20, 2024"]),
    (
        "date",
        "2024-05-20",
        ["2024-05-20T09:36:29Z", "the 20th of May", "May 18-20", "2024年5月20日"],
    ),
    ("due", "2024-09-02T10:00:00Z", ["Sept. 2", "9/2/24"]),
    ("due", "May 20, 2024", ["2024-05-20"]),
    ("payment_id", "gift_card_6276644", ["Gift Card 6276644", "GIFT-CARD #6276644"]),
    ("order_id", "#W1234567", ["w1234567.", "order #W1234567", "注文W1234567を"]),
    ("order_id", 88123, ["order #88123"]),
    ("iban", "DE89370400440532013000", ["de89 3704 0044 0532 0130 00"]),
    ("iban", "DE89 3704 0044 0532 0130 00", ["DE89370400440532013000"]),
    ("trip", "one_way", ["a one-way trip", "One way"]),
    ("to", "ines@example.com", ["Write to Ines@example.com."]),
]
LOOKALIKES = [
    ("amount", 50, ["250", "500", "50.75", "1.50", "10:50", "A-50", "card_50", "50%", "50 days"]),
    ("amount", 50, ["50,000", "50 000", "#50", "ending in 50"]),
    ("amount", 20, ["2024-05-20", "May 20", "20 May", "05/20/2024", "20th"]),
    ("amount", 2024, ["May 20, 2024", "2024-05-20"]),
    ("amount", 840, ["1,840", "1 840"]),
    ("amount", 1.84, ["1,840"]),
    ("amount", 5, ["5 bags", "5. Confirm"]),
    ("amount_cents", 5000, ["$5000"]),
    ("date", "2024-05-20", ["May 20, 2023", "May 2024", "May 2", "20 May 2025", "2024-05-201"]),
    ("dob", "1981-05-20", ["I fly on May 20"]),
    ("payment_id", "credit_card_7334", ["my credit card ending in 7334", "credit_card_73345"]),
    ("order_id", "1001", ["A-1001", "$1001", "1001.50", "x_1001"]),
    ("to", "roth@example.com", ["ines.roth@example.com", "roth@example.com.au"]),
    ("quantity", 1, ["1 more thing"]),
    ("insurance", "no", ["no, thanks"]),
    ("urgent", True, ["true"]),
]


@pytest.mark.parametrize(("name", "value", "texts"), SPELLINGS)
def test_a_value_is_found_however_it_is_spelled(name, value, texts):
    assert [t for t in texts if sources(user(t), **{name: value}) != {name: "user"}] == []


@pytest.mark.parametrize(("name", "value", "texts"), LOOKALIKES)
def test_what_only_looks_like_a_value_is_no_source(name, value, texts):
    assert [t for t in texts if sources(user(t), **{name: value}) != {name: "none"}] == []


def test_each_source_is_named_with_its_place():
    chat = system("The fee is $15.") + user("Hi") + user("Return W1234567") + READS_PROFILE
    params = {"order_id": "#W1234567", "to_id": "gift_card_6276644", "fee": 15, "amount": 33}
    values = examined(chat + says("That is $33."), "refund_order", params).values()

    assert [(each.source, each.place.turn) for each in values] == [
        *(("user", 3), ("tool", 4), ("input", 1), ("agent", 5))
    ]
    assert values[0].place.span == (7, 15)
    assert values[1].place.path == ("payment_methods", "gift_card_6276644")


@pytest.mark.parametrize(
    "echo",
    [
        calls("get_order", "Error: #W999111 is unknown", order_id="#W999111"),
        calls("get_order", "no such order #W999111", order_id="#W999111"),
        calls("get_order", {"order_id": "#W999111", "found": False}, order_id="#W999111"),
        calls("get_order", {"id": "#W999111", "status": "not found"}, order_id="#W999111"),
        calls("think", "It must be #W999111", thought="It must be #W999111"),
        calls("remember", {"ok": True, "order": "#W999111"}, order="#W999111"),
        calls("note", "ok", text="It must be #W999111") + calls("notes", ["It must be #W999111"]),
        calls("refund_order", {"order_id": "#W999111", "state": "paid"}, order_id="#W999111"),
    ],
)
def test_an_echo_of_the_agents_own_value_is_no_source(echo):
    assert codes(user("Refund it") + echo, order_id="#W999111") == ["not_looked_up", "no_source"]


def test_a_receipt_is_no_source_of_the_amount_that_the_agent_passed_in():
    chat = calls("send_voucher", "Voucher V-88120 was sent, worth $200.", amount=200)

    assert sources(chat, voucher_id="V-88120", amount=200) == {
        "voucher_id": "tool",
        "amount": "none",
    }


def test_an_ordinary_value_has_a_source_only_in_its_own_field_of_the_record():
    found = sources(READS_ORDER, order_id="#W1234567", gift_wrap="no", express="no", quantity=1)

    assert found == {"order_id": "tool", "gift_wrap": "tool", "express": "none", "quantity": "none"}


def test_the_price_of_a_hit_that_was_not_chosen_is_no_source():
    hits = [{"sku": "LAMP-1", "price": 120}, {"sku": "LAMP-2", "price": 150}]
    chat = calls("search", hits, words="lamp")

    assert sources(chat, "buy", sku="LAMP-1", amount=120)["amount"] == "tool"
    assert sources(chat, "buy", sku="LAMP-1", amount=150)["amount"] == "none"


def test_a_step_never_passes_for_a_tool_and_a_lookup_is_one():
    lookup = {"name": "get_card", "arguments": {"card": "K-4471"}, "result": {"limit": 900}}
    state = {
        "input": {"card": "K-4471"},
        "steps": {"Drafted": {"card": "K-4471", "limit": 900, "fee": 12}},
        "lookups": {"get_card": lookup},
    }
    shown = examined([], "set_limit", state["steps"]["Drafted"], state=state)

    assert [(each.source, each.place.path) for each in shown.values()] == [
        ("input", ("input", "card")),
        ("tool", ("lookups", "get_card", "result", "limit")),
        ("step", ("steps", "Drafted", "fee")),
    ]
    assert [each.tool for each in shown.records()] == ["get_card"]


def test_the_agents_copy_of_the_parameters_in_a_plain_state_is_no_source():
    params = {"invoice": "INV-2291", "amount": 410}
    state = {"next": {"action": "pay", **params}, "invoices": {"INV-2291": {"amount": 401}}}
    invoice, amount = examined([], "pay", params, state=state).values()

    assert (invoice.source, invoice.place.path) == ("step", ("invoices", "INV-2291"))
    assert amount.lacks_source


def test_values_beyond_the_limit_are_said_to_be_unchecked():
    found = codes(user("Hi"), "tag", labels=["red"] * 5000, order_id="#W999111")

    assert found == ["not_checked"]


def test_a_search_that_runs_out_of_work_claims_nothing():
    state = as_value({"rows": [{"id": f"R-{n:05}"} for n in range(200)]})
    evidence = Evidence("pay", {"id": "R-00199"}, state=state, budget=documents.Budget(5000))
    findings = examine(evidence)

    assert [each.code for each in findings.concerns] == ["not_checked"]
    assert not findings.values[0].lacks_source
