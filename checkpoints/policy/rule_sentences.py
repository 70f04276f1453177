"""Policy rules as sentences, and what changed between two versions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from checkpoints.content.display.phrases import count
from checkpoints.content.grounds.shown import LABELS
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number
from checkpoints.policy.conditions import (
    ANY,
    Comparison,
    Condition,
    Lookup,
    Operand,
    RecordCondition,
    TotalCondition,
    WarningCondition,
)
from checkpoints.policy.rules import Rule

COMPARISONS = {
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
    "==": "is",
    "!=": "is not",
}
LIST_COMPARISONS = {"in": "is one of", "not in": "is none of"}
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
    """All that the rule says, so that whoever approves a change misses no part of it."""
    checks = _listed([f"“{line}”" for line in rule.checklist], "and") if rule.checklist else ""
    return _outcome(rule) + f" Reviewers check: {checks}" * bool(checks)


def _outcome(rule: Rule) -> str:
    subject = _actions(rule.action)
    if rule.agents:
        subject += f" by {_listed([f'“{name}”' for name in rule.agents], 'or')}"
    if rule.when:
        subject += f", when {' and '.join(condition_words(each, rule) for each in rule.when)},"
    if not (rule.deny or rule.frees):
        return f"{subject} needs {_review(rule)}.{_escalation(rule)}"
    if rule.deny:
        sentence = f"{subject} is denied with the message “{rule.message}”"
        sentence += "" if rule.message.endswith((".", "!", "?")) else "."
    else:
        sentence = f"{subject} goes ahead without a person."
    if rule.sample_percent:
        sentence += f" Of these, {rule.sample_percent}% go to quality review afterwards."
    if (rule.deny and rule.when) or rule.team or rule.escalate_to:
        sentence += f" If that cannot be told, it needs {_review(rule)}.{_escalation(rule)}"
    return sentence


def condition_words(condition: Condition, rule: Rule) -> str:
    if isinstance(condition, WarningCondition):
        if condition.code == ANY:
            return "it has any warning"
        return f"it has the warning “{LABELS[condition.code]}”"
    if isinstance(condition, TotalCondition):
        subject = total_words(condition)
    else:
        subject = _field(condition, rule)
    comparison = (COMPARISONS | LIST_COMPARISONS)[condition.op]
    return f"{subject} {comparison} {_operand(condition.value)}"


def total_words(total: TotalCondition) -> str:
    """Such as "the total of amount for the same user in 24 hours"."""
    what = "the number of such actions"
    if total.field is not None:
        what = f"the total of {field_name(total.field) or 'the parameters'}"
    group = field_name(total.per) if total.per.startswith("/") else total.per
    in_days = total.hours > 24 and total.hours % 24 == 0
    window = count(total.hours // 24, "day") if in_days else count(total.hours, "hour")
    return f"{what} for the same {group} in {window}"


def lookup_words(lookup: Lookup) -> str:
    """Such as "the result of “get_order” for the same order_id"."""
    pairs = [
        f"the same {field_name(parameter) or 'parameters'}"
        if argument == parameter
        else f"the action's {field_name(parameter) or 'parameters'} as its "
        + (field_name(argument) or "arguments")
        for argument, parameter in lookup.match
    ]
    if not pairs:
        return f"the newest result of “{lookup.tool}”"
    return f"the result of “{lookup.tool}” for {_listed(pairs, 'and')}"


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


def _review(rule: Rule) -> str:
    words = APPROVALS[max(rule.approvals, 1)].lower()
    if rule.team:
        words += f" from the team “{rule.team}”"
    return f"{words}, due within {count(*in_largest_unit(rule.deadline_minutes))}"


def _escalation(rule: Rule) -> str:
    return f" Once overdue, it goes to the team “{rule.escalate_to}”." if rule.escalate_to else ""


def _field(condition: Comparison, rule: Rule) -> str:
    field = field_name(condition.field)
    if pointers.EACH in pointers.split(condition.field):
        field = f"{'every' if rule.frees else 'any'} {field}"
    if isinstance(condition, RecordCondition):
        return f"{field} in " * bool(field) + lookup_words(condition.lookup)
    return field or "the whole of its parameters"


def _operand(value: Operand) -> str:
    if isinstance(value, tuple):
        return _listed([_operand(each) for each in value], "or")
    if isinstance(value, Number):
        return value.text
    if isinstance(value, str):
        return f"“{value}”"
    return "null" if value is None else "yes" if value else "no"


def _listed(items: Sequence[str], last_link: str) -> str:
    return f"{', '.join(items[:-1])} {last_link} {items[-1]}" if items[1:] else items[0]
