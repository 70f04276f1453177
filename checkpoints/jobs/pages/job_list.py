"""The Jobs page: background work, and what awaits a second person."""

from collections.abc import Sequence

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import Invalid
from checkpoints.models import Job
from checkpoints.visibility.lookups import jobs_for
from checkpoints.visibility.masking import items_with_secrets
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in

_TABS: dict[str, tuple[str, Sequence[str]]] = {
    "": ("All", Job.Status.values),
    "awaiting_approval": ("Need a second person", [Job.Status.AWAITING_APPROVAL]),
    "under_way": ("Under way", Job.ACTIVE),
    "done": ("Done", [Job.Status.DONE]),
    "failed": ("Failed", [Job.Status.FAILED]),
    "cancelled": ("Cancelled", [Job.Status.CANCELLED]),
}
_COLUMNS = (
    *("Job", "Status", "Run", "Steps done", "Steps", "Reason", "Asked by", "Asked at"),
    *("Approved by", "Approved at", "Ended at", "Job id"),
)


class JobFilters(forms.Form):
    status = forms.ChoiceField(choices=[(tab, tab) for tab in _TABS], required=False)
    kind = forms.ChoiceField(choices=Job.Kind.choices, required=False)


@require_safe
def jobs_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ_JOBS)
    filters = JobFilters(request.GET)
    if not filters.is_valid():
        raise Invalid({name: ["Choose one from the list of jobs."] for name in filters.errors})
    status, kind = filters.cleaned_data["status"], filters.cleaned_data["kind"]
    jobs = jobs_for(person).filter(tenant=tenant, status__in=_TABS[status][1])
    jobs = (jobs.filter(kind=kind) if kind else jobs).order_by("-created_at", "id")
    jobs = jobs.prefetch_related(items_with_secrets())
    if wants_csv(request):
        rows = list(jobs[: MOST_ROWS + 1])
        if len(rows) > MOST_ROWS:
            raise Invalid.field("filters", f"A CSV holds {MOST_ROWS:,} jobs. Choose one kind.")
        log_listing(rows, "a list of jobs, as CSV", actor=person)
        return csv_response("jobs", _COLUMNS, map(_row, rows))
    page = slice_of(request, jobs)
    log_listing(page.rows, "a list of jobs", actor=person)
    context = {
        "page": page,
        "tabs": [(tab, words) for tab, (words, _) in _TABS.items()],
        "status": status,
        "kinds": Job.Kind.choices,
        "kind": Job.Kind(kind) if kind else None,
        "suspended": tenant.agents.filter(suspended_at__isnull=False).count(),
    }
    return render(request, "jobs/jobs.html", context)


def _row(job: Job) -> tuple[object, ...]:
    return (
        *(job.get_kind_display(), job.get_status_display(), job.run and job.run.name),
        *(job.shown_steps_done, job.shown_steps, job.reason, job.asked_by, job.created_at),
        *(job.approved_by, job.approved_at, job.ended_at, job.id),
    )
