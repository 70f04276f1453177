"""The form of one rule, with a form for each of its conditions.

To give a rule another field, declare it on `RuleForm`, show it in `shown` and read it in `clean`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict

from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.typed_lists import typed_lines
from checkpoints.content.parsing.values import Number
from checkpoints.policy.pages.condition_forms import (
    CONDITION_FORMS,
    ConditionForm,
    RecordForm,
    form_class_of,
)
from checkpoints.policy.pages.typed_forms import (
    TypedForm,
    as_shown,
    by_shown,
    required_text,
    text_field,
    unmasked,
    whole_units,
)
from checkpoints.policy.rule_sentences import MINUTES_IN, in_largest_unit
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES, Rule, read_rule
from checkpoints.policy.services.drafts import StoredRule, Typed
from checkpoints.policy.services.validation import MAX_CONDITIONS
from tenants.pages.forms import prose_field

FREE, DENY = "0", "deny"
_OUTCOMES = {FREE: "Goes ahead", "1": "One approval", "2": "Two approvals", DENY: "Denied"}
_BLANK = Rule(name="", action="", approvals=1)
_CONDITION = re.compile(r"c([0-9]{1,6})-kind")
_ERROR_PLACE = re.compile(r"(?:when\[(\d+)\]\.)?(\w+)")
_FIELD_FOR_KEY = {"deadline_minutes": "deadline", "approvals": "outcome"}


class RuleForm(TypedForm):
    """Condition `c2` is the saved rule's third, while others are added and removed."""

    name = text_field("Name of the rule", "Small refunds", help_text="Reviews show it.")
    action = text_field("Action", "refund*", help_text="* stands for any text.")
    agents = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    outcome = forms.ChoiceField(choices=_OUTCOMES.items(), widget=forms.RadioSelect)
    sample_percent = text_field(
        "Percent to check afterwards",
        "0",
        help_text="That share goes to quality review. The agent does not wait.",
    )
    message = text_field("Message for the agent", help_text="It may pass this on to its user.")
    in_doubt = forms.BooleanField(
        required=False, label="Say who decides when this rule cannot be evaluated"
    )
    team = forms.ChoiceField(label="Decided by", required=False)
    deadline = text_field("Due within", help_text="1 day if empty.")
    unit = forms.ChoiceField(label="Unit", choices=[(unit, f"{unit}s") for unit in MINUTES_IN])
    escalate_to = forms.ChoiceField(label="When overdue, also", required=False)
    checklist = prose_field(
        label="Checklist", required=False, help_text="One point a line, shown beside the decision."
    )

    def __init__(
        self,
        typed: Typed,
        *,
        stored: StoredRule | None,
        agents: Mapping[str, str],
        teams: Mapping[str, str],
        is_checked: bool,
    ) -> None:
        """Without `is_checked` it shows what was typed, and no errors."""
        self.stored, self.saved = stored, read_rule(stored) if stored else _BLANK
        self._typed, self._is_checked = MultiValueDict(typed), is_checked
        super().__init__(shown=self.shown(self.saved) if stored else {}, **self._binding(""))
        self.initial["agents"] = self._typed.getlist("agents")
        self._offer("agents", agents, *self.saved.agents)
        self._offer("team", {"": "Any reviewer", **teams}, self.saved.team)
        self._offer("escalate_to", {"": "No other team", **teams}, self.saved.escalate_to)
        self.conditions = list(self._conditions())

    @staticmethod
    def shown(rule: Rule) -> dict[str, Any]:
        deadline, unit = in_largest_unit(rule.deadline_minutes)
        has_deadline = rule.deadline_minutes != DEFAULT_DEADLINE_MINUTES
        says_who = has_deadline or rule.team or rule.escalate_to or rule.checklist
        return {
            "name": as_shown(rule.name),
            "action": as_shown(rule.action),
            "outcome": DENY if rule.deny else str(rule.approvals),
            "sample_percent": str(rule.sample_percent or ""),
            "message": as_shown(rule.message),
            "in_doubt": "on" if says_who and (rule.deny or rule.frees) else "",
            "team": rule.team,
            "deadline": str(deadline) if has_deadline else "",
            "unit": unit if has_deadline else "hour",
            "escalate_to": rule.escalate_to,
            "checklist": "\n".join(map(as_shown, rule.checklist)),
        }

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(each.is_valid() for each in self.conditions)])

    def rule(self) -> StoredRule:
        """For a valid form. A rule that means what it did is stored as it was."""
        rule = dict(self.cleaned_data)
        if self.conditions:
            rule["when"] = [each.cleaned_data for each in self.conditions]
        return self.stored if self.stored and read_rule(rule) == self.saved else rule

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        saved, outcome = self.saved, self.cleaned_data["outcome"]
        agents = self.cleaned_data["agents"]
        rule = {
            "name": self.read("name", required_text, saved.name),
            "action": self.read("action", required_text, saved.action),
            "agents": list(saved.agents) if {*agents} == {*saved.agents} else agents,
        }
        if outcome == DENY:
            message = self.read("message", required_text, saved.message or None)
            rule |= {"deny": True, "message": message}
        else:
            rule["approvals"] = Number(outcome)
        if outcome == FREE:
            share = Number(str(saved.sample_percent)) if saved.sample_percent else None
            rule["sample_percent"] = self.read("sample_percent", _percent, share)
        if outcome not in (FREE, DENY) or self.cleaned_data["in_doubt"]:
            rule |= {name: self.cleaned_data[name] for name in ("team", "escalate_to")}
            rule["deadline_minutes"] = self.read("deadline", self._minutes)
            rule["checklist"] = self.read("checklist", self._checklist, list(saved.checklist))
        return {key: value for key, value in rule.items() if value}

    def place_errors(self, errors: Mapping[str, list[str]]) -> None:
        """Put the errors of the stored rule beside their fields."""
        for place, messages in errors.items():
            form, name = self._field_at(place)
            form.add_error(name if name in form.fields else None, " ".join(messages))

    def _field_at(self, place: str) -> tuple[forms.Form, str]:
        found = _ERROR_PLACE.fullmatch(place)
        if found and found[1]:
            condition = self.conditions[int(found[1])]
            return condition, condition.place_of(found[2])
        return self, _FIELD_FOR_KEY.get(place, place)

    def _binding(self, prefix: str) -> dict[str, Any]:
        if self._is_checked:
            return {"data": self._typed}
        own = {name: text for name, text in self._typed.items() if name.startswith(prefix)}
        return {"initial": {name.removeprefix(prefix): text for name, text in own.items()}}

    def _offer(self, name: str, choices: Mapping[str, str], *saved: str) -> None:
        """What the saved rule names stays a choice, even if the tenant no longer has it."""
        gone = {each: f"{as_shown(each)} (there is none)" for each in saved if each not in choices}
        self.fields[name].choices = [*choices.items(), *gone.items()]  # type: ignore[attr-defined]

    def _conditions(self) -> Iterator[ConditionForm]:
        saved = dict(enumerate(self.saved.when))
        # One more than is allowed, so that the rule is refused and not cut short.
        for number in condition_numbers(self._typed)[: MAX_CONDITIONS + 1]:
            prefix = f"c{number}"
            kind = CONDITION_FORMS.get(str(self._typed.get(f"{prefix}-kind")), RecordForm)
            options = self._binding(f"{prefix}-")
            if kind is RecordForm:
                options["sent"] = self._typed
            yield kind(saved=saved.get(number), prefix=prefix, **options)

    def _minutes(self, typed: str) -> Number | None:
        if not typed:
            return None
        return Number(str(whole_units(typed, MINUTES_IN[self.cleaned_data["unit"]], "minutes")))

    def _checklist(self, typed: str) -> list[str]:
        kept = by_shown(self.saved.checklist, as_shown)
        return [kept.get(line) or unmasked(line) for line in typed_lines(typed)]


def as_typed(stored: StoredRule | None) -> Typed:
    """What the form of this rule, or of a new one, holds when it is opened."""
    rule = read_rule(stored) if stored else _BLANK
    typed = {name: [text] for name, text in RuleForm.shown(rule).items()}
    for number, condition in enumerate(rule.when):
        kind = form_class_of(condition)
        typed |= prefixed(f"c{number}", kind=kind.kind, **kind.shown(condition))
    return typed | {"agents": list(rule.agents)}


def prefixed(prefix: str, **fields: str) -> Typed:
    return {f"{prefix}-{name}": [text] for name, text in fields.items()}


def condition_numbers(typed: Mapping[str, object]) -> list[int]:
    return sorted({int(found[1]) for found in map(_CONDITION.fullmatch, typed) if found})


def _percent(typed: str) -> Number | None:
    return typed_number(typed.removesuffix("%")) if typed else None
