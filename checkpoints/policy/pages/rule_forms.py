"""A draft of the policy as a formset of rules, each with a formset of conditions.

To give a rule another field, declare it on `RuleForm`, show it in `shown` and read it in `clean`.
Another kind of condition needs its lines in `_TESTS` and `_PARSERS`, and in `ConditionForm.shown`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.typed_input import typed_number, typed_pointer
from checkpoints.content.parsing.values import Number, Value
from checkpoints.policy.conditions import ORDERINGS, FieldCondition
from checkpoints.policy.rule_sentences import (
    APPROVALS,
    COMPARISONS,
    MINUTES_IN,
    field_name,
    in_largest_unit,
)
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES, Rule
from checkpoints.policy.services.validation import MAX_CONDITIONS, MAX_RULES

_TESTS = {f"{op} number": COMPARISONS[op] for op in ORDERINGS} | {
    "== number": "is the number",
    "!= number": "is not the number",
    "== text": "is the text",
    "!= text": "is not the text",
    "== flag": "is (yes, no or null)",
    "!= flag": "is not (yes, no or null)",
}
_FLAGS = {"yes": True, "no": False, "null": None, "true": True, "false": False}
_ERROR_PATH = re.compile(r"rules\[(\d+)\](?:\.when\[(\d+)\])?\.(\w+)")
_FIELD_FOR_KEY = {"deadline_minutes": "deadline", "op": "test"}


def _text(label: str, example: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget)


def _as_shown(text: str) -> str:
    return " ".join(visible(mask_text(text)).splitlines()).strip()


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


_PARSERS: dict[str, Callable[[str], Value]] = {
    "number": typed_number,
    "text": _unmasked,
    "flag": _flag,
}


class _Row(forms.Form):
    """A rule or a condition. A field left alone keeps what is saved, even if shown masked."""

    # Its index among the saved ones, which stays while rows are added and removed.
    origin = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *, saved: Sequence[Any], **options: Any) -> None:
        super().__init__(**options)
        self.saved = {str(n): each for n, each in enumerate(saved)}.get(self["origin"].value())
        if self.initial.get("has_focus"):
            self.visible_fields()[0].field.widget.attrs["autofocus"] = True

    def typed(self) -> dict[str, Any]:
        return {field.name: field.value() for field in self}

    def read(self, name: str, parse: Callable[[str], Any], shown: Mapping[str, Any]) -> Any:
        """None if the field has an error."""
        if name in self.errors:
            return None
        if self.cleaned_data[name] == shown.get(name):
            return getattr(self.saved, name)
        try:
            return parse(self.cleaned_data[name])
        except ValueError as error:
            self.add_error(name, str(error))
            return None


class _Rows(forms.BaseFormSet):
    def add_prefix(self, index: int | str) -> str:
        return f"{self.prefix}{index}"

    def total_form_count(self) -> int:
        """Only rows that were sent count, so that a short request cannot ask for many forms."""
        rows = range(super().total_form_count())
        return sum(not self.is_bound or f"{self.add_prefix(n)}-origin" in self.data for n in rows)


class ConditionForm(_Row):
    field = _text("Parameter", "amount")
    test = forms.ChoiceField(label="Test", choices=_TESTS.items(), initial="<= number")
    value = _text("Value")

    @staticmethod
    def shown(condition: FieldCondition) -> dict[str, Any]:
        value = condition.value
        if isinstance(value, Number | str):
            kind, typed = "text" if isinstance(value, str) else "number", _as_shown(str(value))
        else:
            kind, typed = "flag", next(word for word, flag in _FLAGS.items() if flag is value)
        field = _as_shown(field_name(condition.field))
        return {"field": field, "test": f"{condition.op} {kind}", "value": typed}

    def clean(self) -> dict[str, Any]:
        """The condition as the policy stores it."""
        if self.errors:
            return {}
        op, kind = self.cleaned_data["test"].split()
        shown = self.shown(self.saved) if self.saved else {}
        field = self.read("field", lambda typed: typed_pointer(typed and _unmasked(typed)), shown)
        is_same_kind = shown.get("test", "").endswith(kind)
        value = self.read("value", _PARSERS[kind], shown if is_same_kind else {})
        return {"field": field, "op": op, "value": value}


_Conditions = forms.formset_factory(ConditionForm, _Rows, extra=0, max_num=MAX_CONDITIONS)


class RuleForm(_Row):
    name = _text("Name", "Small refunds")
    action = _text("Action", "refund*")
    approvals = forms.TypedChoiceField(label="Needs", choices=APPROVALS.items(), coerce=int)
    deadline = _text("Due within")
    unit = forms.ChoiceField(label="Unit", choices=[(unit, f"{unit}s") for unit in MINUTES_IN])

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.conditions = _Conditions(
            options.get("data"),
            prefix=f"{self.prefix}-c",
            initial=self.initial.get("when"),
            form_kwargs={"saved": self.saved.when if self.saved else (), "empty_permitted": False},
        )

    @staticmethod
    def shown(rule: Rule) -> dict[str, Any]:
        deadline, unit = in_largest_unit(rule.deadline_minutes)
        texts = {"name": _as_shown(rule.name), "action": _as_shown(rule.action)}
        return texts | {"approvals": rule.approvals, "deadline": deadline, "unit": unit}

    def is_valid(self) -> bool:
        return super().is_valid() and self.conditions.is_valid()

    def clean(self) -> dict[str, Any]:
        """The rule as the policy stores it."""
        if self.errors:
            return {}
        shown = self.shown(self.saved) if self.saved else {}
        return {
            "name": self.read("name", _unmasked, shown),
            "action": self.read("action", _unmasked, shown),
            "approvals": self.cleaned_data["approvals"],
            "deadline_minutes": self.read("deadline", self._minutes, {}),
            "when": self.conditions.cleaned_data if self.conditions.is_valid() else [],
        }

    def _minutes(self, typed: str) -> int:
        if not typed:
            return DEFAULT_DEADLINE_MINUTES
        minutes = typed_number(typed).exact() * MINUTES_IN[self.cleaned_data["unit"]]
        if minutes != minutes.to_integral_value() or minutes < 1:
            raise ValueError("This must come to whole minutes, and at least one.")
        return int(minutes)


_Rules = forms.formset_factory(RuleForm, _Rows, extra=0, max_num=MAX_RULES)
Draft = forms.BaseFormSet


def draft_of(saved: Sequence[Rule], **options: Any) -> Draft:
    """`saved` are the rules that the draft started from."""
    return _Rules(prefix="r", form_kwargs={"saved": saved, "empty_permitted": False}, **options)


def new_draft(saved: Sequence[Rule]) -> Draft:
    rows = []
    for number, rule in enumerate(saved):
        when = [ConditionForm.shown(each) | {"origin": str(n)} for n, each in enumerate(rule.when)]
        rows.append(RuleForm.shown(rule) | {"origin": str(number), "when": when})
    return draft_of(saved, initial=rows)


def rows_after_edit(draft: Draft, buttons: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What was typed, with a rule or a condition added or removed. The focus goes near it."""
    rows, removed = [], buttons.get("remove", "")
    for form in draft:
        when = [each.typed() for each in form.conditions if each.prefix != removed]
        if form.prefix == buttons.get("add_condition"):
            when.append({"has_focus": True})
        if form.prefix != removed:
            rows.append(form.typed() | {"when": when})
        if rows and form.prefix == removed.partition("-")[0]:
            rows[-1]["has_focus"] = True
    if "add_rule" in buttons:
        rows.append(RuleForm.shown(Rule(name="", action="", approvals=1)) | {"has_focus": True})
    return rows


def place_errors(draft: Draft, errors: Mapping[str, list[str]]) -> list[str]:
    """Put a service's errors beside their fields. Returns those that have none."""
    unplaced = []
    for path, messages in errors.items():
        if found := _ERROR_PATH.fullmatch(path):
            rule = draft[int(found[1])]
            form = rule.conditions[int(found[2])] if found[2] else rule
            if (name := _FIELD_FOR_KEY.get(found[3], found[3])) in form.fields:
                form.add_error(name, " ".join(messages))
                continue
        unplaced += messages
    return unplaced
