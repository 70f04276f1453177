"""Check the rules that an admin proposes. Errors are named by place: `rules[0].when[1].op`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, TypeAlias, cast

from audit.refusals import Invalid
from checkpoints.content.grounds.shown import LABELS
from checkpoints.content.parsing.pointers import EACH, is_pointer, split
from checkpoints.content.parsing.values import Number, Value, dump, load
from checkpoints.policy.conditions import (
    ANY,
    GROUPS,
    LIST_OPERATORS,
    OPERATORS,
    ORDERINGS,
    TOTAL_OPERATORS,
    Comparison,
)
from checkpoints.policy.contradictions import first_impossible
from checkpoints.policy.rules import load_rules, read_condition
from checkpoints.runs.services import json_limits
from tenants import text
from tenants.models import Tenant

MAX_RULES = 500
MAX_CONDITIONS = 100
MAX_LISTED_VALUES = 1000
MAX_MATCHES = 10
MAX_AGENTS = 100
MAX_CHECKLIST_LINES = 20
LONGEST_DEADLINE_MINUTES = 365 * 24 * 60
LONGEST_WINDOW_HOURS = 366 * 24
# The user can only write after the claim, by when the policy has spoken.
WARNING_CODES = tuple(code for code in LABELS if code != "user_wrote_since")

_RULE_FIELDS = (
    *("name", "action", "agents", "when", "approvals", "deadline_minutes", "deny", "message"),
    *("sample_percent", "team", "escalate_to", "checklist"),
)

Faults: TypeAlias = Iterator[tuple[str, str]]


def checked_rules(raw: bytes) -> bytes:
    rules = load(json_limits.document("rules", raw))
    if not isinstance(rules, list):
        raise Invalid.field("rules", "Send a list of rules.")
    if len(rules) > MAX_RULES:
        raise Invalid.field("rules", f"A policy takes up to {MAX_RULES} rules.")
    names: set[str] = set()
    faults = dict(_each("rules", rules, lambda place, rule: _rule_faults(place, rule, names)))
    if faults:
        raise Invalid({place: [message] for place, message in faults.items()})
    return dump(rules)


def require_known_agents(tenant: Tenant, rules: bytes) -> None:
    """A misspelt name would leave a rule that denies without effect, and nobody would notice."""
    names = set(tenant.agents.values_list("name", flat=True))
    faults = {
        f"rules[{index}].agents": [f"There is no agent {name}." for name in unknown]
        for index, rule in enumerate(load_rules(rules))
        if (unknown := [name for name in rule.agents if name not in names])
    }
    if faults:
        raise Invalid(faults)


def _each(
    place: str, items: list[Value], check: Callable[[str, dict[str, Value]], Faults]
) -> Faults:
    for index, item in enumerate(items):
        if isinstance(item, dict):
            yield from check(f"{place}[{index}]", item)
        else:
            yield f"{place}[{index}]", "This must be an object."


def _rule_faults(place: str, rule: dict[str, Value], names: set[str]) -> Faults:
    yield from _unknown(place, rule, _RULE_FIELDS)
    yield from _name_faults(f"{place}.action", rule.get("action"))
    yield from _name_faults(f"{place}.name", name := rule.get("name"))
    if isinstance(name, str) and name.strip():
        if name.casefold() in names:
            yield f"{place}.name", "Another rule has this name, and reviews name their rule."
        names.add(name.casefold())
    if "agents" in rule:
        yield from _agents_faults(f"{place}.agents", rule["agents"])
    yield from _outcome_faults(place, rule)
    yield from _review_faults(place, rule)
    conditions = rule.get("when", [])
    if isinstance(conditions, list) and len(conditions) > MAX_CONDITIONS:
        yield f"{place}.when", f"A rule takes up to {MAX_CONDITIONS} conditions."
    elif isinstance(conditions, list):
        check = partial(_condition_faults, frees=_frees(rule))
        faults = list(_each(f"{place}.when", conditions, check))
        yield from faults or _contradictions(f"{place}.when", rule)
    else:
        yield f"{place}.when", "This must be a list of conditions."


def _frees(rule: dict[str, Value]) -> bool:
    return _is_whole(rule.get("approvals"), 0, 0)


def _name_faults(place: str, name: Value) -> Faults:
    if not isinstance(name, str) or not name.strip():
        yield place, "This is required, as text."
    elif text.reference(place, name) != name.strip():
        yield place, "Remove the spaces around it."


def _agents_faults(place: str, agents: Value) -> Faults:
    if not isinstance(agents, list) or not 1 <= len(agents) <= MAX_AGENTS:
        yield place, f"List 1 to {MAX_AGENTS} agents by name, or leave this out for all agents."
        return
    for name in agents:
        yield from _name_faults(place, name)


def _outcome_faults(place: str, rule: dict[str, Value]) -> Faults:
    deny, message = rule.get("deny", False), rule.get("message")
    if not isinstance(deny, bool):
        yield f"{place}.deny", "This must be true or false."
    elif deny:
        if not _is_whole(rule.get("approvals", Number("2")), 2, 2):
            advice = "Leave this out: two people decide if a rule that denies cannot be evaluated."
            yield f"{place}.approvals", advice
        if not isinstance(message, str) or not text.label(f"{place}.message", message):
            yield f"{place}.message", "A rule that denies needs a message, which the agent is told."
    else:
        if not _is_whole(rule.get("approvals"), 0, 2):
            yield f"{place}.approvals", "This must be 0, 1 or 2."
        if "message" in rule:
            yield f"{place}.message", "Only a rule that denies takes a message."
    if "sample_percent" not in rule:
        return
    if not _frees(rule):
        yield f"{place}.sample_percent", "Only a rule that frees takes a sample."
    elif (share := _exact(rule["sample_percent"])) is None or not 0 <= share <= 100:
        yield f"{place}.sample_percent", "This must be a number from 0 to 100."


def _review_faults(place: str, rule: dict[str, Value]) -> Faults:
    """Any rule can open a review, since any rule may fail to be evaluated."""
    if not _is_whole(rule.get("deadline_minutes", Number("1")), 1, LONGEST_DEADLINE_MINUTES):
        yield f"{place}.deadline_minutes", "This must be whole minutes, from 1 minute to a year."
    for field in rule.keys() & {"team", "escalate_to"}:
        yield from _name_faults(f"{place}.{field}", rule[field])
    place, lines = f"{place}.checklist", rule.get("checklist", [])
    if not isinstance(lines, list) or len(lines) > MAX_CHECKLIST_LINES:
        yield place, f"This must be a list of up to {MAX_CHECKLIST_LINES} lines."
    elif not all(isinstance(line, str) and text.label(place, line) for line in lines):
        yield place, "Each line must be text, and not empty."


def _condition_faults(place: str, condition: dict[str, Value], *, frees: bool) -> Faults:
    if "warning" in condition:
        yield from _unknown(place, condition, ("warning",))
        yield from _warning_faults(f"{place}.warning", condition["warning"], frees=frees)
    elif condition.keys() & {"record", "match"}:
        yield from _unknown(place, condition, ("record", "match", "field", "op", "value"))
        yield from _name_faults(f"{place}.record", condition.get("record"))
        yield from _match_faults(f"{place}.match", condition.get("match"))
        yield from _comparison_faults(place, condition, "the result, such as /status")
    elif condition.keys() & {"total", "count", "per", "hours"}:
        yield from _unknown(place, condition, ("total", "count", "per", "hours", "op", "value"))
        yield from _total_faults(place, condition)
    else:
        yield from _unknown(place, condition, ("field", "op", "value"))
        yield from _comparison_faults(place, condition, "the parameters, such as /amount")


def _warning_faults(place: str, code: Value, *, frees: bool) -> Faults:
    if frees:
        yield place, "A rule that frees cannot ask for a warning. Ask for a person, or deny."
    elif code == "user_wrote_since":
        yield place, "This warning arises only after the claim, so the rule would never match."
    elif code not in (ANY, *WARNING_CODES):
        yield place, f"This must be * for any warning, or one of {', '.join(WARNING_CODES)}."


def _match_faults(place: str, match: Value) -> Faults:
    """It is required, since a rule that forgot it would read any record that was looked up."""
    if not isinstance(match, dict) or len(match) > MAX_MATCHES:
        example = '{"/order_id": "/order_id"}, or {} for any call'
        yield place, f"Pair up to {MAX_MATCHES} arguments with parameters, as in {example}."
    elif not all(map(_is_one_place, [*match, *match.values()])):
        yield place, "Both sides must be JSON Pointers without *, such as /order_id."


def _comparison_faults(place: str, condition: dict[str, Value], into: str) -> Faults:
    field, op, value = condition.get("field"), condition.get("op"), condition.get("value")
    if not isinstance(field, str) or not is_pointer(field):
        yield f"{place}.field", f"This must be a JSON Pointer into {into}."
    if op not in OPERATORS:
        yield f"{place}.op", f"This must be one of {', '.join(OPERATORS)}."
    elif op in LIST_OPERATORS:
        if not isinstance(value, list) or not 1 <= len(value) <= MAX_LISTED_VALUES:
            yield f"{place}.value", f"{op} takes a list of 1 to {MAX_LISTED_VALUES:,} values."
        elif any(isinstance(each, dict | list) for each in value):
            yield f"{place}.value", "Each value must be a number, text, true, false or null."
    elif "value" not in condition or isinstance(value, dict | list):
        yield f"{place}.value", "This must be a number, text, true, false or null."
    elif op in ORDERINGS and not isinstance(value, Number):
        yield f"{place}.value", f"{op} compares numbers, so this must be a number."


def _total_faults(place: str, condition: dict[str, Value]) -> Faults:
    field, per = condition.get("total"), condition.get("per")
    if "count" in condition:
        if condition["count"] is not True or "total" in condition:
            yield f"{place}.count", 'Give either "count": true or a field in "total".'
    elif not isinstance(field, str) or not is_pointer(field):
        yield f"{place}.total", "This must be a JSON Pointer into the parameters, such as /amount."
    if per not in GROUPS and not (per and _is_one_place(per)):
        yield f"{place}.per", f"This must be {', '.join(GROUPS)}, or a field such as /payee."
    if not _is_whole(condition.get("hours"), 1, LONGEST_WINDOW_HOURS):
        yield f"{place}.hours", "This must be whole hours, from 1 hour to a year."
    if condition.get("op") not in TOTAL_OPERATORS:
        yield f"{place}.op", f"This must be one of {', '.join(TOTAL_OPERATORS)}."
    if (limit := _exact(condition.get("value"))) is None or limit < 0:
        yield f"{place}.value", "This must be a number, and not negative: a total adds magnitudes."


def _contradictions(place: str, rule: dict[str, Value]) -> Faults:
    """The errors for conditions that can never hold. Each must already be well formed."""
    conditions = [read_condition(each) for each in cast(list[dict[str, Any]], rule.get("when", []))]
    if (index := first_impossible(conditions, every_item=_frees(rule))) is not None:
        message = "No value can meet this together with the rule's other conditions"
        faulty = conditions[index]
        if not isinstance(faulty, Comparison):
            message = "No total, which includes the claim itself, can meet the rule's conditions"
        elif faulty.op == "!=" and faulty.value is None:
            message = "Only null can be compared with null, and null fails this"
        yield f"{place}[{index}].value", f"{message}, so the rule would never match."


def _is_one_place(pointer: Value) -> bool:
    return isinstance(pointer, str) and is_pointer(pointer) and EACH not in split(pointer)


def _exact(value: Value) -> Decimal | None:
    with suppress(ArithmeticError):
        return value.exact() if isinstance(value, Number) else None
    return None


def _unknown(place: str, found: dict[str, Value], known: tuple[str, ...]) -> Faults:
    for name in found.keys() - known:
        yield f"{place}.{name[:100]}", f"There is no such field. Use {', '.join(known)}."


def _is_whole(value: Value, least: int, most: int) -> bool:
    digits = value.text if isinstance(value, Number) else ""
    return digits.isdigit() and len(digits) < 10 and least <= int(digits) <= most
