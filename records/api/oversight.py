"""The oversight report."""

from datetime import date, datetime
from typing import Annotated, Any, TypedDict

from django.conf import settings
from django.utils import timezone

from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from records.report.periods import Period, chosen_period
from records.report.structure import Cells, Section, Table, plain
from records.services.oversight_report import make_report
from tenants.access import find_tenant
from tenants.models import Person


class PeriodData(TypedDict):
    since: str
    until: str


class FigureData(TypedDict):
    label: str
    meaning: str
    value: Any
    before: Any


class ReportColumnData(TypedDict):
    label: str
    meaning: str | None


class ReportRowData(TypedDict):
    cells: dict[str, Any]
    before: dict[str, Any]
    is_total: bool
    url: str | None


class ReportTableData(TypedDict):
    title: str
    note: str
    columns: dict[str, ReportColumnData]
    rows: list[ReportRowData]


class ReportSectionData(TypedDict):
    title: str
    about: str
    notes: list[str]
    figures: dict[str, FigureData]
    tables: dict[str, ReportTableData]


class OversightReportData(TypedDict):
    period: PeriodData
    before: PeriodData
    time_zone: str
    made_at: datetime
    notes: list[str]
    alerts: list[str]
    sections: dict[str, ReportSectionData]


class OversightReport(Endpoint):
    @route(answers={200: OversightReportData})
    def get(
        self,
        slug: str,
        *,
        month: Annotated[str, "Such as 2026-03, in place of the days"] = "",
        since: Annotated[date | None, "The first day. By default, the period has 30"] = None,
        until: Annotated[date | None, "The last day. By default, today"] = None,
    ) -> Answer:
        """Make the oversight report for a period, beside the period before

        Days are in the caller's time zone. Amounts are exact decimals as text, and lengths of time
        are whole seconds.
        """
        tenant = find_tenant(self.actor, slug)
        with timezone.override(self.actor.time_zone if isinstance(self.actor, Person) else None):
            report = make_report(tenant, chosen_period(month, since, until), actor=self.actor)
        data = OversightReportData(
            period=_period(report.scope.period),
            before=_period(report.scope.period.before),
            time_zone=report.time_zone,
            made_at=report.made_at,
            notes=report.notes,
            alerts=report.alerts,
            sections={each.key: _section(each) for each in report.sections},
        )
        return Answer(data)


def _period(period: Period) -> PeriodData:
    return {"since": str(period.first_day), "until": str(period.last_day)}


def _section(section: Section) -> ReportSectionData:
    return {
        "title": section.title,
        "about": section.about,
        "notes": section.notes,
        "figures": {
            key: {"label": label, "meaning": meaning, "value": plain(now), "before": plain(before)}
            for (key, label, meaning), now, before in section.figures
        },
        "tables": {each.key: _table(each) for each in section.tables},
    }


def _table(table: Table) -> ReportTableData:
    return {
        "title": table.title,
        "note": table.note,
        "columns": {
            key: {"label": label, "meaning": meaning or None}
            for key, label, meaning in table.columns
        },
        "rows": [
            {
                "cells": _cells(row.cells),
                "before": _cells(row.before),
                "is_total": row.is_total,
                "url": settings.WAYPOST_URL + row.url if row.url else None,
            }
            for row in table.rows
        ],
    }


def _cells(cells: Cells) -> dict[str, Any]:
    return {key: plain(each) for key, each in cells.items()}
