"""What holds, erasure and retention add to the pages of runs, cases and jobs."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.db.models import Count

from checkpoints.models import Hold, Job, JobItem, Run
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from records.queries.erasure import Subject, last_left_out, left_out_for
from records.queries.holds import holds_naming, holds_on, root_of
from records.queries.retention import Periods, current_retention
from records.services.retention import preview_retention
from tenants.access import may

register = template.Library()

Outcome = JobItem.Outcome


@register.simple_tag
def retention_of(run: Run) -> dict[str, Any]:
    return {
        "holds": holds_on(run.tenant_id, [run]).get(root_of(run), []),
        "left_out": last_left_out(run),
        "days": Periods.of(current_retention(run.tenant)).days_for(run.agent_id),
    }


@register.simple_tag
def holds_of_case(
    origin: Run, scope: str, reference: str, summaries: Iterable[tuple[Run, object]]
) -> list[Hold]:
    """Those on the case or customer itself, then any other that keeps one of the runs shown."""
    on_runs = holds_on(origin.tenant_id, [run for run, _ in summaries]).values()
    own = holds_naming(origin.tenant_id, scope, reference).select_related("stream", "placed_by")
    return list(dict.fromkeys([*own, *(hold for holds in on_runs for hold in holds)]))


@register.simple_tag(takes_context=True)
def erasure_report(context: template.RequestContext, job: Job) -> dict[str, Any]:
    items = job.items.select_related("run__agent").order_by("id")
    page = slice_of(context.request, items)
    runs = [item.run for item in page.rows]
    log_listing(runs, "the runs of an erasure", actor=context["person"])
    held = holds_on(job.tenant_id, runs)
    counts = dict(job.items.values_list("outcome").annotate(Count("id")))
    return {
        "subject": Subject.of(job),
        "page": page,
        "rows": [(item, held.get(root_of(item.run), [])) for item in page.rows],
        "erased": job.tombstones.count(),
        "kept": sum(counts.get(each, 0) for each in (Outcome.HELD, Outcome.RESTRICTED)),
        "left_out": left_out_for(context["person"], job.tenant).filter(job=job)[:100],
    }


@register.simple_tag(takes_context=True)
def retention_report(context: template.RequestContext, job: Job) -> dict[str, Any]:
    periods, person = Periods.from_request(job.request), context["person"]
    agents = job.tenant.agents.filter(id__in=list(periods.overrides)).order_by("name")
    is_open = not job.ended_at and may(person, job.right_to_approve, job.tenant_id)
    return {
        "days": periods.days,
        "overrides": [(agent, periods.days_for(agent.id)) for agent in agents],
        "effects": preview_retention(job.tenant, periods, actor=person) if is_open else None,
    }


@register.filter
def period(days: int | None) -> str:
    return f"{days:,} day{'s' * (days != 1)}" if days else "for ever"


@register.filter
def total_of(rows: Iterable[object], name: str) -> int:
    return sum(getattr(row, name) for row in rows)
