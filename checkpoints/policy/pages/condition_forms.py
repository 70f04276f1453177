"""One form for each kind of condition. Each cleans to the condition as the policy stores it."""

from typing import Any, ClassVar

from django import forms

from checkpoints.content.grounds.shown import LABELS
from checkpoints.content.parsing import typed_lists
from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.typed_lists import Item, plain_number
from checkpoints.content.parsing.values import Number, Value
from checkpoints.policy.conditions import (
    ANY,
    GROUPS,
    ORDERINGS,
    TOTAL_OPERATORS,
    Comparison,
    Condition,
    FieldCondition,
    Operand,
    RecordCondition,
    TotalCondition,
    WarningCondition,
)
from checkpoints.policy.pages.typed_forms import (
    TypedForm,
    as_shown,
    by_shown,
    pointer_as_shown,
    required_pointer,
    required_text,
    text_field,
    unmasked,
    whole_units,
)
from checkpoints.policy.rule_sentences import COMPARISONS
from checkpoints.policy.services.names_in_use import LookupInUse
from checkpoints.policy.services.validation import MAX_MATCHES, WARNING_CODES
from tenants.pages.forms import prose_field

_FLAGS = {"yes": True, "no": False, "null": None}
_HOURS_IN = {"hour": 1, "day": 24}
# The style sheet goes by the last word of a test, to show the input that it needs.
_TESTS = {
    "A number": {f"{op} number": COMPARISONS[op] for op in ORDERINGS}
    | {"== number": "is the number", "!= number": "is not the number"}
    | {"in numbers": "is one of the numbers", "not in numbers": "is none of the numbers"},
    "A text": {"== text": "is the text", "!= text": "is not the text"}
    | {"in texts": "is one of the texts", "not in texts": "is none of the texts"},
    "Yes, no or null": {
        f"{op} {word}": f"{COMPARISONS[op]} {word}" for op in ("==", "!=") for word in _FLAGS
    },
    "Several types, with texts in double quotes": {
        "in values": "is one of the values",
        "not in values": "is none of the values",
    },
}
FIRST_TEST = {"number": "<= number", "text": "== text", "flag": "== yes"}


class ConditionForm(TypedForm):
    # Its name in what is sent, and that of its template.
    kind: ClassVar[str]
    title: ClassVar[str]
    # Where the errors of the stored condition's keys go, if not to a field of the same name.
    field_for_key: ClassVar[dict[str, str]] = {}

    def __init__(self, *, saved: Any, **options: Any) -> None:
        self.saved = saved if saved and form_class_of(saved) is type(self) else None
        super().__init__(shown=self.shown(saved) if self.saved else {}, **options)

    @classmethod
    def shown(cls, condition: Any) -> dict[str, str]:
        raise NotImplementedError

    def place_of(self, key: str) -> str:
        return self.field_for_key.get(key, key)


class FieldForm(ConditionForm):
    kind, title = "field", "A parameter"

    field = text_field("Parameter")
    test = forms.ChoiceField(label="Test", choices=_TESTS)
    value = text_field("Value")
    values = prose_field(label="Values", required=False, help_text="One a line, or with commas.")

    @classmethod
    def shown(cls, condition: Comparison) -> dict[str, str]:
        value, kind = condition.value, _kind_of(condition.value)
        fields = {"field": pointer_as_shown(condition.field), "test": f"{condition.op} {kind}"}
        if isinstance(value, tuple):
            return fields | {"values": "\n".join(_item_as_shown(each, kind) for each in value)}
        return fields | ({} if kind in _FLAGS else {"value": as_shown(str(value))})

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        op, _, kind = self.cleaned_data["test"].rpartition(" ")
        field = self.read("field", required_pointer, self.saved and self.saved.field)
        return {"field": field, "op": op, "value": self._operand(op, kind)}

    def place_of(self, key: str) -> str:
        kind = str(self["test"].value()).rpartition(" ")[2]
        if key == "value":
            return "test" if kind in _FLAGS else "values" if kind.endswith("s") else "value"
        return super().place_of(key)

    def _operand(self, op: str, kind: str) -> Any:
        saved = self.saved.value if self.saved and _kind_of(self.saved.value) == kind else None
        if kind in _FLAGS:
            return _FLAGS[kind]
        if kind == "number":
            return self.read("value", typed_number if op in ORDERINGS else plain_number, saved)
        if kind == "text":
            return self.read("value", _text, saved)
        kept = by_shown(saved or (), lambda each: _item_as_shown(each, kind))
        return self.read("values", lambda typed: _list(typed, kind, kept), saved and list(saved))


