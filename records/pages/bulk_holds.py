"""Hold the runs of a selection, and release them together."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from checkpoints.content.display.descriptions import Description
from checkpoints.jobs.services.jobs import view_job
from checkpoints.models import Hold, Job
from checkpoints.search.pages.selecting import SHARED_REASON, open_selection, preview_context
from checkpoints.visibility.lookups import find_job
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of
from records.descriptions.holds import describe_holds, describe_release
from records.services.bulk_holds import request_holds, request_release
from tenants.access import Right
from tenants.models import Person
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, sent


class SharedReasonForm(PageForm):
    reason = prose_field(help_text=SHARED_REASON)


@form_page
def hold_selection_page(request: HttpRequest, selection_id: UUID) -> HttpResponse:
    person, selection = open_selection(request, selection_id, "hold")
    form = SharedReasonForm(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            return redirect(request_holds(selection, actor=person, **form.cleaned_data))
    context = preview_context(request, selection) | {"form": form}
    context["description"] = describe_holds(selection.runs(person), person)
    return render(request, "holds/selection.html", context, status=form.http_status)


@require_POST
def release_holds_page(request: HttpRequest, job_id: UUID) -> HttpResponse:
    person = signed_in(request)
    job = find_job(person, job_id)
    switch_to(request, job.tenant_id)
    form = SharedReasonForm(posted_with(request, Right.HOLD, job.tenant_id, job.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            digest = request.POST.get("digest", "")
            return redirect(request_release(job, actor=person, digest=digest, **form.cleaned_data))
    context = {"job": job, "form": form, "description": _release_of(job, person)}
    view_job(job, actor=person, in_full=True)
    return render(request, "holds/release.html", context, status=form.http_status)


def _release_of(job: Job, person: Person) -> Description | None:
    holds = list(Hold.objects.visible_to(person).in_force().filter(job=job))
    return describe_release(job.tenant, holds, person) if holds and not job.is_active else None


def holds_job_context(request: HttpRequest, job: Job, person: Person) -> dict[str, Any]:
    page = slice_of(request, job.items_for(person).select_related("run__agent", "run__stream"))
    runs = [item.run for item in page.rows]
    log_listing(runs, "the runs of a job for holds", actor=person)
    placed = Hold.objects.visible_to(person).filter(job=job)
    holds = {hold.run_id: hold for hold in placed.filter(run__in=runs)}
    return {
        "page": page,
        "rows": [(item, holds.get(item.run_id)) for item in page.rows],
        "in_force": placed.in_force().count(),
        "release_description": _release_of(job, person),
        "release": SharedReasonForm(auto_id="release-%s"),
    }


def holds_job_csv(job: Job, person: Person) -> HttpResponse:
    items = list(job.items_for(person).select_related("run__agent", "run__stream"))
    log_listing([item.run for item in items], "the runs of a job for holds, as CSV", actor=person)
    rows = (
        (item.run.name, item.run.agent.name, item.get_outcome_display(), item.run_id)
        for item in items
    )
    return csv_response("job", ("Run", "Agent", "Outcome", "Run id"), rows)
