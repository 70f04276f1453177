"""Triage an anti-money-laundering alert."""

from waypost.demo import made_up
from waypost.demo.scripts import Case, Saved, Script, Step, Work

_DEPOSITS = [
    (12, "North branch", "9400.00"),
    (9, "Station branch", "9750.00"),
    (8, "North branch", "9100.00"),
    (4, "Harbour branch", "9900.00"),
    (2, "Station branch", "9600.00"),
]


def alert(number: int, customer: int) -> Case:
    raised = {"reason": "Repeated cash deposits", "account": made_up.account(customer)}
    return Case(SCRIPT, f"aml-{number}", f"AM-{number}", customer, {"alert": raised})


def _pull_activity(work: Work) -> Saved:
    deposits = [
        {"date": made_up.day(days), "branch": branch, "amount_eur": made_up.euros(amount)}
        for days, branch, amount in _DEPOSITS
    ]
    profile = {"occupation": "Café owner", "expected_monthly_cash_eur": made_up.euros(6000)}
    return Saved(
        "Account activity and profile pulled",
        {"cash_deposits": deposits, "profile": profile},
        {"source": ["Account activity", "Customer profile"]},
    )


def _screen(work: Work) -> Saved:
    lists = ["Sanctions list", "Politically exposed persons"]
    screening = [{"list": name, "as_of": made_up.day(1), "matches": 0} for name in lists]
    tags = {"source": lists, "decision": "close"}
    return Saved("Watch lists screened", {"screening": screening, "decision": "close"}, tags)


def _assess(work: Work) -> Saved:
    cash = made_up.total(each["amount_eur"] for each in work.state["cash_deposits"])
    reasoning = (
        f"Five deposits at three branches total {cash} EUR in 11 days. Each is just under "
        "10000.00 EUR, and together they are eight times the cash expected in a month."
    )
    rules = ["Deposits just under the threshold", "Cash above the customer's profile"]
    return Saved(
        "Pattern assessed",
        {"decision": "escalate", "cash_total_eur": cash, "reasoning": reasoning},
        {"decision": "escalate", "rule": rules, "model": "aml-model-1", "version": work.version},
    )


def _escalate(work: Work) -> Saved:
    cash = work.state["cash_total_eur"]
    report = work.act(
        "file_report",
        {"account": work.state["alert"]["account"], "pattern": "structuring", "total_eur": cash},
        summary=f"Report cash deposits of {cash} EUR as suspicious",
        result={"status": "filed"},
    )
    return Saved("Report filed" if report.done else "No report filed", {"report": report.report})


SCRIPT = Script(
    "aml-monitor",
    "7.1",
    "Alert received",
    [
        Step("Pull the account's activity", "activity pulled", _pull_activity),
        Step("Screen against watch lists", "screened", _screen),
        Step("Assess the pattern", "assessed", _assess),
        Step("File a report, if approved", "closed", _escalate),
    ],
)
