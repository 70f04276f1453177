"""A form that edits something knows what it was based on, and says so when that has changed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

from django import forms
from django.core.signing import BadSignature, Signer
from django.db.models import Model
from django.http import HttpRequest, QueryDict

from tenants.models import Person
from tenants.pages.forms import PageForm
from tenants.services.edits import (
    Basis,
    ChangedMeanwhile,
    changed_parts,
    require_unchanged,
    save_if_unchanged,
)

P = ParamSpec("P")
T = TypeVar("T")
# By a field's name, its text, or its chosen values with their words. Any other name is the label
# of a fact that the form rests on. All of it travels in the page, so it must hold no secret.
Stored: TypeAlias = Mapping[str, str | Mapping[Any, str]]


class EditingForm(PageForm):
    """`read` gets what is stored from the database, each time anew, and fills the fields.

    `locks` are the rows that whoever changes it locks, in their order. Call the service through
    `if_unchanged`, inside `showing_refusals`:

        form.if_unchanged(rename_tenant)(tenant, actor=actor, **form.cleaned_data)
    """

    # As in "The roles changed meanwhile".
    what: str
    # Without an id, since a page may have several of these forms.
    based_on = forms.CharField(widget=forms.HiddenInput({"id": False}), required=False)

    def __init__(self, typed: QueryDict | None, read: Callable[[], Stored], *locks: Model) -> None:
        super().__init__(typed)
        self._read_stored, self._locks = read, locks
        self._opened = self._read()
        self.meanwhile: list[str] = []
        for name, values in self._opened.items():
            self.initial[name] = list(values) if self._is_list(name) else next(iter(values))
        self.initial["based_on"] = signed(self._opened)

    def clean(self) -> dict[str, Any]:
        self.cleaned_data.pop("based_on", None)
        return self.cleaned_data

    def is_valid(self) -> bool:
        """A change may be the cause of an error, as when a ticked person has left."""
        if super().is_valid():
            return True
        if self.is_bound and self._basis() and changed_parts(self._basis() or {}, self._opened):
            self.refusal = refusal = ChangedMeanwhile(self.what, self._opened)
            self._catch_up(refusal)
        return False

    def if_unchanged(self, change: Callable[P, T]) -> Callable[P, T]:
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            return save_if_unchanged(
                lambda: change(*args, **kwargs),
                actor=cast(Person, kwargs["actor"]),
                what=self.what,
                based_on=self._basis(),
                read=self._read,
                locks=self._locks,
            )

        return checked

    def require_unchanged(self) -> None:
        """For a preview, which saves nothing and so needs no lock."""
        require_unchanged(self.what, self._basis(), self._opened)

    @contextmanager
    def showing_refusals(self, request: HttpRequest) -> Iterator[None]:
        with super().showing_refusals(request):
            yield
        if isinstance(self.refusal, ChangedMeanwhile):
            self._catch_up(self.refusal)

    def _catch_up(self, refusal: ChangedMeanwhile) -> None:
        """Say what changed, and put the person's own changes on top of it, for them to save."""
        before, now, typed = self._basis(), refusal.now, cast(QueryDict, self.data).copy()
        for name in changed_parts(before or {}, now):
            was, current = (before or {}).get(name, {}), now.get(name, {})
            label = str(self[name].label) if name in self.fields else name
            if before is None:
                self.meanwhile.append(f"{label}: now {_words(current) or 'set'}.")
            elif self._is_list(name):
                self.meanwhile.append(_list_change(label, was, current))
                ticked = set(typed.getlist(name))
                typed.setlist(name, sorted({*current} - ({*was} - ticked) | (ticked - {*was})))
            else:
                self.meanwhile.append(_value_change(label, was, current))
                if name in self.fields and typed.get(name, "").strip() == next(iter(was), ""):
                    typed[name] = next(iter(current), "")
        typed["based_on"] = signed(now)
        self.data = typed
        self.full_clean()
        self.add_error(None, refusal.detail)

    def _read(self) -> Basis:
        parts = {
            name: {part: f"“{part}”"} if isinstance(part, str) else part
            for name, part in self._read_stored().items()
            if part
        }
        return {
            name: {str(value): words for value, words in part.items()}
            for name, part in parts.items()
        }

    def _basis(self) -> Basis | None:
        """None for a form that is damaged, or that an earlier version of Waypost showed."""
        try:
            return cast(Basis, _signer().unsign_object(self.data.get("based_on", "")))
        except BadSignature:
            return None

    def _is_list(self, name: str) -> bool:
        return isinstance(self.fields.get(name), forms.MultipleChoiceField)


def signed(basis: Basis) -> str:
    return _signer().sign_object(basis, compress=True)


def _signer() -> Signer:
    return Signer(salt="what a form was based on")


def _list_change(label: str, was: dict[str, str], now: dict[str, str]) -> str:
    added = {value: words for value, words in now.items() if value not in was}
    removed = {value: words for value, words in was.items() if value not in now}
    both = (("added", added), ("removed", removed))
    return f"{label}: {'; '.join(f'{verb} {_words(values)}' for verb, values in both if values)}."


def _value_change(label: str, was: dict[str, str], now: dict[str, str]) -> str:
    if _words(was) == _words(now):
        return f"{label} was {'changed' if was and now else 'added' if now else 'removed'}."
    return f"{label}: now {_words(now) or 'none'}, before {_words(was) or 'none'}."


def _words(values: dict[str, str]) -> str:
    return ", ".join(sorted(filter(None, values.values())))
