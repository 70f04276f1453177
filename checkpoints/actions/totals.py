"""Count actions by name and status, and add up their amounts exactly."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Context, Decimal, Inexact
from typing import NamedTuple

from checkpoints.actions.amounts import MOST_DIGITS, amounts_in
from checkpoints.content.parsing.values import Value

_EXACT = Context(prec=4 * MOST_DIGITS, traps=[Inexact])


def add_exactly(first: Decimal, second: Decimal) -> Decimal:
    return _EXACT.add(first, second)


class Sum(NamedTuple):
    field: tuple[str, ...]
    currency: str
    number: Decimal


@dataclass
class Total:
    """Of the actions with one name and one status. No sum spans two fields or two currencies."""

    count: int = 0
    left_out: int = 0
    """How many amounts are in no sum, being masked or unreadable."""
    numbers: dict[tuple[tuple[str, ...], str], Decimal] = field(default_factory=dict)

    @property
    def sums(self) -> list[Sum]:
        return [Sum(*key, number) for key, number in sorted(self.numbers.items())]


class Totals:
    def __init__(self) -> None:
        self.by_name: dict[str, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
        self.statuses: Counter[str] = Counter()
        self.names: Counter[str] = Counter()

    def add(self, name: str, status: str, params: Value) -> None:
        """The name and the parameters are masked already."""
        self.statuses[status] += 1
        self.names[name] += 1
        total = self.by_name[name][status]
        total.count += 1
        for amount in amounts_in(params):
            key = amount.field, amount.currency
            if amount.number is None:
                total.left_out += 1
            else:
                total.numbers[key] = add_exactly(total.numbers.get(key, Decimal()), amount.number)
