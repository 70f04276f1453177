"""What this app adds to the pages of apps that may not import it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django import template

from checkpoints.content.display.visible_text import visible
from checkpoints.models import Hold, Recovery, Run
from checkpoints.visibility.masking import fetch_secrets_of_holds
from records.queries.erasure import last_left_out
from records.queries.holds import holds_naming, holds_on, root_of
from records.queries.integrity import integrity_status
from records.queries.retention import Periods, current_retention, due_roots
from records.report.structure import Cell
from tenants.models import Tenant
from tenants.templatetags.times import duration, moment

register = template.Library()
register.simple_tag(integrity_status)


@register.simple_tag
def retention_of(run: Run) -> dict[str, Any]:
    return {
        "holds": holds_on(run.tenant_id, [run]).get(root_of(run), []),
        "left_out": last_left_out(run),
        "days": Periods.of(current_retention(run.tenant)).days_for(run.agent_id),
    }


@register.simple_tag
def period_passed_by(run: Run) -> int | None:
    """The days of the retention that the run's family is past, if it is."""
    periods = Periods.of(current_retention(run.tenant))
    is_due = due_roots(run.tenant, periods).filter(id=root_of(run)).exists()
    return periods.days_for(run.agent_id) if is_due else None


@register.simple_tag
def holds_of_case(
    origin: Run, scope: str, reference: str, summaries: Iterable[tuple[Run, object]]
) -> list[Hold]:
    """The holds on the case or customer itself, then any others on the runs shown."""
    on_runs = holds_on(origin.tenant_id, [run for run, _ in summaries]).values()
    own = holds_naming(origin.tenant_id, scope, reference).select_related("stream", "placed_by")
    fetch_secrets_of_holds(own, beside_runs=True)
    return list(dict.fromkeys([*own, *(hold for holds in on_runs for hold in holds)]))


@register.filter
def period(days: int | None) -> str:
    return f"{days:,} day{'s' * (days != 1)}" if days else "for ever"


@register.simple_tag
def open_recovery(tenant: Tenant) -> Recovery | None:
    return tenant.recoveries.open().order_by("created_at").first()


@register.filter
def report_cell(cell: Cell) -> str:
    """A number is shown digit for digit. Text is masked already."""
    if isinstance(cell, int | Decimal):
        return f"{Decimal(cell):,f}"
    if isinstance(cell, datetime):
        return moment(cell)
    if isinstance(cell, timedelta):
        return duration(cell)
    return "–" if cell is None else visible(cell)
