"""Rules and conditions as an admin sends them."""


def on_field(field, op, value):
    return {"field": field, "op": op, "value": value}


def on_record(field, op, value, tool="get_order", match=None):
    match = {"/order_id": "/order_id"} if match is None else match
    return {"record": tool, "match": match, **on_field(field, op, value)}


def on_total(op, value, **more):
    return {"total": "/amount", "per": "user", "hours": 24, "op": op, "value": value, **more}


def asks(approvals, *when, name="Checked", action="refund", **more):
    return {"name": name, "action": action, "approvals": approvals, "when": list(when), **more}


def frees(*when, name="Free", **more):
    return asks(0, *when, name=name, **more)


def denies(*when, name="Forbidden", action="refund", message="That is not allowed.", **more):
    rule = {"name": name, "action": action, "deny": True, "message": message, "when": list(when)}
    return rule | more


NO_PAYOUT_IF_BLOCKED = denies(
    on_record("/blocked", "==", True, "get_card", {"/card": "/card"}),
    action="free_payout",
    message="The card is blocked.",
)