class RecordForm(FieldForm):
    kind, title = "record", "A record that the agent looked up"
    field_for_key: ClassVar = {"match": "argument0"}

    # What is known of the look-up that is typed in.
    lookup: LookupInUse | None = None

    record = text_field("Look-up")
    field = text_field("Field of its result")
    any_call = forms.BooleanField(required=False, label="Any call will do, whatever it asked for")

    def __init__(self, *, sent: Any, **options: Any) -> None:
        super().__init__(**options)
        more = [n for n in range(1, MAX_MATCHES) if self.add_prefix(f"argument{n}") in sent]
        self._rows = [0, *more]
        for n in self._rows:
            self.fields[f"argument{n}"] = text_field("Called with the argument")
            self.fields[f"parameter{n}"] = text_field("equal to the parameter")

    @property
    def pairs(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"argument{n}"], self[f"parameter{n}"]) for n in self._rows]

    @classmethod
    def shown(cls, condition: Any) -> dict[str, str]:
        fields = super().shown(condition) | {"record": as_shown(condition.lookup.tool)}
        return fields | (pairs_as_shown(condition.lookup.match) or {"any_call": "on"})

    def clean(self) -> dict[str, Any]:
        if not (comparison := super().clean()):
            return {}
        tool = self.read("record", required_text, self.saved and self.saved.lookup.tool)
        match = {} if self.cleaned_data["any_call"] else self._match()
        return {"record": tool, "match": match, **comparison}

    def _match(self) -> dict[str, str]:
        saved = dict(enumerate(self.saved.lookup.match if self.saved else ()))
        match: dict[str, str] = {}
        for n in self._rows:
            names = f"argument{n}", f"parameter{n}"
            if any(self.cleaned_data[name] for name in names):
                argument, parameter = (
                    self.read(name, required_pointer, kept)
                    for name, kept in zip(names, saved.get(n, (None, None)), strict=True)
                )
                if argument is not None and argument in match:
                    self.add_error(names[0], "This argument is paired already.")
                match[argument] = parameter
        if not match:
            self.add_error("argument0", "Say which call is about this action’s record.")
        return match


