"""One job: what exactly is asked, the second person's answer, and its progress.

A kind's details come from `templates/jobs/kinds/<kind>.html`, which gets `job`. A kind of another
app gathers whatever else it shows with that app's template tags.
"""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from audit.refusals import Forbidden, NotFound
from checkpoints.content.parsing.values import load
from checkpoints.control.pages.bulk_reports import report_csv
from checkpoints.control.queries import bulk_reports
from checkpoints.control.services.rollback import picked_up_since
from checkpoints.jobs.services.jobs import (
    approve_job,
    cancel_job,
    require_second_person,
    right_to_cancel,
    view_job,
)
from checkpoints.models import Job
from checkpoints.policy.pages.draft import effect_of
from checkpoints.policy.queries import proposal_of
from checkpoints.visibility.lookups import find_job
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of, wants_csv
from checkpoints.web.pages.parts import is_swap
from tenants.access import may, require
from tenants.models import Person
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm

_BULK = (Job.Kind.BULK_STOP, Job.Kind.BULK_ROLLBACK)


class AnswerForm(PageForm):
    answer = forms.ChoiceField(
        choices=[("approve", "Approve"), ("cancel", "Cancel")], widget=forms.HiddenInput
    )
    resume = forms.BooleanField(
        required=False,
        label="Approve the resumes too",
        help_text="Each run that this job rolls back then goes on without a review of its own. "
        "Otherwise each waits in the queue. A run that was stopped before always waits.",
    )
    reason = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))


@require_http_methods(["GET", "HEAD", "POST"])
def job_page(request: HttpRequest, job_id: UUID) -> HttpResponse:
    person = signed_in(request)
    job = find_job(person, job_id)
    switch_to(request, job.tenant_id)
    if request.method == "POST":
        require(person, right_to_cancel(job, person), job.tenant_id, stream=job.stream)
    form = AnswerForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals(request):
            if form.cleaned_data["answer"] == "approve":
                approve_job(job, actor=person, resume=form.cleaned_data["resume"])
                messages.success(request, "You approved this job.")
            else:
                cancel_job(job, actor=person, reason=form.cleaned_data["reason"])
            return redirect(job)
    view_job(job, actor=person, in_full=True)
    if wants_csv(request):
        return _report(job, person)
    context = {
        "job": job,
        "form": form,
        "details": f"jobs/kinds/{job.kind}.html",
        "may_answer": may(person, right_to_cancel(job, person), job.tenant_id),
        "why_not_approve": _why_not_approve(job, person),
        "can_be_cancelled": not job.ended_at and job.kind != Job.Kind.ROLLBACK,
    }
    if details := _DETAILS.get(job.kind):
        context |= details(request, job)
    return render(request, "jobs/job.html", context, status=form.http_status)


@require_safe
def job_progress(request: HttpRequest, job_id: UUID) -> HttpResponse:
    """Polled while the job is under way. When it has ended, the page loads its report."""
    job = find_job(signed_in(request), job_id)
    if not is_swap(request):
        return redirect(job)
    if not job.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"job": job})


def _why_not_approve(job: Job, person: Person) -> str:
    try:
        require(person, job.right_to_approve, job.tenant_id)
        require_second_person(job, person)
    except Forbidden as refusal:
        return refusal.detail
    return ""


def _report(job: Job, person: Person) -> HttpResponse:
    if job.kind not in _BULK:
        raise NotFound("report")
    items = list(bulk_reports.items_of(job))
    log_listing([item.run for item in items], "the runs of a bulk job, as CSV", actor=person)
    return report_csv("job", bulk_reports.as_intended(job, items))


def _policy(request: HttpRequest, job: Job) -> dict[str, Any]:
    context = {"proposal": proposal_of(job)}
    awaits = job.status == Job.Status.AWAITING_APPROVAL
    if awaits and may(signed_in(request), job.right_to_approve, job.tenant_id):
        return context | effect_of(request, job.tenant, job.request)
    return context


def _four_eyes(request: HttpRequest, job: Job) -> dict[str, Any]:
    return {"turn_on": load(job.request) is True}


def _bulk(request: HttpRequest, job: Job) -> dict[str, Any]:
    page = slice_of(request, bulk_reports.items_of(job))
    runs = [item.run for item in page.rows]
    log_listing(runs, "the runs of a bulk job", actor=signed_in(request))
    return {
        "selection": bulk_reports.selection_of(job),
        "totals": bulk_reports.totals_of_job(job),
        "outcomes": bulk_reports.outcomes_of(job) if job.approved_at else [],
        "page": page,
        "rows": bulk_reports.as_intended(job, page.rows),
        "roll_back": job.kind == Job.Kind.BULK_ROLLBACK,
    }


def _rollback(request: HttpRequest, job: Job) -> dict[str, Any]:
    rollback = job.rollbacks.get()
    stay_done = picked_up_since(rollback.target).filter(released_at__lte=rollback.created_at)
    return {"rollback": rollback, "page": slice_of(request, stay_done)}


_DETAILS: dict[str, Callable[[HttpRequest, Job], dict[str, Any]]] = {
    Job.Kind.POLICY: _policy,
    Job.Kind.FOUR_EYES: _four_eyes,
    Job.Kind.BULK_STOP: _bulk,
    Job.Kind.BULK_ROLLBACK: _bulk,
    Job.Kind.ROLLBACK: _rollback,
}
