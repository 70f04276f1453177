"""The Actions page's form. It offers only the filters that have something to choose."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from django.urls import reverse
from django.utils import timezone

from checkpoints.actions.comparisons import Comparison, letters, read_comparisons
from checkpoints.actions.queries import OVERRULED, STATUSES, choices_for
from checkpoints.actions.services import ANY, ActionList
from checkpoints.content.grounds.shown import LABELS
from checkpoints.web.pages.date_range import DaysForm
from checkpoints.web.pages.masked_search import AddressedSearchForm
from tenants.models import Person, Tenant

_CHOSEN = ("status", "agent", "rule", "decided_by", "warning")
_FILTERS = ("name", *_CHOSEN, "since", "until")


def _choice() -> forms.ChoiceField:
    messages = {"invalid_choice": "Choose one from the list."}
    return forms.ChoiceField(required=False, error_messages=messages)


class ActionFilters(AddressedSearchForm, DaysForm):
    masked_fields = ("where", "name")

    where = forms.CharField(required=False, max_length=500)
    name = forms.CharField(
        label="Action",
        required=False,
        max_length=255,
        widget=forms.TextInput({"list": "names", "placeholder": "All", "autocomplete": "off"}),
    )
    status, agent, rule, decided_by, warning = (_choice() for _ in _CHOSEN)
    before = forms.UUIDField(required=False, widget=forms.HiddenInput)
    after = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, request: HttpRequest, person: Person, tenant: Tenant, query: QueryDict | None = None
    ) -> None:
        super().__init__(request, tenant, query)
        self.person = person
        self.comparisons: list[Comparison] = []
        self.choices = found = choices_for(person, tenant)
        warnings = {ANY, *found.warnings} if found.warnings else set()
        self._useful = {"name": len(found.names) > 1 or not found.is_all}
        offers: list[tuple[str, dict[str, str], set[str]]] = [
            ("status", STATUSES, found.statuses),
            ("agent", _labelled(found.all_agents), found.agents),
            ("rule", _labelled(found.all_rules), found.rules),
            ("warning", {ANY: "Any warning", **LABELS}, warnings),
        ]
        for name, every, used in offers:
            self._offer(name, every, used if found.is_all else set(every))
        self._offer("decided_by", _labelled(found.all_people), found.deciders)

    def _offer(self, name: str, every: dict[str, str], used: set[str]) -> None:
        """What was chosen stays on offer, so that an old link gives an empty list and no error."""
        offered = {*used, self.data.get(name)}
        choices = [(value, label) for value, label in every.items() if value in offered]
        self.set_choices(name, [("", "All"), *choices])
        # Every action has a status and an agent, so choosing the only one would narrow nothing.
        self._useful[name] = len(choices) > (name in ("status", "agent"))

    @property
    def filters(self) -> list[forms.BoundField]:
        return [self[name] for name in _FILTERS if self._useful.get(name, True) or self[name].data]

    @property
    def is_narrowed(self) -> bool:
        return self.has_expired or any(self[name].data for name in ("where", *_FILTERS))

    def clean(self) -> dict[str, Any]:
        super().clean()
        if typed := self.cleaned_data.get("where"):
            try:
                self.comparisons = read_comparisons(typed)
            except ValueError as error:
                self.add_error("where", str(error))
        return self.cleaned_data

    def actions(self) -> ActionList:
        chosen = {name: self.cleaned_data[name] for name in _CHOSEN} | self.span()
        return ActionList(self.tenant, actor=self.person, name=self._name(), **chosen)

    def _name(self) -> str:
        """As the agent spells it, where it was typed as pages show it."""
        typed: str = self.cleaned_data["name"]
        alike = [each for each in self.choices.names if typed and letters(each) == letters(typed)]
        return alike[0] if len(alike) == 1 else typed


def overruled_periods(tenant: Tenant) -> dict[str, str]:
    """Addresses of what reviewers rejected or edited, for both meanings of "last month"."""
    today = timezone.localdate()
    last = today.replace(day=1) - timedelta(days=1)
    periods = {
        "In the last 30 days": (today - timedelta(days=29), today),
        f"Last month, {last:%B}": (last.replace(day=1), last),
    }
    return {
        words: reverse(
            "actions",
            query={"status": OVERRULED, "since": since, "until": until, "tenant": tenant.slug},
        )
        for words, (since, until) in periods.items()
    }


def _labelled(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in sorted(names, key=str.casefold)}
