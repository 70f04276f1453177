"""What an action adds to a total, and to whose. Nothing here reads or writes the database.

An action counts with its newest parameters and for the customers that its run has now, from its
claim until exactly `hours` later: while `claimed_at > now - hours`. One without a group counts for
nobody, and its own total cannot be told. One whose amount is unreadable keeps its groups' totals
from being told for as long as it counts. With several groups, the largest total decides.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from typing import NamedTuple

from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.search_terms import fold
from checkpoints.content.parsing.values import Number, Value
from checkpoints.policy import conditions
from checkpoints.policy.conditions import Measure

# On either side of the point. Adding 1e999999999 to 1 exactly would take a gigabyte.
MOST_DIGITS = 60
# A claim locks each of its groups, so a run with more customers has no total.
MOST_GROUPS = 50

_EXACT = Context(prec=4 * MOST_DIGITS, traps=[Inexact])


@dataclass(frozen=True, slots=True)
class Amount:
    """An exact sum, and how many amounts could not be added to it."""

    number: Decimal = Decimal(0)
    unreadable: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(_EXACT.add(self.number, other.number), self.unreadable + other.unreadable)

    def __sub__(self, other: "Amount") -> "Amount":
        return self + Amount(other.number.copy_negate(), -other.unreadable)

    def __bool__(self) -> bool:
        return bool(self.number or self.unreadable)

    def normalized(self) -> "Amount":
        """Without trailing zeros, which would tell of an amount that was taken out again."""
        return Amount(_EXACT.normalize(self.number), self.unreadable)


NOTHING = Amount()
UNREADABLE = Amount(unreadable=1)


class Owners(NamedTuple):
    """Whose an action is: its run's `user_id`, customers and id, and its agent's name."""

    user: str
    customers: Sequence[str]
    run: str
    agent: str


def covers(measure: Measure, action_name: str, agent_name: str) -> bool:
    return conditions.covers(measure.action, measure.agents, action_name, agent_name)


def amount_of(measure: Measure, params: Value) -> Amount:
    """By magnitude, so that a negative amount makes no room. A `*` adds up a list's items."""
    if measure.field is None:
        return Amount(Decimal(1))
    values, is_complete = resolve_each(params, measure.field)
    amount = NOTHING
    for number in map(_bounded, values):
        if number is None:
            return UNREADABLE
        amount += Amount(number.copy_abs())
    return amount if is_complete else UNREADABLE


def groups_of(measure: Measure, params: Value, owners: Owners) -> tuple[str, ...]:
    """The same for any case and spacing, and for a number as for its digits in quotes."""
    if measure.per == "agent":
        return (owners.agent,)
    if measure.per == "run":
        return (owners.run,)
    spellings = spellings_of_groups(measure, params, owners)
    return tuple(dict.fromkeys(filter(None, map(group_name, spellings))))


def group_name(spelling: str) -> str:
    return fold(spelling).replace(" ", "")


def spellings_of_groups(measure: Measure, params: Value, owners: Owners) -> Sequence[str]:
    """The user, the customers or the field's value, as they were written."""
    if measure.per == "user":
        return [owners.user]
    if measure.per == "customer":
        return owners.customers
    found = resolve_each(params, measure.per)[0] if measure.per.startswith("/") else []
    # An object or a list names no group, since one more key or item would make it a new one.
    texts = [each for each in found if isinstance(each, str)]
    numbers = [number for number in map(_bounded, found) if number is not None]
    return texts + [format(_EXACT.normalize(number), "f") for number in numbers]


def total_of(own: Amount, others_by_group: Iterable[Amount]) -> Decimal | None:
    """The total that a condition compares. None if it cannot be told."""
    totals = [own + others for others in others_by_group]
    if not 0 < len(totals) <= MOST_GROUPS or own.unreadable:
        return None
    if any(each.unreadable or each.number < own.number for each in totals):
        return None
    return max(each.number for each in totals)


def _bounded(value: Value) -> Decimal | None:
    if not isinstance(value, Number):
        return None
    try:
        number = value.exact()
    except ArithmeticError:
        return None
    if not number:
        return Decimal(0)
    is_bounded = number.adjusted() < MOST_DIGITS and int(number.as_tuple().exponent) >= -MOST_DIGITS
    return number if is_bounded else None
