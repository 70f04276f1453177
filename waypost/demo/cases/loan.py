"""Service a loan: a customer in hardship asks to defer instalments."""

from dataclasses import replace

from waypost.demo import made_up
from waypost.demo.scripts import Case, Saved, Script, Step, Work


def hardship(number: int, customer: int, months: int, *, unclear_income: bool = False) -> Case:
    request = {
        "reason": "Working hours were cut",
        "months": months,
        "account": made_up.account(customer),
        "income_on_form_eur": made_up.euros(1650),
        "income_on_payslip_eur": made_up.euros(2380 if unclear_income else 1650),
    }
    return Case(SCRIPT, f"hardship-{number}", f"LN-{number}", customer, {"request": request})


def _pull_loan(work: Work) -> Saved:
    instalment = made_up.euros("412.60")
    payments = [
        {"due": made_up.day(30 * months), "amount_eur": instalment, "days_late": late}
        for months, late in ((5, 0), (4, 0), (3, 0), (2, 4), (1, 11))
    ]
    loan = {"balance_eur": made_up.euros("14210.35"), "instalment_eur": instalment}
    return Saved(
        "Loan and payment history pulled",
        {"loan": loan, "payments": payments},
        {"source": ["Loan ledger", "Payslip"]},
    )


def _confirm_income(work: Work) -> Saved | None:
    request = work.state["request"]
    stated, shown = request["income_on_form_eur"], request["income_on_payslip_eur"]
    if stated == shown:
        return None
    answer = work.ask(
        "Say which of two incomes is current",
        f"The form gives {stated} EUR a month, and the payslip {shown} EUR. Which is current?",
    )
    return Saved("Income confirmed by an officer", {"officer_on_income": answer})


def _assess(work: Work) -> Saved:
    reasoning = "The instalment takes a quarter of the income, and none was late before the cut."
    tags = {"rule": "Instalment above 20% of income", "model": "servicing-model-2"}
    return Saved(
        "Affordability assessed",
        {"decision": "defer", "reasoning": reasoning},
        {**tags, "decision": "defer", "version": work.version},
    )


def _defer(work: Work) -> Saved:
    request = work.state["request"]
    deferral = work.act(
        "defer_instalments",
        {"account": request["account"], "months": request["months"], "charge_interest": False},
        summary=f"Defer {request['months']} loan instalments",
        result={"status": "rescheduled"},
    )
    if not deferral.done:
        return Saved("Schedule left as it was", {"deferral": deferral.report})
    report = {**deferral.report, "months": deferral.params.get("months")}
    return Saved("Instalments deferred", {"deferral": report})


SCRIPT = Script(
    "loan-servicer",
    "3.0",
    "Hardship request received",
    [
        Step("Pull the loan and its payments", "loan pulled", _pull_loan),
        Step("Confirm the income", "income confirmed", _confirm_income),
        Step("Assess what is affordable", "assessed", _assess),
        Step("Defer the instalments", "closed", _defer),
    ],
)
PILOT = replace(SCRIPT, agent="loan-servicer-pilot", version="3.1")
