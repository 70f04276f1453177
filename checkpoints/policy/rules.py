"""Policy rules, and how many approvals they ask of an action."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, cast

from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Number, Value, load, same_meaning

DEFAULT_DEADLINE_MINUTES = 24 * 60
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS = (*ORDERINGS, "==", "!=")


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Value

    def holds(self, params: Value, *, every_item: bool) -> bool | None:
        """None if it cannot be told: the field is missing, or of another type than `value`.

        Where the field has a `*`, it must hold for `every_item` of the list, or else for one.
        """
        values, is_complete = resolve_each(params, self.field)
        outcomes = {*map(self.fits, values), *([] if is_complete else [None])}
        if every_item:
            return None if None in outcomes or not outcomes else all(outcomes)
        return True in outcomes or (None if None in outcomes else False)

    def fits(self, found: Value) -> bool | None:
        if isinstance(found, Number) and isinstance(self.value, Number):
            try:
                mine, theirs = found.exact(), self.value.exact()
            except ArithmeticError:
                return None
            if self.op in ORDERINGS:
                return bool(ORDERINGS[self.op](mine, theirs))
        if type(found) is not type(self.value):
            return None
        return same_meaning(found, self.value) == (self.op == "==")


@dataclass(frozen=True)
class Rule:
    name: str
    action: str
    approvals: int
    deadline_minutes: int = DEFAULT_DEADLINE_MINUTES
    when: tuple[Condition, ...] = ()

    @property
    def frees(self) -> bool:
        return self.approvals == 0

    def overlooks_a_negative(self, params: Value) -> bool:
        """Whether a parameter is negative where the rule has an upper bound but no lower one."""
        capped = {each.field for each in self.when if each.op in ("<", "<=")}
        floored = {each.field for each in self.when if each.op in (">", ">=", "==")}
        return any(
            isinstance(found, Number) and found.exact() < 0
            for field in capped - floored
            for found in resolve_each(params, field)[0]
        )

    def covers(self, action_name: str) -> bool:
        only_stars_are_special = self.action.replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(action_name, only_stars_are_special)


@dataclass(frozen=True)
class Verdict:
    approvals: int
    rule: Rule | None = None
    unclear: bool = False
    # The rule would need no approval, but a number is negative and the rule has no lower bound.
    negative: bool = False

    @property
    def deadline_minutes(self) -> int:
        return self.rule.deadline_minutes if self.rule else DEFAULT_DEADLINE_MINUTES


def judge(rules: Sequence[Rule], action_name: str, params: Value) -> Verdict:
    """The strictest rule wins: the most approvals, then one that surely holds, then the soonest."""
    verdicts, otherwise = [], Verdict(1)
    for rule in rules:
        if not rule.covers(action_name):
            continue
        outcomes = [condition.holds(params, every_item=rule.frees) for condition in rule.when]
        if None in outcomes:
            verdicts.append(Verdict(max(rule.approvals, 1), rule, unclear=True))
        elif all(outcomes) and rule.frees and rule.overlooks_a_negative(params):
            otherwise = Verdict(1, rule, negative=True)
        elif all(outcomes):
            verdicts.append(Verdict(rule.approvals, rule))
    return min(
        verdicts,
        key=lambda verdict: (-verdict.approvals, verdict.unclear, verdict.deadline_minutes),
        default=otherwise,
    )


def load_rules(stored: str | bytes) -> list[Rule]:
    """Read rules that were checked when they were proposed."""
    return [
        Rule(
            name=rule["name"],
            action=rule["action"],
            approvals=int(str(rule["approvals"])),
            deadline_minutes=int(str(rule.get("deadline_minutes", DEFAULT_DEADLINE_MINUTES))),
            when=tuple(Condition(**condition) for condition in rule.get("when", ())),
        )
        for rule in cast(list[dict[str, Any]], load(stored))
    ]
