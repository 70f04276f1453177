"""Cases that are closed by the time the demo starts."""

from collections.abc import Iterator
from datetime import timedelta
from random import Random

from checkpoints.content.parsing.values import dump, load
from checkpoints.control.queries.bulk import Filters
from checkpoints.control.services.finish import retry_run
from checkpoints.control.services.forks import fork_run
from checkpoints.gate.services.deadlines import escalate_overdue
from checkpoints.gate.services.results import report_result
from checkpoints.models import Run
from checkpoints.runs.services.notes import add_note, add_references
from waypost.demo import made_up, policies, replay
from waypost.demo.bank import Bank
from waypost.demo.cases import card_fraud, complaint, dispute, loan
from waypost.demo.clock import Story, minutes
from waypost.demo.scripts import Case
from waypost.demo.worker import Mishap

_ROUTINE_CASES = 36
_REJECTIONS = {
    "block_card": "The customer confirmed these payments by phone.",
    "issue_refund": "The merchant has refunded this already.",
    "send_letter": "These fees were returned this morning. The letter would promise them again.",
    "defer_instalments": "This loan was deferred in the spring. Refer it to debt advice.",
}


def stories(bank: Bank) -> Iterator[tuple[float, Story]]:
    """Each story, with how many days ago it starts."""
    yield 399, _first_policies(bank)
    yield 366, _reference_story(bank)
    yield 35, _second_policy(bank)
    yield 16.2, _missed_deadline(bank)
    yield 12.1, _faulty_release(bank)
    yield 9.1, _edited_refund(bank)
    yield 7.2, _answered_question(bank)
    yield 6.1, _lost_result(bank)
    yield 5.2, _retried(bank)
    yield 4.1, _withdrawn(bank)
    yield 3.2, _forked(bank)
    yield 2.1, _one_case_for_three_agents(bank)
    yield 1.5, replay.story(bank)
    yield 19.1, _chat(bank, "chat-6820")
    yield 13.2, _edited_chat(bank)
    yield 8.1, _chat(bank, "chat-7105")
    yield 4.2, _chat(bank, "chat-7218")
    chance = Random(1)  # noqa: S311
    for number in range(_ROUTINE_CASES):
        case = _routine_case(number, chance)
        yield chance.randint(1, 28) + chance.uniform(0, 0.25), _routine(bank, case, number, chance)


def _first_policies(bank: Bank) -> Story:
    reason = "The first policy, as agreed with compliance."
    jobs = [
        bank.propose(bank.retail, policies.retail(free_refunds_up_to=250), reason),
        bank.propose(bank.lending, policies.lending(), reason),
    ]
    yield minutes(50)
    for job in jobs:
        bank.approve(job)


def _second_policy(bank: Bank) -> Story:
    rules = policies.retail(free_refunds_up_to=500)
    job = bank.propose(bank.retail, rules, "Small refunds should not wait for a reviewer.")
    yield minutes(95)
    bank.approve(job)


def _reference_story(bank: Bank) -> Story:
    """With a change of course before it, and a complaint a year later."""
    outdated = Mishap(before="card handled", version=card_fraud.OUTDATED_RULE_SET)
    run = bank.start(card_fraud.alert(61507, 11562, "3120.00", "7730"), outdated)
    yield minutes(4.3)
    bank.roll_back(run, bank.second, to=2, reason="Rule set 41 was out of date. Apply rule set 42.")
    yield minutes(1.4)
    bank.decide(run, bank.first, reason="Rule set 42 is live.")
    bank.carry_on(run, Mishap(before="card handled"))
    yield minutes(3.2)
    bank.carry_on(run)
    yield minutes(7.5)
    bank.decide(run, bank.first, reason="New device, gift cards, and no travel notice.")
    bank.carry_on(run)
    yield timedelta(days=364)
    note = "The customer has complained about this block. The approval came before it."
    add_note(run, actor=bank.second, text=note)


def _routine_case(number: int, chance: Random) -> Case:
    customer, ending = chance.randint(40000, 69999), str(chance.randint(1000, 9999))
    amount = f"{chance.uniform(300, 3400):.2f}"
    return [
        card_fraud.alert(87000 + number, customer, amount, ending),
        dispute.claim(39000 + number, customer, amount, ending),
        loan.hardship(7000 + number, customer, chance.randint(2, 6)),
        card_fraud.alert(87000 + number, customer, amount, ending),
        complaint.about_fees(5400 + number, customer, ending),
    ][number % 5]


def _routine(bank: Bank, case: Case, number: int, chance: Random) -> Story:
    run = bank.start(case)
    action = run.actions.filter(review__status="pending").first()
    if action is None:
        return
    # One reviewer sometimes approves within seconds, which Oversight is there to show.
    hasty = number % 8 == 3
    person = bank.second if hasty or chance.random() < 0.4 else bank.first
    yield minutes(0.07 if hasty else chance.triangular(1, 50, 6))
    if number % 7 == 5 and not hasty:
        bank.decide(run, person, "reject", _REJECTIONS[action.name])
    elif number % 3 == 0 and not hasty and action.name == "block_card":
        reason = "The card's details are in other hands. Replace it."
        _edit(bank, run, reason, block_type="permanent")
    else:
        bank.decide(run, person)
    bank.carry_on(run)


