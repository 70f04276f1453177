"""A policy's rules, and how they are read from what is stored."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, cast

from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Number, Value, load
from checkpoints.policy.conditions import (
    Condition,
    FieldCondition,
    Lookup,
    Measure,
    RecordCondition,
    TotalCondition,
    WarningCondition,
    covers,
)

DEFAULT_DEADLINE_MINUTES = 24 * 60
# How many people decide when a rule that denies cannot be evaluated.
APPROVALS_FOR_UNCLEAR_DENIAL = 2


@dataclass(frozen=True)
class Rule:
    name: str
    action: str
    approvals: int
    deadline_minutes: int = DEFAULT_DEADLINE_MINUTES
    when: tuple[Condition, ...] = ()
    # Agents and teams are named by their names. With no agents, the rule applies to all.
    agents: tuple[str, ...] = ()
    deny: bool = False
    message: str = ""
    sample_percent: Decimal = Decimal(0)
    team: str = ""
    escalate_to: str = ""
    checklist: tuple[str, ...] = ()

    @property
    def frees(self) -> bool:
        return self.approvals == 0 and not self.deny

    def covers(self, action_name: str, agent_name: str) -> bool:
        return covers(self.action, self.agents, action_name, agent_name)

    def measure(self, total: TotalCondition) -> Measure:
        agents = tuple(sorted(self.agents))
        return Measure(self.action, agents, total.field, total.per, total.hours)

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        return tuple(self.measure(each) for each in self.when if isinstance(each, TotalCondition))

    def overlooks_a_negative(self, params: Value) -> bool:
        """Whether a parameter is negative where the rule has an upper bound but no lower one."""
        on_fields = [each for each in self.when if isinstance(each, FieldCondition)]
        capped = {each.field for each in on_fields if each.op in ("<", "<=")}
        floored = {each.field for each in on_fields if each.op in (">", ">=", "==", "in")}
        return any(
            isinstance(found, Number) and found.exact() < 0
            for field in capped - floored
            for found in resolve_each(params, field)[0]
        )


def load_rules(stored: str | bytes) -> list[Rule]:
    """Read rules that were checked when they were proposed."""
    return list(_parsed(stored))


@lru_cache(maxsize=64)
def _parsed(stored: str | bytes) -> tuple[Rule, ...]:
    """Cached, since every claim reads the policy in force."""
    return tuple(map(read_rule, cast(list[dict[str, Any]], load(stored))))


def read_rule(rule: dict[str, Any]) -> Rule:
    return Rule(
        name=rule["name"],
        action=rule["action"],
        approvals=int(str(rule.get("approvals", APPROVALS_FOR_UNCLEAR_DENIAL))),
        deadline_minutes=int(str(rule.get("deadline_minutes", DEFAULT_DEADLINE_MINUTES))),
        when=tuple(map(read_condition, rule.get("when", ()))),
        agents=tuple(rule.get("agents", ())),
        deny=rule.get("deny", False),
        message=rule.get("message", ""),
        sample_percent=Decimal(str(rule.get("sample_percent", 0))),
        team=rule.get("team", ""),
        escalate_to=rule.get("escalate_to", ""),
        checklist=tuple(rule.get("checklist", ())),
    )


def read_condition(stored: dict[str, Any]) -> Condition:
    if "warning" in stored:
        return WarningCondition(stored["warning"])
    op, value = stored["op"], stored["value"]
    if "per" in stored:
        hours = int(str(stored["hours"]))
        return TotalCondition(stored.get("total"), stored["per"], hours, op, value)
    operand = tuple(value) if isinstance(value, list) else value
    if "record" in stored:
        lookup = Lookup(stored["record"], tuple(sorted(stored.get("match", {}).items())))
        return RecordCondition(stored["field"], op, operand, lookup)
    return FieldCondition(stored["field"], op, operand)


def stored_condition(condition: Condition) -> dict[str, Any]:
    """The reverse of `read_condition`."""
    if isinstance(condition, WarningCondition):
        return {"warning": condition.code}
    value = condition.value
    test = {"op": condition.op, "value": list(value) if isinstance(value, tuple) else value}
    if isinstance(condition, TotalCondition):
        what = {"count": True} if condition.field is None else {"total": condition.field}
        return {**what, "per": condition.per, "hours": Number(str(condition.hours)), **test}
    if isinstance(condition, RecordCondition):
        tool, match = condition.lookup.tool, dict(condition.lookup.match)
        return {"record": tool, "match": match, "field": condition.field, **test}
    return {"field": condition.field, **test}
