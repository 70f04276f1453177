"""What the forms of a rule and of its conditions share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from django import forms

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.typed_input import typed_number, typed_pointer
from checkpoints.content.parsing.typed_lists import tidy
from checkpoints.policy.rule_sentences import field_name

Saved = TypeVar("Saved")

# The form of a field that is the whole of the parameters or of a result.
WHOLE = "(all of it)"


def text_field(label: str, example: str = "", *, help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def as_shown(text: str) -> str:
    return " ".join(visible(mask_text(text)).splitlines()).strip()


def pointer_as_shown(pointer: str) -> str:
    return as_shown(field_name(pointer)) or WHOLE


def required_text(typed: str) -> str:
    if not (text := tidy(typed)):
        raise ValueError("This is required.")
    return unmasked(text)


def unmasked(text: str) -> str:
    if "••" in text or "⟨U+" in text:
        raise ValueError("Part of this is masked. To change it, type all of it.")
    return text


def required_pointer(typed: str) -> str:
    text = required_text(typed)
    return "" if text == WHOLE else typed_pointer(text.replace("[]", "[*]"))


def whole_units(typed: str, size: int, unit: str) -> int:
    """`size` is how many of the `unit` one of what was typed makes."""
    units = typed_number(typed).exact() * size
    if units != units.to_integral_value() or units < 1:
        raise ValueError(f"This must come to whole {unit}, and at least one.")
    return int(units)


def by_shown(saved: Iterable[Saved], show: Callable[[Saved], str]) -> dict[str, Saved]:
    """The items of a saved list by how they are shown, without those that look alike."""
    found: dict[str, list[Saved]] = {}
    for each in saved:
        found.setdefault(show(each), []).append(each)
    return {shown: items[0] for shown, items in found.items() if len(set(items)) == 1}


class TypedForm(forms.Form):
    """A field that is left as it was shown keeps what is saved, even if it was shown masked."""

    def __init__(self, *, shown: Mapping[str, Any], **options: Any) -> None:
        super().__init__(use_required_attribute=False, **options)
        self.as_saved = shown

    def is_unchanged(self, *names: str) -> bool:
        def lines(text: object) -> list[str]:
            return str(text).strip().splitlines()

        return all(
            name in self.as_saved and lines(self.cleaned_data[name]) == lines(self.as_saved[name])
            for name in names
        )

    def read(self, name: str, parse: Callable[[str], Any], saved: Any = None) -> Any:
        """None if the field has an error."""
        if name in self.errors:
            return None
        if saved is not None and self.is_unchanged(name):
            return saved
        try:
            return parse(self.cleaned_data[name])
        except ValueError as error:
            self.add_error(name, str(error))
            return None

    def offer(self, name: str, list_id: str) -> None:
        self.fields[name].widget.attrs["list"] = list_id