def _edit(bank: Bank, run: Run, reason: str, **changes: object) -> None:
    params = load(run.actions.latest("position").params)
    assert isinstance(params, dict)
    bank.decide(run, bank.first, "edit", reason, params=dump({**params, **changes}))


def _chat(bank: Bank, name: str) -> Story:
    run = bank.chat_worker().start(name)
    if run.reviews.pending().exists():
        yield minutes(3)
        bank.decide(run, bank.second)
        bank.chat_worker().carry_on(run)


def _edited_chat(bank: Bank) -> Story:
    run = bank.chat_worker().start("chat-6977")
    yield minutes(4)
    _edit(bank, run, "The first night is not refundable.", amount_eur=made_up.euros(255))
    bank.chat_worker().carry_on(run)


def _missed_deadline(bank: Bank) -> Story:
    run = bank.start(card_fraud.alert(87410, 27345, "1475.00", "2268"))
    yield minutes(60.1)
    escalate_overdue()
    yield minutes(22)
    bank.decide(run, bank.second)
    bank.carry_on(run)


def _faulty_release(bank: Bank) -> Story:
    faulty, runs = Mishap(version=dispute.FAULTY_VERSION), []
    for index, amount in enumerate(["310.00", "455.50", "289.00"]):
        case = dispute.claim(39810 + index, 25100 + 37 * index, amount, f"61{index}4")
        runs.append(bank.start(case, faulty))
        yield minutes(9)
    job = bank.ask_for_many(
        Filters(agent=dispute.SCRIPT.agent, version=dispute.FAULTY_VERSION),
        roll_back=True,
        reason="Version 2.4 refunds both charges. Assess these again with 2.5.",
    )
    yield minutes(14)
    bank.approve(job, resume=True)
    for run in runs:
        bank.carry_on(run)


def _edited_refund(bank: Bank) -> Story:
    run = bank.start(dispute.claim(39920, 14880, "920.00", "3391"))
    yield minutes(31)
    _edit(bank, run, "The merchant has returned 200.00 EUR.", amount_eur=made_up.euros(720))
    bank.carry_on(run)


def _answered_question(bank: Bank) -> Story:
    run = bank.start(loan.hardship(7188, 30952, 2, unclear_income=True))
    yield minutes(42)
    bank.decide(run, bank.second, "respond", answer="The form. The payslip is from before the cut.")
    bank.carry_on(run)


def _lost_result(bank: Bank) -> Story:
    run = bank.start(dispute.claim(40011, 16204, "74.50", "8126"), Mishap(during="issue_refund"))
    yield minutes(2)
    bank.carry_on(run)
    yield minutes(19)
    reason = "The refund is in today's payments ledger."
    paid = dump({"status": "paid"})
    report_result(run.actions.get(), actor=bank.first, ok=True, result=paid, reason=reason)
    bank.carry_on(run)


def _retried(bank: Bank) -> Story:
    outage = Mishap(before="rules applied", error="The rules engine did not answer within 30 s.")
    run = bank.start(card_fraud.alert(87902, 21779, "640.80", "5540"), outage)
    yield minutes(12)
    retry_run(run, actor=bank.second)
    bank.carry_on(run)


def _withdrawn(bank: Bank) -> Story:
    run = bank.start(dispute.claim(40066, 18433, "780.00", "1907"))
    yield minutes(26)
    bank.worker(run.agent.name).call_off(run, "The customer withdrew the dispute")


def _forked(bank: Bank) -> Story:
    outdated = Mishap(version=card_fraud.OUTDATED_RULE_SET)
    run = bank.start(card_fraud.alert(88040, 23916, "1210.40", "6083"), outdated)
    yield minutes(75)
    signals = run.checkpoints.get(seq=2)
    fork = fork_run(signals, actor=bank.first, run=f"{run.name}-rule-set-42")
    bank.carry_on(fork)
    yield minutes(6)
    note = "This ran on rule set 41. A fork from here shows that 42 would have blocked the card."
    add_note(run, actor=bank.first, text=note, checkpoint_id=signals.id)


def _one_case_for_three_agents(bank: Bank) -> Story:
    customer, ending, case = 22950, "9314", "FR-88102"
    alert = bank.start(card_fraud.alert(88102, customer, "1688.00", ending))
    yield minutes(6)
    bank.decide(alert, bank.second, reason="The customer does not know these payments.")
    bank.carry_on(alert)
    yield timedelta(hours=20)
    refund = bank.start(dispute.claim(40118, customer, "742.72", ending))
    yield minutes(18)
    add_references(refund, actor=bank.first, case=case)
    bank.decide(refund, bank.first, reason="The merchant confirms the second charge.")
    bank.carry_on(refund)
    yield timedelta(hours=26)
    letter = bank.start(complaint.about_fees(5531, customer, ending, case=case))
    yield minutes(35)
    add_note(letter, actor=bank.second, text="The customer rang, and wants the answer in writing.")
