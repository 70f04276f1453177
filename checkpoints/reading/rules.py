"""Policy rules, and how many approvals they ask of an action."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, cast

from checkpoints.reading.pointers import resolve
from checkpoints.reading.values import Number, Value, load, same_meaning

DEFAULT_DEADLINE_MINUTES = 24 * 60
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS = (*ORDERINGS, "==", "!=")


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Value

    def holds(self, params: Value) -> bool | None:
        """None if it cannot be told: the field is missing, or of another type than `value`."""
        try:
            found = resolve(params, self.field)
            if isinstance(found, Number) and isinstance(self.value, Number):
                mine, theirs = found.exact(), self.value.exact()
                if self.op in ORDERINGS:
                    return bool(ORDERINGS[self.op](mine, theirs))
        except (LookupError, ArithmeticError):
            return None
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

    def covers(self, action_name: str) -> bool:
        only_stars_are_special = self.action.replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(action_name, only_stars_are_special)


@dataclass(frozen=True)
class Verdict:
    approvals: int
    rule: Rule | None = None
    unclear: bool = False

    @property
    def deadline_minutes(self) -> int:
        return self.rule.deadline_minutes if self.rule else DEFAULT_DEADLINE_MINUTES


def judge(rules: Sequence[Rule], action_name: str, params: Value) -> Verdict:
    """The strictest rule wins: the most approvals, then one that surely holds, then the soonest."""
    verdicts = []
    for rule in rules:
        if rule.covers(action_name):
            outcomes = [condition.holds(params) for condition in rule.when]
            if None in outcomes:
                verdicts.append(Verdict(max(rule.approvals, 1), rule, unclear=True))
            elif all(outcomes):
                verdicts.append(Verdict(rule.approvals, rule))
    return min(
        verdicts,
        key=lambda verdict: (-verdict.approvals, verdict.unclear, verdict.deadline_minutes),
        default=Verdict(1),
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
