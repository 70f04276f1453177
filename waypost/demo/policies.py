from checkpoints.content.parsing.values import Number
from waypost.demo.made_up import euros
from waypost.demo.scripts import Record

FRAUD_DESK, SENIORS = "Fraud desk", "Seniors"


def _rule(name: str, action: str, approvals: int, hours: int = 24, *when: Record) -> Record:
    rule = {"name": name, "action": action, "approvals": approvals, "when": when}
    return (rule | {"deadline_minutes": hours * 60}) if approvals else rule


def _when(field: str, op: str, value: object) -> Record:
    return {"field": f"/{field}", "op": op, "value": value}


def _looked_up(tool: str, key: str, field: str, value: str) -> Record:
    return {"record": tool, "match": {f"/{key}": f"/{key}"}, **_when(field, "==", value)}


def retail(*, free_refunds_up_to: int) -> list[Record]:
    return [*_cards(), *_refunds(euros(free_refunds_up_to)), *_correspondence()]


def _cards() -> list[Record]:
    spend, high = euros(1000), _when("daily_limit_eur", ">", 4000)
    is_active = _looked_up("get_card", "card_id", "status", "active")
    checklist = ["The customer has said what it is for.", "The card has had no fraud alert."]
    return [
        _rule(f"Spend up to {spend} EUR", "block_card", 0, 0, _when("spend_eur", "<=", spend)),
        _rule(f"Spend above {spend} EUR", "block_card", 1, 1, _when("spend_eur", ">", spend))
        | {"team": FRAUD_DESK, "escalate_to": SENIORS},
        _rule("Every change of a card's limit", "set_daily_limit", 1, 2),
        _rule("A limit above 4000.00 EUR", "set_daily_limit", 1, 1, high)
        | {"team": SENIORS, "checklist": checklist},
        _rule("Freezing a card", "freeze_card", 0),
        _rule("Replacing an active card", "order_card", 0, 0, is_active) | {"sample_percent": 100},
    ]


def _refunds(free: Number) -> list[Record]:
    small = _when("amount_eur", "<=", free)
    in_a_day = {"total": "/amount_eur", "per": "user", "hours": 24, "op": ">", "value": 1000}
    return [
        _rule(f"Refund up to {free} EUR", "issue_refund", 0, 0, small),
        _rule("Small refunds that add up", "issue_refund", 1, 4, small, in_a_day),
        _rule(f"Refund above {free} EUR", "issue_refund", 1, 4, _when("amount_eur", ">", free)),
        _rule("Refund above 5000.00 EUR", "issue_refund", 2, 2, _when("amount_eur", ">", 5000)),
        _rule("Every refund in a chat", "refund_charge", 1, 2),
        {
            "name": "No second refund of a charge",
            "action": "refund_charge",
            "when": [_looked_up("get_charge", "charge_id", "status", "refunded")],
            "deny": True,
            "message": "This charge has been refunded already.",
        },
    ]


def _correspondence() -> list[Record]:
    return [
        _rule("Messages to the customer", "send_sms", 0),
        _rule("Every final response letter", "send_letter", 1, 8),
        _rule("Every suspicious activity report", "file_report", 2, 48),
    ]


def lending() -> list[Record]:
    return [
        _rule("Deferral of up to 2 months", "defer_*", 0, 0, _when("months", "<=", 2)),
        _rule("Deferral of over 2 months", "defer_*", 1, 24, _when("months", ">", 2)),
    ]
