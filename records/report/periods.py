"""The days that a report covers, in the reader's time zone, and the days it is compared with."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from django.db.models import Q
from django.utils import dateformat, timezone

from audit.refusals import Invalid
from checkpoints.web.pages.date_range import day_after, start_of

LONGEST_DAYS = 366
_USUAL_DAYS = 30
_EARLIEST = date(1970, 1, 1)


@dataclass(frozen=True)
class Period:
    first_day: date
    last_day: date

    @classmethod
    def of_month(cls, day: date) -> Self:
        return cls(day.replace(day=1), _first_of_month(day, 1) - timedelta(days=1))

    @property
    def start(self) -> datetime:
        return start_of(self.first_day)

    @property
    def end(self) -> datetime:
        """The first moment that is past it."""
        return start_of(day_after(self.last_day))

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def months(self) -> int:
        """How many calendar months it is, or 0 if it begins or ends inside one."""
        first, after = self.first_day, day_after(self.last_day)
        is_whole = first.day == after.day == 1
        return 12 * (after.year - first.year) + after.month - first.month if is_whole else 0

    @property
    def is_over(self) -> bool:
        return self.end <= timezone.now()

    @property
    def before(self) -> "Period":
        """As many calendar months before it, or else as many days."""
        if self.months:
            first = _first_of_month(self.first_day, -self.months)
        else:
            first = self.first_day - timedelta(days=self.days)
        return Period(first, self.first_day - timedelta(days=1))

    def holds(self, field: str) -> Q:
        return Q(**{f"{field}__gte": self.start, f"{field}__lt": self.end})

    def __str__(self) -> str:
        if self.months == 1:
            return dateformat.format(self.first_day, "F Y")
        days = dict.fromkeys([self.first_day, self.last_day])
        return " to ".join(dateformat.format(day, "j M Y") for day in days)


def chosen_period(month: str = "", since: date | None = None, until: date | None = None) -> Period:
    """Without `until` it ends today, and without `since` it has 30 days."""
    today = timezone.localdate()
    if month and (since or until):
        raise Invalid.field("month", "Give a month or the days, not both.")
    if month:
        period = Period.of_month(_first_day_of(month))
    else:
        until = max(until or today, _EARLIEST)
        period = Period(since or min(until, today) - timedelta(days=_USUAL_DAYS - 1), until)
    field = "month" if month else "since"
    if period.first_day > today:
        raise Invalid.field(field, f"This {'month' if month else 'day'} has not come yet.")
    if period.first_day < _EARLIEST:
        raise Invalid.field(field, f"This must be in {_EARLIEST.year} or later.")
    if period.days < 1:
        raise Invalid.field("until", "This is before the first day.")
    if period.days > LONGEST_DAYS:
        raise Invalid.field(field, f"A period takes up to {LONGEST_DAYS} days.")
    return period


def _first_day_of(month: str) -> date:
    if typed := re.fullmatch(r"([12][0-9]{3})-(0?[1-9]|1[0-2])", month.strip()):
        return date(int(typed[1]), int(typed[2]), 1)
    raise Invalid.field("month", "Write the month as year-month, such as 2026-03.")


def _first_of_month(day: date, months_on: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months_on, 12)
    return date(year, month + 1, 1)
