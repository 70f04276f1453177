"""Closed cases that a total or a denial decided, and one that the open proposal would free."""

from collections.abc import Iterator

from waypost.demo import chats
from waypost.demo.bank import Bank
from waypost.demo.cases import dispute
from waypost.demo.clock import Story, minutes


def stories(bank: Bank) -> Iterator[tuple[float, Story]]:
    """Each story, with how many days ago it starts."""
    yield 14.3, _rejected_refund(bank)
    yield 10.3, _small_refunds_that_add_up(bank)
    yield 5.3, _denied_refund(bank)


def _rejected_refund(bank: Bank) -> Story:
    run = bank.start(dispute.claim(39871, 21408, "690.00", "5873"))
    yield minutes(24)
    bank.decide(run, bank.second, "reject", "These were two bookings, for two different weeks.")
    bank.carry_on(run)


def _small_refunds_that_add_up(bank: Bank) -> Story:
    for number, amount in enumerate(["385.00", "410.00", "395.00"]):
        run = bank.start(dispute.claim(39884 + number, 26190, amount, "4058"))
        yield minutes(47)
    reason = "The third double charge today, at three merchants. Referred to the fraud desk."
    bank.decide(run, bank.first, "reject", reason)
    bank.carry_on(run)


def _denied_refund(bank: Bank) -> Story:
    bank.chat_worker().start(chats.DENIED_CHAT)
    yield from ()
