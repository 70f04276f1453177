"""The Oversight page: charts of the backlog and of decisions, each with its table."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from operator import attrgetter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import dateformat, timezone
from django.views.decorators.http import require_safe

from audit.refusals import Invalid
from checkpoints.oversight.charts import bar_chart, column_chart
from checkpoints.oversight.queries import figures
from checkpoints.oversight.queries.figures import BacklogInterval, DecisionRow, Tally
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.date_range import DaysForm, day_after, start_of
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in

LONGEST_PERIOD_DAYS = 366
_USUAL_DAYS = 30
_MOST_BARS, _MOST_ROWS = 8, 100
_GROUPINGS: dict[str, Callable[[DecisionRow], str]] = {
    "rule": figures.rule_of,
    "agent": attrgetter("agent"),
    "reviewer": attrgetter("reviewer"),
}


class PeriodForm(DaysForm):
    """Left empty, it is the last 30 days."""

    def clean(self) -> dict[str, Any]:
        cleaned, today = super().clean(), timezone.localdate()
        if self.errors:
            return cleaned
        until = cleaned["until"] = min(cleaned["until"] or today, today)
        since = cleaned["since"] = cleaned["since"] or until - timedelta(days=_USUAL_DAYS - 1)
        if since > today:
            self.add_error("since", "This day has not come yet.")
        elif (until - since).days >= LONGEST_PERIOD_DAYS:
            self.add_error("since", f"A period takes up to {LONGEST_PERIOD_DAYS} days.")
        return cleaned


@require_safe
def oversight_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    form, today = PeriodForm(request.GET), timezone.localdate()
    presets = {"Today": 1, "7 days": 7, "30 days": 30, "90 days": 90, "Year": 365}
    context: dict[str, Any] = {
        "today": today,
        "presets": [(words, today - timedelta(days=days - 1)) for words, days in presets.items()],
    }
    if not form.is_valid():
        return render(request, "oversight/oversight.html", context | {"form": form}, status=400)

    since, until = form.cleaned_data["since"], form.cleaned_data["until"]
    unit, edges = _edges(since, until)
    decisions = figures.decisions_between(person, tenant, edges[0], edges[-1])
    intervals = figures.backlog(person, tenant, edges)
    log_listing([], f"the oversight figures for {since} to {until}", actor=person)
    if wants_csv(request):
        return _csv(request.GET.get("table", ""), intervals, decisions)

    pattern = "H:i" if unit == "hour" else "j M"
    labels = [dateformat.format(timezone.localtime(each.start), pattern) for each in intervals]
    labelled, waits = list(zip(labels, intervals, strict=True)), figures.waits(decisions)
    context |= {
        "form": PeriodForm(initial=form.cleaned_data),
        "since": since,
        "until": until,
        "unit": unit,
        "intervals": labelled,
        "waiting": intervals[-1].waiting_at_end,
        "backlog_chart": column_chart([(label, each.most_waiting) for label, each in labelled]),
        "missed": figures.missed_deadlines(person, tenant, edges[0], edges[-1]),
        "waits": waits,
        "waits_chart": column_chart(waits),
        "whole": figures.tally("", decisions),
        "nine_in_ten": figures.wait_within(decisions, 0.9),
        "groupings": [_grouping(name, decisions) for name in _GROUPINGS],
        "quick_seconds": figures.QUICK.seconds,
        "quick": slice_of(request, [each for each in decisions if each.is_quick], 10),
    }
    return render(request, "oversight/oversight.html", context)


def _edges(since: date, until: date) -> tuple[str, list[datetime]]:
    """Where each column starts, and the last one ends: at most now."""
    start, end = start_of(since), min(start_of(day_after(until)), timezone.now())
    days = (until - since).days + 1
    if days == 1:
        # Counted in UTC, since a day has 23 or 25 hours when the clocks change.
        unit, starts = "hour", [start.astimezone(UTC) + timedelta(hours=n) for n in range(25)]
    else:
        unit, step = ("day", 1) if days <= 92 else ("week", 7)
        starts = [start_of(since + timedelta(days=n)) for n in range(0, days, step)]
    return unit, [start, *(each for each in starts[1:] if each < end), end]


def _grouping(name: str, decisions: Sequence[DecisionRow]) -> dict[str, Any]:
    rows = figures.tallies(decisions, _GROUPINGS[name])
    kinds = ("approved", "edited", "rejected", "answered")
    bars = [(row.name, {kind: getattr(row, kind) for kind in kinds}) for row in rows[:_MOST_BARS]]
    return {"name": name, "count": len(rows), "rows": rows[:_MOST_ROWS], "chart": bar_chart(bars)}


def _csv(
    table: str, intervals: Sequence[BacklogInterval], decisions: Sequence[DecisionRow]
) -> HttpResponse:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    if table == "backlog":
        header = ("From", "Asked", "Closed", "Most waiting at once", "Waiting at the end")
        rows = [(e.start, e.asked, e.closed, e.most_waiting, e.waiting_at_end) for e in intervals]
    elif table == "waits":
        header, rows = ("Time to decide", "Decisions"), figures.waits(decisions)
    elif table == "quick":
        header = ("Approved at", "Reviewer", "Seconds", "Opened at", "Action", "Run", "Review id")
        rows = [
            (e.at, e.reviewer, _seconds(e.look), e.opened_at, e.action, e.run, e.review_id)
            for e in decisions
            if e.is_quick
        ]
    elif table in _GROUPINGS:
        header = (table.capitalize(), "Approved", "Edited", "Rejected", "Answered")
        header = (*header, "Approved within seconds", "Median seconds to decide")
        rows = [_tally_row(row) for row in figures.tallies(decisions, _GROUPINGS[table])]
    else:
        raise Invalid.field("table", "Use the CSV link beside a chart.")
    return csv_response(f"oversight-{table}", header, rows)


def _tally_row(row: Tally) -> tuple[object, ...]:
    counts = (row.approved, row.edited, row.rejected, row.answered, row.quick)
    return (row.name, *counts, _seconds(row.median_wait or timedelta()))


def _seconds(length: timedelta) -> int:
    return int(length.total_seconds())
