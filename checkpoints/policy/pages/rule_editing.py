"""What the buttons of a rule's form do to it, and what the names in use say about it."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from checkpoints.content.grounds.parameters import name_of, names_money
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number
from checkpoints.policy.conditions import Comparison, RecordCondition, TotalCondition
from checkpoints.policy.field_names import FieldName
from checkpoints.policy.pages.condition_forms import CONDITION_FORMS, FIRST_TEST, pairs_as_shown
from checkpoints.policy.pages.rule_forms import condition_numbers, prefixed
from checkpoints.policy.pages.typed_forms import pointer_as_shown
from checkpoints.policy.rules import Rule
from checkpoints.policy.services.drafts import Typed
from checkpoints.policy.services.names_in_use import NamesInUse
from checkpoints.policy.services.validation import MAX_MATCHES

_PAIR = re.compile(r"(argument|parameter)[0-9]")


def add_condition(typed: Typed, choice: str, names: NamesInUse, *, saved: int) -> str:
    """`choice` is a kind, then perhaps a space and a name in use. Returns the input to fill first.

    The first `saved` numbers belong to the conditions of the saved rule.
    """
    kind, _, name = choice.partition(" ")
    if kind not in CONDITION_FORMS:
        return ""
    prefix = f"c{max([saved - 1, *condition_numbers(typed)]) + 1}"
    fields, first = {"per": "user", "window": "24", "unit": "hour", "op": ">"}, "value"
    if kind == "field":
        known = next((each for each in names.parameters if each.pointer == name), None)
        fields = {"test": FIRST_TEST[known.kind if known else "number"]}
        fields["field"], first = (pointer_as_shown(name), "test") if known else ("", "field")
    elif kind == "record":
        fields, first = {"record": name, "test": FIRST_TEST["text"]}, "field" if name else "record"
    elif kind == "total":
        fields["total"], first = next(_amounts(names.parameters), ""), "total"
    elif kind == "warning":
        fields, first = {}, "warning"
    typed |= prefixed(prefix, kind=kind, **fields)
    return f"{prefix}-{first}"


def remove_condition(typed: Typed, prefix: str) -> None:
    for name in [each for each in typed if each.startswith(f"{prefix}-")]:
        del typed[name]


def add_pair(typed: Typed, prefix: str) -> str:
    free = (f"{prefix}-argument{n}" for n in range(1, MAX_MATCHES))
    name = next((each for each in free if each not in typed), f"{prefix}-argument0")
    typed.setdefault(name, [""])
    return name


def suggest_matches(typed: Typed, names: NamesInUse) -> bool:
    """Fill in the pairs of each known look-up that has none. Returns whether there was one."""
    has_suggested = False
    for prefix in (f"c{number}" for number in condition_numbers(typed)):
        own = {
            name.removeprefix(f"{prefix}-"): texts[-1].strip()
            for name, texts in typed.items()
            if name.startswith(f"{prefix}-")
        }
        lookup = names.lookup(own.get("record", ""))
        has_pairs = any(text for name, text in own.items() if _PAIR.fullmatch(name))
        if lookup and lookup.arguments and not (has_pairs or own.get("any_call")):
            match = lookup.match_for(names.parameters)[:MAX_MATCHES]
            typed |= prefixed(prefix, **pairs_as_shown(match))
            has_suggested = True
    return has_suggested


def doubts_about(rule: Rule, names: NamesInUse) -> list[str]:
    """What is allowed, and probably a slip. Without recent actions there is nothing to go by."""
    if not names.covered:
        unknown = f"No recent action is named “{rule.action}”"
        unknown += " and comes from those agents." if rule.agents else "."
        return [unknown + _nearest(rule.action, names.actions)] if names.actions else []
    doubts: list[str] = []
    for condition in rule.when:
        if isinstance(condition, RecordCondition):
            doubts += _about_a_record(condition, names)
        elif isinstance(condition, Comparison):
            doubts += _about_a_field(condition.field, condition.value, names.parameters)
        elif isinstance(condition, TotalCondition):
            if condition.field:
                doubts += _about_a_field(condition.field, condition.value, names.parameters)
            if condition.per.startswith("/"):
                doubts += _about_a_field(condition.per, None, names.parameters)
    return list(dict.fromkeys(doubts))


def _about_a_record(condition: RecordCondition, names: NamesInUse) -> Iterator[str]:
    tool = condition.lookup.tool
    if lookup := names.lookup(tool):
        for argument, parameter in condition.lookup.match:
            yield from _about_a_field(argument, None, lookup.arguments)
            yield from _about_a_field(parameter, None, names.parameters)
        yield from _about_a_field(condition.field, condition.value, lookup.fields)
    else:
        nearest = _nearest(tool, [each.name for each in names.lookups])
        yield f"No recent run with such an action looked “{tool}” up.{nearest}"


def _about_a_field(pointer: str, value: object, known: list[FieldName]) -> Iterator[str]:
    kinds = {pointer_as_shown(each.pointer): each.kind for each in known}
    keys = (pointers.EACH if key.isdigit() else key for key in pointers.split(pointer))
    name, sample = (
        pointer_as_shown(pointers.join(keys)),
        value[0] if isinstance(value, tuple) else value,
    )
    if name not in kinds:
        if kinds:
            yield f"“{name}” is not among the fields that were found.{_nearest(name, kinds)}"
    elif sample is not None:
        tested = (
            "number"
            if isinstance(sample, Number)
            else "text"
            if isinstance(sample, str)
            else "flag"
        )
        if tested != kinds[name]:
            words = {"number": "a number", "text": "a text", "flag": "yes or no"}
            yield (
                f"Agents give “{name}” as {words[kinds[name]]}, so a test for {words[tested]} "
                "cannot be evaluated, and a person would be asked."
            )


def _nearest(name: str, known: Iterable[str]) -> str:
    by_lower = {each.lower(): each for each in known if each != name}
    close = get_close_matches(name.lower()[:200], by_lower, n=1)
    return f" Did you mean “{by_lower[close[0]]}”?" if close else ""


def _amounts(parameters: list[FieldName]) -> Iterator[str]:
    for each in parameters:
        if each.kind == "number" and names_money(name_of(tuple(pointers.split(each.pointer)))):
            yield pointer_as_shown(each.pointer)
