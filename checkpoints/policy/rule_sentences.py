"""Policy rules as sentences, and what changed between two versions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from checkpoints.content.display.phrases import count
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number
from checkpoints.policy.rules import Condition, Rule

COMPARISONS = {
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
    "==": "is",
    "!=": "is not",
}
APPROVALS = {0: "No approval", 1: "One approval", 2: "Two approvals"}
MINUTES_IN = {"day": 24 * 60, "hour": 60, "minute": 1}

_SIMPLE_KEY = re.compile(r"[\w-]+|\*")


@dataclass(frozen=True)
class RuleChange:
    before: Rule | None
    after: Rule | None

    @property
    def name(self) -> str:
        rule = self.after or self.before
        assert rule is not None
        return rule.name


def field_name(pointer: str) -> str:
    """`/payee/country` reads `payee.country`, unless that could mean another place."""
    keys = pointers.split(pointer)
    return ".".join(keys) if all(map(_SIMPLE_KEY.fullmatch, keys)) else pointer


def in_largest_unit(minutes: int) -> tuple[int, str]:
    unit = next(unit for unit, size in MINUTES_IN.items() if minutes % size == 0)
    return minutes // MINUTES_IN[unit], unit


def rule_sentence(rule: Rule) -> str:
    subject = _actions(rule.action)
    if rule.when:
        subject += f", when {' and '.join(_condition(each, rule) for each in rule.when)},"
    deadline = count(*in_largest_unit(rule.deadline_minutes))
    if not rule.approvals:
        return f"{subject} goes ahead without a person."
    return f"{subject} needs {APPROVALS[rule.approvals].lower()}, due within {deadline}."


def rule_changes(before: Sequence[Rule], after: Sequence[Rule]) -> list[RuleChange]:
    """The rules that were added, changed or removed. Rules are matched by name."""
    old = {rule.name: rule for rule in before}
    changes = [RuleChange(old.pop(rule.name, None), rule) for rule in after]
    changes += [RuleChange(rule, None) for rule in old.values()]
    return [change for change in changes if change.before != change.after]


def _actions(pattern: str) -> str:
    stem = pattern.strip("*")
    if not stem:
        return "Any action"
    if stem == pattern and "*" not in stem:
        return f"The action “{pattern}”"
    if "*" in stem:
        return f"An action whose name fits “{pattern}”"
    if pattern.startswith("*"):
        return f"An action whose name {'holds' if pattern.endswith('*') else 'ends in'} “{stem}”"
    return f"An action whose name starts with “{stem}”"


def _condition(condition: Condition, rule: Rule) -> str:
    value = condition.value
    if isinstance(value, Number):
        words = value.text
    elif isinstance(value, str):
        words = f"“{value}”"
    else:
        words = "null" if value is None else "yes" if value else "no"
    field = field_name(condition.field) or "the whole of its parameters"
    if pointers.EACH in pointers.split(condition.field):
        field = f"{'every' if rule.frees else 'any'} {field}"
    return f"{field} {COMPARISONS[condition.op]} {words}"
