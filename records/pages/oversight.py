"""The Oversight page: one report to read, print or download."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from audit.refusals import Invalid
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.date_range import DaysForm
from checkpoints.web.pages.paging import wants_csv
from records.report.periods import Period, chosen_period
from records.report.presenting import csv_rows, shown_sections
from records.services.oversight_report import make_report
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in

_MONTHS_OFFERED = 13


class PeriodForm(DaysForm):
    month = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                self.cleaned_data["period"] = chosen_period(**self.cleaned_data)
            except Invalid as refusal:
                for name, said in refusal.errors.items():
                    self.add_error(None if name == "month" else name, said[0])
        return self.cleaned_data


@require_safe
def oversight_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    form, context = PeriodForm(request.GET), _periods_offered()
    if not form.is_valid():
        return render(request, "oversight/report.html", context | {"form": form}, status=400)
    period: Period = form.cleaned_data["period"]
    whole = wants_csv(request) or "whole" in request.GET
    report = make_report(tenant, period, actor=person, whole=whole)
    if wants_csv(request):
        name = f"oversight-{period.first_day}-to-{period.last_day}-made"
        return csv_response(name, ["Oversight report"], csv_rows(report, settings.WAYPOST_URL))
    context |= {
        "form": PeriodForm(initial={"since": period.first_day, "until": period.last_day}),
        "report": report,
        "period": period,
        "sections": list(shown_sections(report)),
    }
    return render(request, "oversight/report.html", context)


def _periods_offered() -> dict[str, Any]:
    today = timezone.localdate()
    months = [Period.of_month(today)]
    while len(months) < _MONTHS_OFFERED:
        months.append(months[-1].before)
    days = {"Today": 1, "7 days": 7, "30 days": 30, "90 days": 90}
    recent = {words: Period(today - timedelta(days=n - 1), today) for words, n in days.items()}
    return {"months": months, "presets": recent | {"Last month": months[1]}}
