"""Answer a complaint: a conversation with tool calls."""

from checkpoints.content.parsing.values import dump
from waypost.demo import made_up
from waypost.demo.scripts import Case, Record, Saved, Script, Step, Work

_INSTRUCTIONS = "You handle complaints for a retail bank. Check the facts before you answer."


def about_fees(number: int, customer: int, ending: str, *, case: str = "") -> Case:
    words = (
        f"My card {made_up.card(ending)} was blocked, two payments bounced, and you charged me "
        f"for both. I want those fees back in my account {made_up.account(customer)}."
    )
    messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": words}]
    facts = {"account": made_up.account(customer), "messages": messages}
    return Case(SCRIPT, f"complaint-{number}", case or f"CO-{number:05}", customer, facts)


def _with_tool_call(work: Work, saying: str, tool: str, arguments: Record, found: object) -> Record:
    messages = work.state["messages"]
    function = {"name": tool, "arguments": dump(arguments).decode()}
    call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
    turns = [
        {"role": "assistant", "content": saying, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": dump(found).decode()},
    ]
    return {"messages": messages + turns}


def _look_up_fees(work: Work) -> Saved:
    fees = [
        {"date": made_up.day(1), "fee": f"Returned payment: {to}", "amount_eur": made_up.euros(12)}
        for to in ("gym", "insurance")
    ]
    saying = "I am sorry about this. I will look at the fees on your account."
    arguments = {"account": work.state["account"], "days": 30}
    changes = _with_tool_call(work, saying, "list_fees", arguments, fees)
    return Saved("Fees looked up", changes, {"source": "Account statement"})


def _check_terms(work: Work) -> Saved:
    clause = {"clause": "9.2", "text": "No fee is due for a payment that fails through our block."}
    saying = "I see two fees of 12.00 EUR. I will check what our terms say."
    changes = _with_tool_call(work, saying, "search_terms", {"query": "returned payment"}, clause)
    tags = {"source": "Terms and conditions", "rule": "Clause 9.2: no fee after our own block"}
    return Saved("Terms checked", changes, tags)


def _draft(work: Work) -> Saved:
    letter = (
        "We uphold your complaint. The two payments failed because we had blocked your card, so "
        "no fee was due, and we will return 24.00 EUR within three working days. If you are not "
        "satisfied with this answer, you may take it to the ombudsman."
    )
    messages = [*work.state["messages"], {"role": "assistant", "content": letter}]
    return Saved(
        "Final response drafted",
        {"messages": messages, "decision": "uphold"},
        {"decision": "uphold", "model": "writer-model-5", "version": work.version},
    )


def _send(work: Work) -> Saved:
    text = work.state["messages"][-1]["content"]
    letter = work.act(
        "send_letter",
        {"to": work.state["customer"], "channel": "secure inbox", "text": text},
        summary="Send the final response to a fee complaint",
        result={"status": "sent"},
    )
    label = "Final response sent" if letter.done else "Final response held back"
    return Saved(label, {"letter": {**letter.report, "text": letter.params.get("text")}})


SCRIPT = Script(
    "complaint-writer",
    "1.8",
    "Complaint received",
    [
        Step("Look up the fees", "fees found", _look_up_fees),
        Step("Check the terms", "terms checked", _check_terms),
        Step("Draft the final response", "drafted", _draft),
        Step("Send it, if approved", "closed", _send),
    ],
)
