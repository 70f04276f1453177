"""The kinds of condition that a rule can have, and the facts that they ask about."""

import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cache
from typing import TypeAlias

from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Number, Value, same_meaning

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LIST_OPERATORS = ("in", "not in")
TOTAL_OPERATORS = (*ORDERINGS, "==", "!=")
OPERATORS = (*TOTAL_OPERATORS, *LIST_OPERATORS)
# What a total's `per` can be, beside a JSON Pointer into the parameters.
GROUPS = ("user", "customer", "run", "agent")
ANY = "*"

# What a condition compares with. `in` and `not in` take a tuple.
Operand: TypeAlias = "Value | tuple[Value, ...]"


def name_fits(pattern: str, action_name: str) -> bool:
    only_stars_are_special = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(action_name, only_stars_are_special)


def covers(pattern: str, agents: Collection[str], action_name: str, agent_name: str) -> bool:
    return (not agents or agent_name in agents) and name_fits(pattern, action_name)


def fits(found: Value, op: str, value: Operand) -> bool | None:
    """None if it cannot be told, since `found` is of another type than what it is compared with."""
    if isinstance(value, tuple):
        outcomes = {fits(found, "==", each) for each in value} - {None}
        return (True in outcomes) == (op == "in") if outcomes else None
    if isinstance(found, Number) and isinstance(value, Number):
        try:
            mine, theirs = found.exact(), value.exact()
        except ArithmeticError:
            return None
        if op in ORDERINGS:
            return bool(ORDERINGS[op](mine, theirs))
    if type(found) is not type(value):
        return None
    return same_meaning(found, value) == (op == "==")


@dataclass(frozen=True)
class Comparison:
    """A field of a JSON document against a value."""

    field: str
    op: str
    value: Operand

    def holds(self, document: Value, *, every_item: bool) -> bool | None:
        """None if it cannot be told: the field is missing, or of another type than `value`.

        Where the field has a `*`, it must hold for `every_item` of the list, or else for one.
        """
        values, is_complete = resolve_each(document, self.field)
        outcomes = {fits(each, self.op, self.value) for each in values}
        if not is_complete:
            outcomes.add(None)
        if every_item:
            return None if None in outcomes or not outcomes else all(outcomes)
        return True in outcomes or (None if None in outcomes else False)


@dataclass(frozen=True)
class FieldCondition(Comparison):
    """About the action's parameters."""


@dataclass(frozen=True)
class Lookup:
    """Which result a record condition reads."""

    tool: str
    # Pairs of pointers: into the call's arguments, and into the action's parameters.
    match: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class RecordCondition(Comparison):
    """About what a tool returned when the agent looked the action's record up."""

    lookup: Lookup


@dataclass(frozen=True)
class TotalCondition:
    # None counts the actions.
    field: str | None
    per: str
    hours: int
    op: str
    value: Number


@dataclass(frozen=True)
class WarningCondition:
    # A warning's code, or `ANY`.
    code: str


Condition: TypeAlias = FieldCondition | RecordCondition | TotalCondition | WarningCondition


def parameters_read_by(condition: Condition) -> list[str]:
    """The pointers into an action's parameters on which the condition depends."""
    if isinstance(condition, RecordCondition):
        return [parameter for _, parameter in condition.lookup.match]
    if isinstance(condition, TotalCondition):
        pointers = (condition.field, condition.per)
        return [each for each in pointers if each is not None and each not in GROUPS]
    return [condition.field] if isinstance(condition, FieldCondition) else []


@dataclass(frozen=True)
class Measure:
    """What a total adds up. No `agents` means all of them, and no `field` a count."""

    action: str
    agents: tuple[str, ...]
    field: str | None
    per: str
    hours: int


@dataclass(frozen=True)
class Total:
    # With the claim itself. None if it cannot be told.
    amount: Decimal | None
    # What the action's record keeps of it. `amount` is not kept, since other runs went into it.
    kept: Value = None


@dataclass(frozen=True)
class Record:
    """A look-up's result, and the checkpoint that first held it."""

    value: Value
    seq: int = 0


class NoRecord(StrEnum):
    """Why a record condition has nothing to read. The values are stored."""

    NO_PARAMETER = "no_parameter"
    NOT_LOOKED_UP = "not_looked_up"
    FAILED = "failed"
    ACTED_ON_SINCE = "acted_on_since"
    UNREADABLE = "unreadable"


class Facts:
    """What is known of one action. Each source is asked only when needed, and never twice.

    A condition whose source is left out cannot be evaluated.
    """

    def __init__(
        self,
        name: str,
        agent: str,
        params: Value,
        *,
        record: Callable[[Lookup], Record | NoRecord] = lambda _: NoRecord.NOT_LOOKED_UP,
        totals: Callable[[Collection[Measure]], Mapping[Measure, Total]] = lambda _: {},
        warnings: Callable[[], frozenset[str] | None] = lambda: None,
    ) -> None:
        self.name, self.agent, self.params = name, agent, params
        self.record, self.warnings = cache(record), cache(warnings)
        self._find_totals = totals
        self._totals: dict[Measure, Total] = {}

    def totals(self, measures: Collection[Measure]) -> Mapping[Measure, Total]:
        if new := [each for each in dict.fromkeys(measures) if each not in self._totals]:
            found = self._find_totals(new)
            self._totals |= {each: found.get(each, Total(None)) for each in new}
        return self._totals
