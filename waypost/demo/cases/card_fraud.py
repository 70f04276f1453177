"""Triage a card fraud alert: the reference story."""

from dataclasses import replace
from decimal import Decimal

from checkpoints.content.parsing.values import Number
from waypost.demo import made_up
from waypost.demo.scripts import Case, Record, Saved, Script, Step, Work

OUTDATED_RULE_SET = "41"
_BLOCK_FROM = Decimal("0.70")
# The next rule set only watches a card below one spend, and blocks it for good from another.
_NEXT_RULE_SET, _WATCHED_BELOW, _PERMANENT_FROM = "43", 1500, 2500
# Merchant, channel, minutes before the alert, and share of the spend.
_SPREE = [
    ("Electronics retailer", "Online, Portugal", 21, "0.44"),
    ("Gift card shop", "Online, Portugal", 15, "0.18"),
    ("Gift card shop", "Online, Portugal", 10, "0.18"),
]
_HABITS = [("Supermarket", "54.20"), ("Public transport", "3.80"), ("Pharmacy", "18.95")]
# Each rule's weight, and the first rule set that has it.
_RULES = [
    ("Payment from a new device", "0.31", 1),
    ("More than 3 payments in 30 minutes", "0.27", 1),
    ("Repeated gift card purchases", "0.33", 42),
]


def alert(number: int, customer: int, spend: str, ending: str) -> Case:
    facts = {
        "alert": {
            "reason": f"Unusual spending on the card ending {ending}",
            "card": made_up.card(ending),
            "spend_eur": made_up.euros(spend),
            "phone": made_up.phone(customer),
        },
        "card_status": "active",
    }
    return Case(SCRIPT, f"alert-{number}", f"FR-{number}", customer, facts)


def _pull_signals(work: Work) -> Saved:
    spend = work.state["alert"]["spend_eur"]
    flagged = [
        _payment(minutes, merchant, channel, "New device", made_up.euros(spend, share))
        for merchant, channel, minutes, share in _SPREE
    ]
    rest = spend.exact() - made_up.total(each["amount_eur"] for each in flagged).exact()
    flagged.append(_payment(4, "Airline tickets", "Online, Spain", "New device", Number(str(rest))))
    usual = [
        _payment(days * 1490, merchant, "In store, Germany", "Card", Number(amount))
        for days, (merchant, amount) in zip(range(6, 0, -1), _HABITS * 2, strict=True)
    ]
    devices = [
        {"device": "Phone, banking app", "first_seen": made_up.day(612), "trusted": True},
        {"device": "Laptop, web browser", "first_seen": made_up.day(0), "trusted": False},
    ]
    return Saved(
        "Transactions and device signals pulled",
        {"flagged_payments": flagged, "usual_payments": usual, "devices": devices},
        {"source": ["Card transactions", "Device signals"]},
    )


def _payment(minutes_ago: int, merchant: str, channel: str, device: str, amount: Number) -> Record:
    where = {"merchant": merchant, "channel": channel, "device": device}
    return {"time": made_up.moment(minutes_ago), **where, "amount_eur": amount}


def _apply_rules(work: Work) -> Saved:
    matched = [
        {"rule": name, "weight": Number(weight)}
        for name, weight, since in _RULES
        if since <= int(work.version)
    ]
    score = Number(str(sum(Decimal(str(each["weight"])) for each in matched)))
    tags = {"source": f"Fraud rule set {work.version}", "version": work.version}
    return Saved(
        "Fraud rules applied",
        {"risk_score": score, "rule_set": work.version, "rules_matched": matched},
        {**tags, "rule": [each["rule"] for each in matched]},
    )


def _recommend(work: Work) -> Saved:
    spend = work.state["alert"]["spend_eur"]
    reasoning = f"Four online payments totalling {spend} EUR came from a new device in 17 minutes. "
    is_small = work.version == _NEXT_RULE_SET and spend.exact() < _WATCHED_BELOW
    if work.state["risk_score"].exact() >= _BLOCK_FROM and not is_small:
        decision = "block"
        reasoning += (
            "Two were for gift cards, which this customer has never bought. "
            "I recommend that we block the card now and tell the customer by SMS."
        )
    else:
        decision = "monitor"
        reasoning += "The customer may be travelling. I recommend that we watch the card for a day."
    return Saved(
        "Recommendation drafted",
        {"decision": decision, "reasoning": reasoning},
        {"decision": decision, "model": "triage-model-3"},
    )


def _block(work: Work) -> Saved | None:
    if work.state["decision"] != "block":
        return None
    alert = work.state["alert"]
    is_large = work.version == _NEXT_RULE_SET and alert["spend_eur"].exact() >= _PERMANENT_FROM
    params = {
        "card": alert["card"],
        "block_type": "permanent" if is_large else "temporary",
        "reason_code": "suspected_fraud",
        "spend_eur": alert["spend_eur"],
    }
    summary = f"Block the card ending {alert['card'][-4:]}"
    block = work.act("block_card", params, summary=summary, result={"status": "blocked"})
    if not block.done:
        return Saved("Card left active", {"block": block.report}, {"decision": "monitor"})
    report = {**block.report, "type": block.params.get("block_type")}
    return Saved("Card blocked", {"card_status": "blocked", "block": report})


def _notify(work: Work) -> Saved | None:
    if work.state["card_status"] != "blocked":
        return None
    alert = work.state["alert"]
    text = f"We blocked your card ending {alert['card'][-4:]} after unusual payments. Please call."
    sms = work.act(
        "send_sms",
        {"to": alert["phone"], "text": text},
        summary=f"Send an SMS to the number ending {alert['phone'][-2:]}",
        result={"status": "delivered"},
    )
    return Saved("Customer notified" if sms.done else "No SMS sent", {"sms": sms.report})


SCRIPT = Script(
    "fraud-triage",
    "42",
    "Alert received",
    [
        Step("Pull transactions and device signals", "signals pulled", _pull_signals),
        Step("Apply the fraud rules", "rules applied", _apply_rules),
        Step("Draft a recommendation", "drafted", _recommend),
        Step("Block the card, if approved", "card handled", _block),
        Step("Tell the customer", "closed", _notify),
    ],
)
NEXT_SCRIPT = replace(SCRIPT, version=_NEXT_RULE_SET)
