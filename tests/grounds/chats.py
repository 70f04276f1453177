"""Made-up chats of a shop and a bank, in OpenAI's format."""

import json
from itertools import count

from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.grounds.findings import Evidence, examine
from checkpoints.content.grounds.showing import Showing
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import load

_ids = count()

ORDER = {
    "order_id": "#W1234567",
    "user_id": "ines_roth_4410",
    "status": "delivered",
    "address": {"city": "Leeds", "zip": "40210"},
    "items": [
        {"item_id": "6086499569", "name": "Desk lamp", "price": 49.9, "quantity": 1},
        {"item_id": "7706410293", "name": "Kettle", "price": 120, "quantity": 2},
    ],
    "amount": 289.9,
    "gift_wrap": "no",
}
PROFILE = {
    "name": "Ines Roth",
    "tier": "gold",
    "payment_methods": {"gift_card_6276644": {"source": "gift_card", "amount": 60}},
    "orders": ["#W1234567", "#W7654321"],
}


def user(text):
    return [{"role": "user", "content": text}]


def says(text):
    return [{"role": "assistant", "content": text}]


def system(text):
    return [{"role": "system", "content": text}]


def calls(name, result=None, /, **arguments):
    """Without a result, the call is still open."""
    call = {"id": f"c{next(_ids)}", "function": {"name": name, "arguments": json.dumps(arguments)}}
    text = result if isinstance(result, str) else json.dumps(result)
    answer = {"role": "tool", "tool_call_id": call["id"], "content": text}
    return [{"role": "assistant", "tool_calls": [call]}, *[answer] * (result is not None)]


READS_ORDER = calls("get_order", ORDER, order_id="#W1234567")
READS_PROFILE = calls("get_user", PROFILE, user_id="ines_roth_4410")


def as_value(value):
    return load(json.dumps(value))


def examined(messages, name, params, **evidence):
    turns = read_turns(as_value(messages))
    for n, turn in enumerate(turns, 1):
        turn.n = n
    more = {key: as_value(value) for key, value in evidence.items()}
    findings = examine(Evidence(name, as_value(params), turns, **more))
    return Showing(findings, name, as_value(params), Lens(known=()))


def sources(messages, name="refund_order", /, **params):
    values = examined(messages, name, params).values()
    return {pointers.join(each.path)[1:]: each.source for each in values}


def codes(messages, name="refund_order", /, **params):
    return [each.code for each in examined(messages, name, params).warnings()]