class CountForm(ConditionForm):
    kind, title = "count", "How many such actions, with this one"
    field_for_key: ClassVar = {"per": "per_field", "hours": "window"}

    per = forms.ChoiceField(
        label="For each", choices=[*((each, each) for each in GROUPS), ("field", "value of…")]
    )
    per_field = text_field("The parameter")
    window = text_field("In the last")
    unit = forms.ChoiceField(label="Unit", choices=[(unit, f"{unit}s") for unit in _HOURS_IN])
    op = forms.ChoiceField(label="Test", choices=[(op, COMPARISONS[op]) for op in TOTAL_OPERATORS])
    value = text_field("Limit")

    @classmethod
    def shown(cls, condition: TotalCondition) -> dict[str, str]:
        unit = "day" if condition.hours > 24 and condition.hours % 24 == 0 else "hour"
        fields = {"window": str(condition.hours // _HOURS_IN[unit]), "unit": unit}
        fields |= {"op": condition.op, "value": as_shown(str(condition.value))}
        if condition.field is not None:
            fields["total"] = pointer_as_shown(condition.field)
        if condition.per in GROUPS:
            return fields | {"per": condition.per}
        return fields | {"per": "field", "per_field": pointer_as_shown(condition.per)}

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        per, size = self.cleaned_data["per"], _HOURS_IN[self.cleaned_data["unit"]]
        if per == "field":
            per = self.read("per_field", required_pointer, self.saved and self.saved.per)
        hours = self.read("window", lambda typed: whole_units(typed, size, "hours"))
        test = {"op": self.cleaned_data["op"]}
        test["value"] = self.read("value", typed_number, self.saved and self.saved.value)
        return {**self._what(), "per": per, "hours": Number(str(hours)), **test}

    def _what(self) -> dict[str, Any]:
        return {"count": True}


class TotalForm(CountForm):
    kind, title = "total", "A total of such actions, with this one"

    total = text_field("Add up the parameter")

    def _what(self) -> dict[str, Any]:
        return {"total": self.read("total", required_pointer, self.saved and self.saved.field)}


class WarningForm(ConditionForm):
    kind, title = "warning", "A warning"

    warning = forms.ChoiceField(
        label="The action has",
        choices=[(ANY, "Any warning"), *((code, LABELS[code]) for code in WARNING_CODES)],
    )

    @classmethod
    def shown(cls, condition: WarningCondition) -> dict[str, str]:
        return {"warning": condition.code}


CONDITION_FORMS = {
    form.kind: form for form in (FieldForm, RecordForm, TotalForm, CountForm, WarningForm)
}


def form_class_of(condition: Condition) -> type[ConditionForm]:
    if isinstance(condition, TotalCondition):
        return CountForm if condition.field is None else TotalForm
    if isinstance(condition, RecordCondition):
        return RecordForm
    return FieldForm if isinstance(condition, FieldCondition) else WarningForm


def pairs_as_shown(match: tuple[tuple[str, str | None], ...]) -> dict[str, str]:
    return {
        f"{side}{n}": "" if pointer is None else pointer_as_shown(pointer)
        for n, pair in enumerate(match)
        for side, pointer in zip(("argument", "parameter"), pair, strict=True)
    }


def _kind_of(value: Operand) -> str:
    """The last word of a test."""
    if isinstance(value, tuple):
        kinds = {_kind_of(each) for each in value}
        return f"{kinds.pop()}s" if kinds in ({"number"}, {"text"}) else "values"
    if isinstance(value, Number | str):
        return "text" if isinstance(value, str) else "number"
    return next(word for word, flag in _FLAGS.items() if flag is value)


def _item_as_shown(value: Value, kind: str) -> str:
    if isinstance(value, str):
        quote = typed_lists.as_item if kind == "texts" else typed_lists.quoted
        return quote(as_shown(value))
    return as_shown(value.text) if isinstance(value, Number) else _kind_of(value)


def _text(typed: str) -> str:
    """Quotation marks around it are not part of it, so `""` is the empty text."""
    text = required_text(typed)
    is_quoted = len(text) > 1 and text[0] + text[-1] in ('""', "“”", "„“")
    return text[1:-1] if is_quoted else text


def _list(typed: str, kind: str, kept: dict[str, Value]) -> list[Value]:
    """`kept` has the saved items by how they were shown."""
    if kind == "numbers":
        items = [Item(each) for each in typed_lists.typed_number_texts(typed)]
    else:
        items = typed_lists.typed_items(typed)
    if not items:
        raise ValueError("Give at least one value.")

    def value_of(item: Item) -> Value:
        is_text = kind == "texts" or item.is_quoted
        shown = _item_as_shown(item.text, kind) if is_text else item.text
        if shown in kept and (not is_text or as_shown(item.text) == item.text):
            return kept[shown]
        if is_text:
            return unmasked(item.text)
        if kind == "values" and item.text.lower() in _FLAGS:
            return _FLAGS[item.text.lower()]
        try:
            return plain_number(unmasked(item.text))
        except ValueError as error:
            raise ValueError(f"“{as_shown(item.text)[:40]}”: {error}") from None

    return list(dict.fromkeys(map(value_of, items)))
