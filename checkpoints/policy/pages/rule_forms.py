"""A draft of the policy as form fields, and back.

Fields are named `r3-name` and `r3-c0-value`. The numbers stay as rules come and go, so a field
that was left alone keeps exactly what is saved, even where the page shows that masked.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.typed_input import typed_number, typed_pointer
from checkpoints.content.parsing.values import Number, Value, dump
from checkpoints.policy.rule_sentences import (
    APPROVALS,
    COMPARISONS,
    MINUTES_IN,
    field_name,
    in_largest_unit,
)
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES, ORDERINGS, Condition, Rule

_TESTS = {f"{op} number": COMPARISONS[op] for op in ORDERINGS} | {
    "== number": "is the number",
    "!= number": "is not the number",
    "== text": "is the text",
    "!= text": "is not the text",
    "== flag": "is (yes, no or null)",
    "!= flag": "is not (yes, no or null)",
}
_FLAGS = {"yes": True, "no": False, "null": None, "true": True, "false": False}
_FIELD = re.compile(r"r([0-9]{1,6})-(?:c([0-9]{1,6})-)?[a-z]+")
_PLACE = re.compile(r"rules\[(\d+)\](?:\.when\[(\d+)\])?\.(\w+)")
_NEW_RULE = Rule(name="", action="", approvals=1)
_NEW_CONDITION = {"field": "", "test": "<= number", "value": ""}


def _text(label: str, example: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget)


def _as_shown(text: str) -> str:
    return " ".join(visible(mask_text(text)).splitlines()).strip()


def _rule_fields(rule: Rule) -> dict[str, str]:
    deadline, unit = in_largest_unit(rule.deadline_minutes)
    texts = {"name": _as_shown(rule.name), "action": _as_shown(rule.action)}
    return texts | {"approvals": str(rule.approvals), "deadline": str(deadline), "unit": unit}


def _condition_fields(condition: Condition) -> dict[str, str]:
    value = condition.value
    if isinstance(value, Number | str):
        kind, typed = "text" if isinstance(value, str) else "number", _as_shown(str(value))
    else:
        kind, typed = "flag", next(word for word, flag in _FLAGS.items() if flag is value)
    field = _as_shown(field_name(condition.field))
    return {"field": field, "test": f"{condition.op} {kind}", "value": typed}


def _prefixed(prefix: str, fields: Mapping[str, str]) -> dict[str, str]:
    return {f"{prefix}-{name}": typed for name, typed in fields.items()}


def _unmasked(typed: str) -> str:
    if not typed:
        raise ValueError("This is required.")
    if "••" in typed or "⟨U+" in typed:
        raise ValueError("Part of this is masked. To change it, type all of it.")
    return typed


def _flag(typed: str) -> bool | None:
    if typed.lower() not in _FLAGS:
        raise ValueError("Type yes, no or null.")
    return _FLAGS[typed.lower()]


class _Part(forms.Form):
    def read(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return None if name in self.errors else parse(self.cleaned_data[name])
        except ValueError as error:
            self.add_error(name, str(error))
            return None

    def is_as(self, saved: Mapping[str, str], *names: str) -> bool:
        return all(self.cleaned_data.get(name) == saved[name] for name in names)


class ConditionForm(_Part):
    field = _text("Parameter", "amount")
    test = forms.ChoiceField(label="Test", choices=_TESTS.items())
    value = _text("Value")

    def condition(self, saved: Condition | None) -> Condition | None:
        if not self.is_valid():
            return None
        op, kind = self.cleaned_data["test"].split()
        parsers: dict[str, Callable[[str], Value]] = {
            "number": typed_number,
            "text": _unmasked,
            "flag": _flag,
        }
        shown = _condition_fields(saved) if saved else {}
        if saved and self.is_as(shown, "field"):
            field = saved.field
        else:
            field = self.read("field", lambda typed: typed_pointer(typed and _unmasked(typed)))
        if saved and shown["test"].endswith(kind) and self.is_as(shown, "value"):
            return Condition(field, op, saved.value)
        return Condition(field, op, self.read("value", parsers[kind]))


class RuleForm(_Part):
    name = _text("Name", "Small refunds")
    action = _text("Action", "refund*")
    approvals = forms.TypedChoiceField(label="Needs", choices=APPROVALS.items(), coerce=int)
    deadline = _text("Due within")
    unit = forms.ChoiceField(label="Unit", choices=[(unit, f"{unit}s") for unit in MINUTES_IN])

    conditions: dict[int, ConditionForm]

    def rule(self, saved: Rule | None) -> Rule | None:
        was = dict(enumerate(saved.when)) if saved else {}
        when = [form.condition(was.get(number)) for number, form in self.conditions.items()]
        if not self.is_valid():
            return None
        name, action = (
            getattr(saved, field)
            if saved and self.is_as(_rule_fields(saved), field)
            else self.read(field, _unmasked)
            for field in ("name", "action")
        )
        minutes = self.read("deadline", self._minutes)
        if self.errors or any(form.errors for form in self.conditions.values()):
            return None
        approvals = self.cleaned_data["approvals"]
        return Rule(name, action, approvals, minutes, tuple(filter(None, when)))

    def _minutes(self, typed: str) -> int:
        if not typed:
            return DEFAULT_DEADLINE_MINUTES
        minutes = typed_number(typed).exact() * MINUTES_IN[self.cleaned_data["unit"]]
        if minutes != minutes.to_integral_value() or minutes < 1:
            raise ValueError("This must come to whole minutes, and at least one.")
        return int(minutes)


class Draft:
    """`saved` are the rules that the draft started from, and `typed` its fields now."""

    def __init__(self, saved: Sequence[Rule], typed: Mapping[str, str] | None = None) -> None:
        self.saved = dict(enumerate(saved))
        self.typed = {name: text for name, text in (typed or {}).items() if _FIELD.fullmatch(name)}
        if typed is None:
            for number, rule in self.saved.items():
                self.typed |= _prefixed(f"r{number}", _rule_fields(rule))
                for place, condition in enumerate(rule.when):
                    self.typed |= _prefixed(f"r{number}-c{place}", _condition_fields(condition))
        self._make_forms()

    def _make_forms(self) -> None:
        numbers: dict[int, set[int]] = {}
        for found in filter(None, map(_FIELD.fullmatch, self.typed)):
            numbers.setdefault(int(found[1]), set()).update([int(found[2])] if found[2] else [])
        self.forms: dict[int, RuleForm] = {}
        for number, places in sorted(numbers.items()):
            form = self.forms[number] = RuleForm(self.typed, prefix=f"r{number}")
            form.conditions = {
                place: ConditionForm(self.typed, prefix=f"r{number}-c{place}")
                for place in sorted(places)
            }

    def add_rule(self) -> None:
        number = max([-1, *self.saved, *self.forms]) + 1
        self.typed |= _prefixed(f"r{number}", _rule_fields(_NEW_RULE))
        self._make_forms()
        self.forms[number].fields["name"].widget.attrs["autofocus"] = True

    def add_condition(self, prefix: str) -> None:
        for number, form in self.forms.items():
            if form.prefix == prefix:
                place = max([-1, *form.conditions]) + 1
                self.typed |= _prefixed(f"{prefix}-c{place}", _NEW_CONDITION)
                self._make_forms()
                added = self.forms[number].conditions[place]
                added.fields["field"].widget.attrs["autofocus"] = True
                return

    def remove(self, prefix: str) -> None:
        """A rule with its conditions, or one condition. The focus stays near the gap."""
        self.typed = {
            name: text for name, text in self.typed.items() if not name.startswith(f"{prefix}-")
        }
        self._make_forms()
        if found := _FIELD.fullmatch(f"{prefix}-name"):
            above = [form for number, form in self.forms.items() if number <= int(found[1])]
            if above:
                above[-1].fields["name"].widget.attrs["autofocus"] = True

    def as_json(self) -> bytes | None:
        """None if a field has an error."""
        rules = [form.rule(self.saved.get(number)) for number, form in self.forms.items()]
        if None in rules:
            return None
        return dump([vars(rule) | {"when": [*map(vars, rule.when)]} for rule in rules if rule])

    def place_errors(self, errors: Mapping[str, list[str]]) -> list[str]:
        """Put a service's errors beside their fields. Returns those that have none."""
        unplaced = []
        for place, messages in errors.items():
            if found := _PLACE.fullmatch(place):
                rule = list(self.forms.values())[int(found[1])]
                form = list(rule.conditions.values())[int(found[2])] if found[2] else rule
                name = found[3].removesuffix("_minutes")
                form.add_error(name if name in form.fields else "test", " ".join(messages))
            else:
                unplaced += messages
        return unplaced
