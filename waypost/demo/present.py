"""Cases that are open when the demo starts: one of each thing that can need a person."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from audit.refusals import Refusal
from checkpoints.control.queries.bulk import Filters
from checkpoints.gate.services.assignments import assign_review
from checkpoints.gate.services.deadlines import escalate_overdue
from checkpoints.gate.services.results import report_result
from checkpoints.gate.services.stops import stop_run
from checkpoints.runs.services.notes import add_note
from checkpoints.runs.services.restrictions import restrict_run
from records.services.erasure import request_run_erasure
from records.services.holds import hold_reference
from tenants.services.agents import set_suspended
from waypost.demo import chats, policies
from waypost.demo.bank import Bank
from waypost.demo.cases import aml, card_fraud, complaint, dispute, loan
from waypost.demo.clock import Story, minutes
from waypost.demo.scripts import Case
from waypost.demo.worker import NO_MISHAP, Mishap


def stories(bank: Bank) -> Iterator[tuple[float, Story]]:
    """Each story, with how many minutes ago it starts."""
    outage = Mishap(before="terms checked", error="The document store answered 503 three times.")
    yield 420, _restricted(bank)
    yield 380, _suspended(bank)
    yield 330, _stopped(bank)
    yield 320, _held(bank)
    yield 310, _erased(bank)
    yield 300, _left(bank, loan.hardship(7240, 33418, 2, unclear_income=True))
    yield 253, _overdue(bank)
    yield 210, _left(bank, loan.hardship(7243, 35077, 6))
    yield 190, _proposals(bank)
    yield 170, _two_results(bank)
    yield 140, _left(bank, complaint.about_fees(5538, 10836, "6215"), outage)
    yield 110, _rolled_back(bank)
    yield 95, _left(bank, dispute.claim(40158, 28311, "236.40", "5119", odd_reply=True))
    yield 79, _half_approved(bank)
    yield 55, _left(bank, card_fraud.alert(88197, 29064, "1932.10", "3058"), Mishap("drafted"))
    yield 48, _chat(bank, "chat-7329")
    yield 40, _chat(bank, "chat-7336")
    yield 34, _unknown_outcome(bank)
    yield 26, _assigned(bank)
    yield 22, _reference_story(bank)
    yield 17, _chat(bank, chats.WRONG_CHAT)
    yield 13, _chat(bank, "chat-7344")
    yield 9, _ready(bank)
    yield 2, _left(bank, dispute.claim(40171, 26653, "129.00", "7402"), Mishap("assessed"))


def _left(bank: Bank, case: Case, mishap: Mishap = NO_MISHAP) -> Story:
    """The run goes as far as it can, and nobody has looked at it yet."""
    bank.start(case, mishap)
    yield from ()


def _chat(bank: Bank, name: str) -> Story:
    bank.chat_worker().start(name)
    yield from ()


def _reference_story(bank: Bank) -> Story:
    run = bank.start(card_fraud.alert(88213, 20418, "2840.50", "4417"), Mishap("card handled"))
    yield minutes(3.3)
    bank.carry_on(run)


def _held(bank: Bank) -> Story:
    run = bank.start(card_fraud.alert(88151, 24650, "86.20", "9134"))
    yield minutes(25)
    reason = "The customer has gone to the ombudsman. Keep everything until the ruling."
    hold_reference(
        bank.retail, actor=bank.second, scope="customer", reference=run.customer, reason=reason
    )


def _erased(bank: Bank) -> Story:
    run = bank.start(card_fraud.alert(88160, 27719, "41.90", "2286"))
    yield minutes(12)
    job = request_run_erasure(run, actor=bank.second, reason="A test alert with real data in it.")
    yield minutes(6)
    bank.approve(job)


def _restricted(bank: Bank) -> Story:
    run = bank.start(aml.alert(12077, 31206))
    yield minutes(3)
    restrict_run(run, [bank.second.username], actor=bank.first)
    add_note(run, actor=bank.first, text="Do not contact the customer about these deposits.")


def _stopped(bank: Bank) -> Story:
    run = bank.start(dispute.claim(40139, 12745, "1350.00", "2871"))
    yield minutes(24)
    stop_run(run, actor=bank.second, reason="The customer's lawyer has written. Legal takes over.")


def _overdue(bank: Bank) -> Story:
    bank.start(dispute.claim(40152, 19077, "640.00", "9052"))
    yield minutes(240.1)
    escalate_overdue()


def _proposals(bank: Bank) -> Story:
    rules = policies.retail(free_refunds_up_to=750)
    bank.propose(bank.retail, rules, "Refunds of up to 750.00 EUR should not wait for a reviewer.")
    yield minutes(40)
    reason = "The hardship criteria are under review. Hold the open requests."
    bank.ask_for_many(Filters(agent=loan.SCRIPT.agent), roll_back=False, reason=reason)


def _rolled_back(bank: Bank) -> Story:
    outdated = Mishap(version=card_fraud.OUTDATED_RULE_SET)
    run = bank.start(card_fraud.alert(88176, 24590, "2215.75", "8845"), outdated)
    yield minutes(41)
    reason = "One node still ran rule set 41. Apply rule set 42."
    bank.roll_back(run, bank.second, to=2, reason=reason)


def _two_results(bank: Bank) -> Story:
    """A reviewer records the outcome, and then a stalled worker reports another."""
    run = bank.start(dispute.claim(40131, 13590, "58.20", "4706"), Mishap(during="issue_refund"))
    yield minutes(20)
    refund, reason = run.actions.get(), "The payments screen shows it as submitted."
    report_result(refund, actor=bank.second, ok=True, reason=reason)
    bank.carry_on(run)
    yield minutes(11)
    with suppress(Refusal):
        error = "The card network returned the refund: account closed."
        report_result(refund, actor=bank.keys[run.agent.name], ok=False, error=error)


def _suspended(bank: Bank) -> Story:
    """It stays ready, with its approval not picked up, until someone lifts the suspension."""
    run = bank.start(replace(loan.hardship(7231, 36820, 4), script=loan.PILOT))
    yield minutes(17)
    reason = "The pilot is paused until its first cases have been checked."
    set_suspended(bank.lending, loan.PILOT.agent, True, actor=bank.admin, reason=reason)
    yield minutes(8)
    bank.decide(run, bank.first, reason="Checked against the payslip.")


def _half_approved(bank: Bank) -> Story:
    run = bank.start(dispute.claim(40160, 8862, "6480.00", "1176"))
    yield minutes(52)
    bank.decide(run, bank.second, reason="Both charges settled, and there was one delivery.")


def _unknown_outcome(bank: Bank) -> Story:
    run = bank.start(dispute.claim(40147, 17731, "189.90", "6624"), Mishap(during="issue_refund"))
    yield minutes(2)
    bank.carry_on(run)


def _assigned(bank: Bank) -> Story:
    run = bank.start(card_fraud.alert(88209, 32187, "1104.25", "2093"))
    yield minutes(15)
    assign_review(run.reviews.get(), actor=bank.second, take=True)


def _ready(bank: Bank) -> Story:
    """This run was approved a moment ago, so it is the live agent's first work."""
    run = bank.start(card_fraud.alert(88220, 15029, "1560.00", "7951"))
    yield minutes(6)
    bank.decide(run, bank.first)
