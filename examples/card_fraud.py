"""An agent triages a card fraud alert, and a person approves before the card is blocked.

    export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
    python examples/card_fraud.py        # takes the alert, and exits while it waits
    python examples/card_fraud.py work   # carries on once a reviewer has decided

card_fraud_policy.json is the policy that goes with it. The bank and its customer are made up.
"""

import argparse
import logging
from typing import Any

from waypost_client import ActionRejected, Run, Waypost

Json = dict[str, Any]

ALERT = {"alert": "5521", "customer": "C-20418", "card": "ending 4417", "home_country": "IE"}


def triage(run: Run) -> None:
    """Waypost calls this from the top on every resume, and skips what is already saved."""
    run.plan(
        [
            "Signals pulled",
            "Fraud rules applied",
            "Recommendation drafted",
            "Card blocked",
            "Customer notified",
        ]
    )
    alert = run.input
    signals = run.lookup(
        "pull_signals",
        pull_signals,
        card=alert["card"],
        label="Signals pulled",
        tags={"source": ["card ledger", "device signals"]},
    )
    hits = run.step(
        "Fraud rules applied", apply_rules, alert, signals, tags=lambda hits: {"rule": hits}
    )
    draft = run.step(
        "Recommendation drafted",
        recommend,
        alert,
        signals,
        hits,
        tags=lambda draft: {"decision": draft["decision"]},
    )
    if draft["decision"] != "block":
        return

    summary = f"Block the card {alert['card']}"
    try:
        run.act("block_card", block_card, draft["block"], summary=summary, label="Card blocked")
    except ActionRejected:
        return  # the reviewer keeps the card open, so there is nothing to tell the customer
    run.act(
        "send_sms", send_sms, draft["sms"], summary="Text the customer", label="Customer notified"
    )


# The stand-in bank. It prints a line for each call, so you can see that none is repeated.


def pull_signals(card: str) -> Json:
    print(f"bank: pull_signals for the card {card}", flush=True)
    return {
        "card": card,
        "status": "active",
        "transactions": [
            {"at": "02:11", "merchant": "Volt Electronics", "country": "US", "eur": 1.00},
            {"at": "02:14", "merchant": "Volt Electronics", "country": "US", "eur": 1190.00},
            {"at": "02:19", "merchant": "Giftcard Hub", "country": "US", "eur": 649.50},
        ],
        "device": {"known": False, "country": "US"},
    }


def apply_rules(alert: Json, signals: Json) -> list[str]:
    print(f"bank: apply_rules to alert {alert['alert']}", flush=True)
    payments = signals["transactions"]
    rules = {
        "Small test payment first": payments[0]["eur"] <= 2,
        "Spend abroad": any(each["country"] != alert["home_country"] for each in payments),
        "Unknown device": not signals["device"]["known"],
    }
    return [rule for rule, hit in rules.items() if hit]


def recommend(alert: Json, signals: Json, hits: list[str]) -> Json:
    """A real agent would ask its model here."""
    print(f"bank: recommend on {len(hits)} rule hits", flush=True)
    if len(hits) < 2:
        return {"decision": "monitor"}
    card, spend = alert["card"], sum(each["eur"] for each in signals["transactions"])
    return {
        "decision": "block",
        "block": {"card": card, "spend_eur": spend},
        "sms": {"customer": alert["customer"], "text": f"We blocked your card {card}. Call us."},
    }


def block_card(params: Json, idempotency_key: str) -> Json:
    print(f"bank: block_card {params['card']} (request {idempotency_key})", flush=True)
    return {"blocked": True}


def send_sms(params: Json, idempotency_key: str) -> Json:
    print(f"bank: send_sms to {params['customer']} (request {idempotency_key})", flush=True)
    return {"sent": True}


def main() -> None:
    parser = argparse.ArgumentParser(description="Triage a card fraud alert with Waypost.")
    parser.add_argument("--alert", default=ALERT["alert"], help="a new number starts a new run")
    worker = parser.add_subparsers(dest="command").add_parser("work", help="drive ready runs")
    worker.add_argument("--once", action="store_true", help="exit when none is left")
    options = parser.parse_args()

    with Waypost() as waypost:
        if options.command == "work":
            logging.basicConfig(format="%(message)s")
            logging.getLogger("waypost_client").setLevel(logging.INFO)
            waypost.work(triage, user_id="u-17", once=options.once)
            return
        outcome = waypost.drive(
            triage,
            user_id="u-17",
            run=f"alert-{options.alert}",
            input=ALERT | {"alert": options.alert},
            tags={
                "customer": ALERT["customer"],
                "case": f"FR-{options.alert}",
                "model": "scripted",
                "version": "1.0",
            },
        )
        print(outcome)


if __name__ == "__main__":
    main()
