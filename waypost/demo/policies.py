from waypost.demo.made_up import euros
from waypost.demo.scripts import Record


def _rule(name: str, action: str, approvals: int, hours: int = 24, *when: Record) -> Record:
    rule = {"name": name, "action": action, "approvals": approvals, "when": when}
    return (rule | {"deadline_minutes": hours * 60}) if approvals else rule


def _when(field: str, op: str, value: object) -> Record:
    return {"field": f"/{field}", "op": op, "value": value}


def retail(*, free_refunds_up_to: int) -> list[Record]:
    spend, refund = euros(1000), euros(free_refunds_up_to)
    return [
        _rule(f"Spend up to {spend} EUR", "block_card", 0, 0, _when("spend_eur", "<=", spend)),
        _rule(f"Spend above {spend} EUR", "block_card", 1, 1, _when("spend_eur", ">", spend)),
        _rule("Messages to the customer", "send_sms", 0),
        _rule(
            f"Refund up to {refund} EUR", "issue_refund", 0, 0, _when("amount_eur", "<=", refund)
        ),
        _rule(f"Refund above {refund} EUR", "issue_refund", 1, 4, _when("amount_eur", ">", refund)),
        _rule("Refund above 5000.00 EUR", "issue_refund", 2, 2, _when("amount_eur", ">", 5000)),
        _rule("Every final response letter", "send_letter", 1, 8),
        _rule("Every suspicious activity report", "file_report", 2, 48),
        _rule("Every refund in a chat", "refund_charge", 1, 2),
        _rule("Every change of a card's limit", "set_daily_limit", 1, 2),
        _rule("Freezing a card", "freeze_card", 0),
        _rule("Replacing a card", "order_card", 0),
    ]


def lending() -> list[Record]:
    return [
        _rule("Deferral of up to 2 months", "defer_*", 0, 0, _when("months", "<=", 2)),
        _rule("Deferral of over 2 months", "defer_*", 1, 24, _when("months", ">", 2)),
    ]
