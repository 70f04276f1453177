"""Conditions of one rule that nothing could meet together."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from checkpoints.content.parsing.pointers import EACH, split
from checkpoints.content.parsing.values import Number, Value
from checkpoints.policy.conditions import (
    Comparison,
    Condition,
    FieldCondition,
    RecordCondition,
    TotalCondition,
    fits,
)


def first_impossible(conditions: Sequence[Condition], *, every_item: bool) -> int | None:
    """The index of the first condition that, with those before it, can never hold."""
    # The parameters, each look-up and each total are separate things to compare.
    subjects: dict[Hashable, dict[str, list[Comparison]]] = defaultdict(dict)
    for index, condition in enumerate(conditions):
        if isinstance(condition, TotalCondition):
            least = Comparison("", ">=", Number("1" if condition.field is None else "0"))
            total = subjects[replace(condition, op="", value=Number("0"))].setdefault("", [least])
            total.append(Comparison("", condition.op, condition.value))
            if not _can_hold(total):
                return index
        elif isinstance(condition, FieldCondition | RecordCondition):
            # Where one item of a list is enough, different items may meet different conditions.
            if not every_item and EACH in split(condition.field):
                continue
            by_field = subjects[
                condition.lookup if isinstance(condition, RecordCondition) else None
            ]
            together = by_field.setdefault(condition.field, [])
            together.append(condition)
            # A rule that needs approval also matches a value it cannot compare, so one condition
            # is fine.
            if (every_item or len(together) > 1) and not _can_hold(together):
                return index
            if any(_is_inside(condition.field, field) for field in by_field):
                return index
    return None


def _is_inside(one: str, other: str) -> bool:
    """Whether one pointer is inside the other. A compared value has no fields of its own."""
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")


def _values(condition: Comparison) -> Sequence[Value]:
    return condition.value if isinstance(condition.value, tuple) else [condition.value]


def _can_hold(conditions: list[Comparison]) -> bool:
    """Whether any value could meet all these conditions, which are on the same field."""
    if listed := [_values(each) for each in conditions if each.op in ("==", "in")]:
        candidates = min(listed, key=len)
    else:
        kinds = set.intersection(*({type(value) for value in _values(each)} for each in conditions))
        if str in kinds or (Number in kinds and _leave_a_range(conditions)):
            return True
        candidates = [
            True,
            False,
            None,
            *(cast(Number, each.value) for each in _floors(conditions)),
        ]
    return any(all(fits(value, each.op, each.value) for each in conditions) for value in candidates)


def _floors(conditions: list[Comparison]) -> list[Comparison]:
    return [each for each in conditions if each.op in (">", ">=")]


def _leave_a_range(conditions: list[Comparison]) -> bool:
    lower = [cast(Number, each.value) for each in _floors(conditions)]
    upper = [cast(Number, each.value) for each in conditions if each.op in ("<", "<=")]
    if not (lower and upper):
        return True
    with suppress(ArithmeticError):
        return max(each.exact() for each in lower) < min(each.exact() for each in upper)
    return False
