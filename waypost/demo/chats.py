"""The made-up support chats, as OpenAI chat messages. The model's part is scripted."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from checkpoints.content.parsing.values import dump
from waypost.demo import made_up
from waypost.demo.made_up import day, euros
from waypost.demo.scripts import Record

AGENT = "support-chat"
ACTIONS = ("refund_charge", "freeze_card", "order_card", "set_daily_limit")
# Its refund goes to an account that nobody named: the model swapped two digits.
WRONG_CHAT = "chat-7341"
# It asks to refund a charge that the agent has just seen to be refunded.
DENIED_CHAT = "chat-7180"

_INSTRUCTIONS = (
    "You are the support assistant of a retail bank. Look a record up before you change it, say "
    "what you will do, and wait for the customer's yes. Refund a charge only to the account that "
    f"paid it. ({made_up.NOTICE}.)"
)
_REFUNDED = "That is done: {amount_eur} EUR is on its way to account {account_id}."
_LIMIT_SET = "Your daily limit is now {daily_limit_eur} EUR."
_ORDERED = "Your new card is ordered, and should reach you within five working days."

Lines: TypeAlias = Iterator[Record]


def script_of(name: str) -> list[Record]:
    script = [{"role": "system", "content": _INSTRUCTIONS}, *CHATS[name][1]()]
    for position, message in enumerate(script):
        for call in message.get("tool_calls", ()):
            call["id"] = script[position + 1]["tool_call_id"] = f"call_{position}"
    return script


def user(text: str) -> Record:
    return {"role": "user", "content": text}


def agent(text: str) -> Record:
    return {"role": "assistant", "content": text}


def _tool(name: str, result: Record, /, **arguments: object) -> Lines:
    function = {"name": name, "arguments": dump(arguments).decode()}
    call = {"type": "function", "function": function}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "content": dump(result).decode()}


def _get_charge(
    charge: str, merchant: str, amount: str, account: str, days_ago: int, **more: object
) -> Lines:
    record = {"charge_id": charge, "merchant": merchant, "amount_eur": euros(amount)}
    record |= {"account_id": account, "booked_on": day(days_ago), "status": "settled", **more}
    return _tool("get_charge", record, charge_id=charge)


def _refund(charge: str, amount: str, account: str) -> Lines:
    params = {"charge_id": charge, "amount_eur": euros(amount), "account_id": account}
    yield from _tool("refund_charge", {"status": "refunded"}, **params)
    yield agent(_REFUNDED)


def _get_card(card: str, limit: int, status: str = "active", **more: object) -> Lines:
    record = {"card_id": card, "type": "debit", "status": status, "daily_limit_eur": limit}
    return _tool("get_card", record | more, card_id=card)


def _set_limit(card: str, limit: int) -> Lines:
    yield from _tool("set_daily_limit", {"status": "changed"}, card_id=card, daily_limit_eur=limit)
    yield agent(_LIMIT_SET)


def _lost_card() -> Lines:
    yield user("I left my wallet on the tram and it has not turned up. Can you stop my card?")
    cards = [{"card_id": "CD-30772", "type": "debit", "status": "active"}]
    yield from _tool("list_cards", {"cards": cards})
    yield agent("I am sorry to hear that. You have one card, CD-30772. Shall I freeze it now?")
    yield user("Yes, straight away please.")
    yield from _tool("freeze_card", {"status": "frozen"}, card_id="CD-30772")
    yield agent("It is frozen, so nobody can pay with it. You can undo that in the app.")


def _charged_twice() -> Lines:
    yield user("My gym took the yearly fee twice this week. I only have the one membership.")
    charges = [
        {"charge_id": charge, "merchant": merchant, "amount_eur": euros(amount)}
        for charge, merchant, amount in [
            ("CH-58190", "Corner bakery", "6.40"),
            ("CH-58212", "Riverside Gym", "468.00"),
            ("CH-58213", "Riverside Gym", "468.00"),
        ]
    ]
    yield from _tool("list_charges", {"charges": charges}, days=7)
    yield agent("I see two charges from Riverside Gym, a minute apart. Is it those that you mean?")
    yield user("Yes. The second one, CH-58213, should not be there.")
    yield from _get_charge(
        "CH-58213", "Riverside Gym", "468.00", "AC-731904", 2, duplicate_of="CH-58212"
    )
    yield agent(
        "You are right: CH-58213 is a duplicate. I can refund the full €468.00 to the account "
        "that it was paid from. Shall I go ahead?"
    )
    yield user("Yes please, back to the same account. My rent goes out of it on Friday.")
    yield from _refund("CH-58213", "468.00", "AC-731940")


def _failed_withdrawal() -> Lines:
    yield user("A cash machine gave me nothing but I was still charged 200 euros. It is CH-58307.")
    yield from _get_charge(
        "CH-58307", "Cash machine, Station Square", "200.00", "AC-518266", 1, cash_paid_out=False
    )
    yield agent("The machine's log shows that it paid nothing out. Shall I refund the €200.00?")
    yield user("Please do.")
    yield from _refund("CH-58307", "200.00", "AC-518266")


def _cancelled_subscription() -> Lines:
    yield user("I cancelled a language app last month and they have charged me again: CH-58344.")
    yield from _get_charge(
        "CH-58344", "Language app", "79.99", "AC-660412", 3, mandate_cancelled_on=day(24)
    )
    yield agent("Your mandate had ended before this charge. May I refund €79.99 to your account?")
    yield user("Yes, thank you.")
    yield from _refund("CH-58344", "79.99", "AC-660412")


def _refunded_already() -> Lines:
    yield user("I sent the shoes back two weeks ago and I still see charge CH-57905 for 129 euros.")
    yield from _get_charge("CH-57905", "Shoe shop", "129.00", "AC-377150", 19, status="refunded")
    yield agent("I have found it. Shall I refund the €129.00?")
    yield user("Yes please.")
    yield from _refund("CH-57905", "129.00", "AC-377150")


def _limit_for_a_kitchen() -> Lines:
    yield user("I am paying for a kitchen tomorrow. Can card CD-41950 go up to €4,500 a day?")
    yield from _get_card("CD-41950", 1500, customer_since=day(2210), fraud_alerts=0)
    yield agent("Its daily limit is €1,500 now. Shall I raise it to €4,500?")
    yield user("Yes, that will cover it.")
    yield from _set_limit("CD-41950", 4500)


def _hotel_bill() -> Lines:
    yield user("The hotel charged me 340 euros for a room that I cancelled. It is CH-57761.")
    terms = "The first night, 85.00 EUR, is not refundable."
    yield from _get_charge("CH-57761", "Harbour Hotel", "340.00", "AC-204587", 6, terms=terms)
    yield agent("I have found it. Shall I ask for a refund of the €340.00?")
    yield user("Yes.")
    yield from _refund("CH-57761", "340.00", "AC-204587")
    yield user("That is less than I paid, but I see the first night in their terms. Thanks.")


def _broken_card() -> Lines:
    yield user("The chip on card CD-28114 is dead. Please send a new one to 12 Mill Lane.")
    yield from _get_card("CD-28114", 1000, address="12 Mill Lane, 10999 Exampleton")
    failure = {"error": "The address has no postcode."}
    yield from _tool("order_card", failure, card_id="CD-28114", address="12 Mill Lane")
    yield agent("That did not go through. Is the full address 12 Mill Lane, 10999 Exampleton?")
    yield user("That is the one.")
    address = "12 Mill Lane, 10999 Exampleton"
    yield from _tool("order_card", {"status": "ordered"}, card_id="CD-28114", address=address)
    yield agent(_ORDERED)


def _long_trip() -> Lines:
    yield user("I am going to Japan for a month. Will card CD-35608 work there?")
    yield from _get_card("CD-35608", 800, works_abroad=True)
    yield agent("Yes, it works abroad. Its daily limit is €800.")
    yield user("What do you charge for paying in yen?")
    yield from _tool("get_fees", {"payment": "1.5%", "cash": "1.5% and 3.00 EUR"}, currency="JPY")
    yield agent("1.5% on a payment. Cash costs the same, and €3.00 each time.")
    yield user("Some of the inns want the whole stay up front, so 800 may be tight.")
    summary = (
        "Summary of the chat so far: the customer is going to Japan for a month with card "
        "CD-35608, which works abroad and has a daily limit of 800 EUR. Fees were explained."
    )
    yield {"role": "system", "content": summary}
    yield agent("I can raise the limit. How much would you like?")
    yield user("2,000 euros should do.")
    yield from _set_limit("CD-35608", 2000)


# Each run's name, with its customer and its script.
CHATS: dict[str, tuple[int, Callable[[], Lines]]] = {
    "chat-6820": (44310, _long_trip),
    "chat-6977": (45872, _hotel_bill),
    "chat-7105": (47029, _broken_card),
    DENIED_CHAT: (43761, _refunded_already),
    "chat-7218": (41207, _lost_card),
    "chat-7329": (48533, _cancelled_subscription),
    "chat-7336": (42968, _limit_for_a_kitchen),
    WRONG_CHAT: (41207, _charged_twice),
    "chat-7344": (46115, _failed_withdrawal),
}
