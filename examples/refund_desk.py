"""What the refund examples share: a made-up bank, a scripted model's words, and a command line."""

import argparse
from typing import Any

from waypost_client import Outcome

REQUEST = "I was charged twice for invoice 1042. Please refund 120 euros."
# What the scripted models make of it.
REFUND = {"invoice": "1042", "eur": 120}


def pay_refund(invoice: str, eur: float, idempotency_key: str) -> str:
    print(f"bank: refund {eur:.2f} (request {idempotency_key})", flush=True)
    return "Refund sent."


def scripted_reply(last: str, is_from_a_tool: bool) -> str | None:
    """What stands in for a model: its words, or None to call the tool."""
    if is_from_a_tool:
        return last
    return "All right, nothing is refunded." if "stop" in last.lower() else None


def main(gate: Any, user_id: str) -> None:
    parser = argparse.ArgumentParser(description="Handle refund requests under a person's eye.")
    parser.add_argument("tickets", nargs="*", default=["1"], help="a new one starts a new run")
    parser.add_argument("--say", help="a further message from the customer")
    parser.add_argument("--wait", action="store_true", help="stay, and carry on as people decide")
    options = parser.parse_args()

    def show(outcome: Outcome) -> None:
        if outcome.status == "finished":
            print(f"{outcome.run.name}: agent: {outcome.result}", flush=True)
        else:
            print(outcome, flush=True)

    for ticket in options.tickets:
        where = {"user_id": user_id, "run": f"ticket-{ticket}"}
        show(gate.send(options.say, **where) if options.say else gate.run(REQUEST, **where))
    if options.wait:
        gate.work(on_reply=show, user_id=user_id)
