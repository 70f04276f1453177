"""Numbers that pass their checks, so that Waypost masks them, and that belong to nobody."""

from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone
from stdnum import iban, luhn

from checkpoints.content.parsing.values import Number

NOTICE = "Made-up demo data"
USER_PREFIX = "demo-"


def user_id(customer: int) -> str:
    return f"{USER_PREFIX}{customer:05}"


def card(ending: str) -> str:
    """In the range that payment processors keep for tests."""
    candidates = (f"4000 0000 000{digit} {ending}" for digit in range(10))
    return next(number for number in candidates if luhn.is_valid(number.replace(" ", "")))


def account(customer: int) -> str:
    """An IBAN under a bank code that no bank has."""
    digits = f"00000000{customer:010}"
    return str(iban.format(f"DE{iban.calc_check_digits(f'DE00{digits}')}{digits}"))


def phone(customer: int) -> str:
    """In the range that is kept for fiction."""
    return f"+44 7700 900{customer % 1000:03}"


def euros(amount: object, times: str = "1") -> Number:
    return Number(f"{Decimal(str(amount)) * Decimal(times):.2f}")


def total(amounts: Iterable[Number]) -> Number:
    return euros(sum(amount.exact() for amount in amounts))


def day(days_ago: int) -> str:
    return f"{timezone.now() - timedelta(days=days_ago):%Y-%m-%d}"


def moment(minutes_ago: int) -> str:
    return f"{timezone.now() - timedelta(minutes=minutes_ago):%Y-%m-%d %H:%M} UTC"
