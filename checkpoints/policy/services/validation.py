"""Check the rules that an admin proposes. Errors are named by place: `rules[0].when[1].op`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, cast

from audit.refusals import Invalid
from checkpoints.content.parsing.pointers import is_pointer
from checkpoints.content.parsing.values import Number, Value, dump, load
from checkpoints.policy.contradictions import first_impossible
from checkpoints.policy.rules import OPERATORS, ORDERINGS, Condition
from checkpoints.runs.services import json_limits
from tenants import text

MAX_RULES = 500
MAX_CONDITIONS = 100
LONGEST_DEADLINE_MINUTES = 365 * 24 * 60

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


def _each(
    place: str, items: list[Value], check: Callable[[str, dict[str, Value]], Faults]
) -> Faults:
    for index, item in enumerate(items):
        if isinstance(item, dict):
            yield from check(f"{place}[{index}]", item)
        else:
            yield f"{place}[{index}]", "This must be an object."


def _rule_faults(place: str, rule: dict[str, Value], names: set[str]) -> Faults:
    yield from _unknown(place, rule, ("name", "action", "approvals", "deadline_minutes", "when"))
    for field in ("name", "action"):
        value = rule.get(field)
        if not isinstance(value, str) or not value.strip():
            yield f"{place}.{field}", "This is required, as text."
        elif text.reference(f"{place}.{field}", value) != value.strip():
            yield f"{place}.{field}", "Remove the spaces around it."
        elif field == "name":
            if value.casefold() in names:
                yield f"{place}.name", "Another rule has this name, and reviews name their rule."
            names.add(value.casefold())
    if not _is_whole(rule.get("approvals"), 0, 2):
        yield f"{place}.approvals", "This must be 0, 1 or 2."
    if not _is_whole(rule.get("deadline_minutes", Number("1")), 1, LONGEST_DEADLINE_MINUTES):
        yield f"{place}.deadline_minutes", "This must be whole minutes, from 1 minute to a year."
    conditions = rule.get("when", [])
    if isinstance(conditions, list) and len(conditions) > MAX_CONDITIONS:
        yield f"{place}.when", f"A rule takes up to {MAX_CONDITIONS} conditions."
    elif isinstance(conditions, list):
        faults = list(_each(f"{place}.when", conditions, _condition_faults))
        yield from faults or _contradictions(f"{place}.when", rule)
    else:
        yield f"{place}.when", "This must be a list of conditions."


def _condition_faults(place: str, condition: dict[str, Value]) -> Faults:
    yield from _unknown(place, condition, ("field", "op", "value"))
    field, op, value = condition.get("field"), condition.get("op"), condition.get("value")
    if not isinstance(field, str) or not is_pointer(field):
        yield f"{place}.field", "This must be a JSON Pointer into the parameters, such as /amount."
    if op not in OPERATORS:
        yield f"{place}.op", f"This must be one of {', '.join(OPERATORS)}."
    elif "value" not in condition or isinstance(value, dict | list):
        yield f"{place}.value", "This must be a number, text, true, false or null."
    elif op in ORDERINGS and not isinstance(value, Number):
        yield f"{place}.value", f"{op} compares numbers, so this must be a number."


def _contradictions(place: str, rule: dict[str, Value]) -> Faults:
    """The errors for conditions that can never hold. Each must already be well formed."""
    conditions = [Condition(**each) for each in cast(list[dict[str, Any]], rule.get("when", []))]
    frees = _is_whole(rule.get("approvals"), 0, 0)
    if (index := first_impossible(conditions, every_item=frees)) is not None:
        message = "No value can meet this together with the rule's other conditions"
        if conditions[index].op == "!=" and conditions[index].value is None:
            message = "Only null can be compared with null, and null fails this"
        yield f"{place}[{index}].value", f"{message}, so the rule would never match."


def _unknown(place: str, found: dict[str, Value], known: tuple[str, ...]) -> Faults:
    for name in found.keys() - known:
        yield f"{place}.{name[:100]}", f"There is no such field. Use {', '.join(known)}."


def _is_whole(value: Value, least: int, most: int) -> bool:
    digits = value.text if isinstance(value, Number) else ""
    return digits.isdigit() and len(digits) < 10 and least <= int(digits) <= most
