"""Conditions of one rule that no parameters could meet together."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from checkpoints.content.parsing.pointers import EACH, split
from checkpoints.content.parsing.values import Number
from checkpoints.policy.rules import Condition


def first_impossible(conditions: Sequence[Condition], *, every_item: bool) -> int | None:
    """The index of the first condition that, with those before it, can never hold."""
    by_field: dict[str, list[Condition]] = defaultdict(list)
    for index, condition in enumerate(conditions):
        # Where one item of a list is enough, different items may meet different conditions.
        if not every_item and EACH in split(condition.field):
            continue
        together = by_field[condition.field]
        together.append(condition)
        # A rule that needs approval also matches a value it cannot compare, so one condition is
        # fine.
        if (every_item or len(together) > 1) and not _can_hold(together):
            return index
        if any(_is_inside(condition.field, field) for field in by_field):
            return index
    return None


def _is_inside(one: str, other: str) -> bool:
    """Whether one pointer is inside the other. A compared value has no fields of its own."""
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")


def _can_hold(conditions: list[Condition]) -> bool:
    """Whether any value could meet all these conditions, which are on the same field."""
    kinds = {type(each.value) for each in conditions}
    if len(kinds) > 1:
        return False
    has_room = kinds == {str} or (kinds == {Number} and _leave_a_range(conditions))
    if has_room and not any(each.op == "==" for each in conditions):
        return True
    candidates = [True, False] if kinds == {bool} else [each.value for each in conditions]
    return any(all(each.fits(value) for each in conditions) for value in candidates)


def _leave_a_range(conditions: list[Condition]) -> bool:
    lower = [cast(Number, each.value) for each in conditions if each.op in (">", ">=")]
    upper = [cast(Number, each.value) for each in conditions if each.op in ("<", "<=")]
    if not (lower and upper):
        return True
    with suppress(ArithmeticError):
        return max(each.exact() for each in lower) < min(each.exact() for each in upper)
    return False
