"""What a policy's rules ask of one action, and why. Nothing here reads or writes the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from checkpoints.content.parsing.values import Number
from checkpoints.policy.conditions import (
    ANY,
    Condition,
    Facts,
    FieldCondition,
    NoRecord,
    Record,
    RecordCondition,
    Total,
    TotalCondition,
    WarningCondition,
    fits,
)
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES, Rule


class Route(NamedTuple):
    """Teams by name. Either may be empty."""

    team: str
    escalate_to: str


class Reason(NamedTuple):
    """One condition of one rule, and what was found for it."""

    rule: Rule
    condition: Condition
    holds: bool | None
    # A set holds the codes of warnings. None is for parameters, and for unknown warnings.
    found: Record | NoRecord | Total | frozenset[str] | None = None


@dataclass(frozen=True)
class Verdict:
    # Not 0 for a denial, so that code which overlooks `denied` frees nothing.
    approvals: int
    rule: Rule | None = None
    denied: bool = False
    unclear: bool = False
    # The rule would need no approval, but a number is negative and the rule has no lower bound.
    negative: bool = False
    # Every rule that asks for people: those that match, and those that cannot be evaluated.
    asking: tuple[Rule, ...] = ()
    # Those among them that cannot be evaluated.
    unclear_rules: tuple[Rule, ...] = ()
    # The largest share that any of the rules which free the action asks for.
    sample_percent: Decimal = Decimal(0)
    reasons: tuple[Reason, ...] = ()

    @property
    def frees(self) -> bool:
        return self.approvals == 0

    @property
    def deadline_minutes(self) -> int:
        return self.rule.deadline_minutes if self.rule else DEFAULT_DEADLINE_MINUTES

    @property
    def routes(self) -> tuple[Route, ...]:
        routes = (Route(rule.team, rule.escalate_to) for rule in self.asking)
        return tuple(dict.fromkeys(filter(any, routes)))

    @property
    def checklist(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line for rule in self.asking for line in rule.checklist))


class _Trial:
    """One rule, tried on one action."""

    def __init__(self, rule: Rule, facts: Facts) -> None:
        self.rule = rule
        self.reasons = tuple(_reason(rule, condition, facts) for condition in rule.when)
        outcomes = [reason.holds for reason in self.reasons]
        # One condition that cannot be evaluated is enough, even if another does not hold.
        self.unclear, self.matches = None in outcomes, all(outcomes)
        self.approvals = max(rule.approvals, self.unclear)


def judge(rules: Sequence[Rule], facts: Facts) -> Verdict:
    """The strictest rule wins.

    That is a denial, then the most approvals, then one that surely holds, then the soonest.
    """
    covering = [rule for rule in rules if rule.covers(facts.name, facts.agent)]
    # Totals are asked for last, since other claims in their groups wait from then on.
    for condition in (each for rule in covering for each in rule.when):
        if isinstance(condition, RecordCondition):
            facts.record(condition.lookup)
        elif isinstance(condition, WarningCondition):
            facts.warnings()
    facts.totals([measure for rule in covering for measure in rule.measures])
    trials = [_Trial(rule, facts) for rule in covering]

    if denial := next((each for each in trials if each.matches and each.rule.deny), None):
        return Verdict(denial.approvals, denial.rule, denied=True, reasons=denial.reasons)
    if asking := [each for each in trials if each.unclear or (each.matches and each.approvals)]:
        asking.sort(key=lambda each: (-each.approvals, each.unclear, each.rule.deadline_minutes))
        return Verdict(
            asking[0].approvals,
            asking[0].rule,
            unclear=asking[0].unclear,
            asking=tuple(each.rule for each in asking),
            unclear_rules=tuple(each.rule for each in asking if each.unclear),
            reasons=tuple(reason for each in asking for reason in each.reasons),
        )
    matching = [each for each in trials if each.matches]
    if freeing := [each for each in matching if not each.rule.overlooks_a_negative(facts.params)]:
        first = min(freeing, key=lambda each: each.rule.deadline_minutes)
        share = max(each.rule.sample_percent for each in freeing)
        return Verdict(0, first.rule, sample_percent=share, reasons=first.reasons)
    if matching:
        last = matching[-1]
        return Verdict(1, last.rule, negative=True, asking=(last.rule,), reasons=last.reasons)
    # No rule matches, so what decided is why those that could have freed the action did not.
    missed = (reason for each in trials if each.rule.frees for reason in each.reasons)
    return Verdict(1, reasons=tuple(missed))


def _reason(rule: Rule, condition: Condition, facts: Facts) -> Reason:
    if isinstance(condition, FieldCondition):
        return Reason(rule, condition, condition.holds(facts.params, every_item=rule.frees))
    if isinstance(condition, RecordCondition):
        record = facts.record(condition.lookup)
        if isinstance(record, NoRecord):
            return Reason(rule, condition, None, record)
        return Reason(rule, condition, condition.holds(record.value, every_item=rule.frees), record)
    if isinstance(condition, TotalCondition):
        measure = rule.measure(condition)
        total = facts.totals([measure])[measure]
        amount = None if total.amount is None else Number(str(total.amount))
        return Reason(rule, condition, fits(amount, condition.op, condition.value), total)
    codes = facts.warnings()
    if codes is None:
        return Reason(rule, condition, None)
    found = codes if condition.code == ANY else codes & {condition.code}
    # An action that was too large to check may have any warning.
    is_unknown = not found and "not_checked" in codes
    return Reason(rule, condition, None if is_unknown else bool(found), found)
