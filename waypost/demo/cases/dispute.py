"""Resolve a disputed card payment."""

from waypost.demo import made_up
from waypost.demo.scripts import Case, Saved, Script, Step, Work

# It refunds both of two equal charges, where only one is a duplicate.
FAULTY_VERSION = "2.4"


def claim(number: int, customer: int, amount: str, ending: str, *, odd_reply: bool = False) -> Case:
    disputed = {
        "reason": "Charged twice for one order",
        "merchant": ("Furniture store", "Hotel", "Car rental", "Bicycle shop")[number % 4],
        "amount_eur": made_up.euros(amount),
        "card": made_up.card(ending),
        "merchant_address_on_file": not odd_reply,
    }
    return Case(SCRIPT, f"dispute-{number}", f"DS-{number}", customer, {"dispute": disputed})


def _gather(work: Work) -> Saved:
    disputed = work.state["dispute"]
    charge = {name: disputed[name] for name in ("merchant", "amount_eur")}
    charges = [
        {"time": made_up.moment(minutes), **charge, "authorisation": code, "status": "settled"}
        for minutes, code in ((8702, "A7731"), (8701, "A7732"))
    ]
    reply = "We find one order and one delivery. Our terminal timed out on the first attempt."
    return Saved(
        "Charges and the merchant's reply gathered",
        {"charges": charges, "merchant_reply": reply},
        {"source": ["Card transactions", "Merchant's reply"]},
    )


def _assess(work: Work) -> Saved:
    checked = {}
    if not work.state["dispute"]["merchant_address_on_file"]:
        checked["officer_on_reply"] = work.ask(
            "Say whether the merchant's reply can be relied on",
            "The reply came from an address that is not on file. Is it the merchant's?",
        )
    faulty = work.version == FAULTY_VERSION
    decision = "refund both charges" if faulty else "refund one charge"
    refund = made_up.euros(work.state["dispute"]["amount_eur"], "2" if faulty else "1")
    reasoning = f"Two equal charges settled a minute apart for one order, so we should {decision}."
    tags = {"rule": "Duplicate processing", "model": "dispute-model-2", "version": work.version}
    return Saved(
        "Dispute assessed",
        {"decision": decision, "refund_eur": refund, "reasoning": reasoning, **checked},
        {**tags, "decision": decision},
    )


def _refund(work: Work) -> Saved:
    amount, card = work.state["refund_eur"], work.state["dispute"]["card"]
    refund = work.act(
        "issue_refund",
        {"card": card, "amount_eur": amount, "reason_code": "duplicate_processing"},
        summary=f"Refund {amount} EUR for a disputed payment",
        result={"status": "paid"},
    )
    if not refund.done:
        return Saved("No refund paid", {"refund": refund.report}, {"decision": "no refund"})
    paid = refund.params.get("amount_eur")
    return Saved("Refund paid", {"refund": refund.report, "refund_eur": paid})


SCRIPT = Script(
    "dispute-resolver",
    "2.5",
    "Dispute received",
    [
        Step("Gather the evidence", "evidence gathered", _gather),
        Step("Assess it under the scheme's rules", "assessed", _assess),
        Step("Refund the customer", "closed", _refund),
    ],
)
