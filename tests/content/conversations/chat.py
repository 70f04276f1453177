"""One made-up chat, and the bytes in which a provider would stream the model's side of it."""

import base64
import json

ASKED = "Please refund order A-7."
REASONING = "The order comes first."
SAID = "Let me look."
ARGUMENTS = {"order_id": "A-7"}
FOUND = "Two mugs, paid"
REFUSED = "The till is closed"
ANSWERED = "The refund failed."
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(112))
PNG_BASE64 = base64.b64encode(PNG).decode()
PNG_URI = f"data:image/png;base64,{PNG_BASE64}"
CALLS = [("c1", "find_order"), ("c2", "refund")]


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def server_sent(events):
    return "".join(
        (f"event: {each['type']}\n" if "type" in each else "") + f"data: {json.dumps(each)}\n\n"
        for each in events
    )
