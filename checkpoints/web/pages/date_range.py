"""A span of days in a form. Days are in the person's time zone, and both ends are included."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone

from tenants.pages.forms import PageForm


def day_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))],
        error_messages={"invalid": "Write the day as year-month-day, such as 2026-03-10."},
    )


def start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time()))


def day_after(day: date) -> date:
    return day + timedelta(days=1)


class DaysForm(PageForm):
    since = day_field("From")
    until = day_field("To")

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "This is before the first day.")
        return self.cleaned_data

    def span(self) -> dict[str, Any]:
        """The first moment and the first one past the end, each only if its day was given."""
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        days = {"since": since, "until": until and day_after(until)}
        return {name: start_of(day) for name, day in days.items() if day}
