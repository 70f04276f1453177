"""One job: what exactly is asked, the second person's answer, and its progress."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from audit.refusals import why_not
from checkpoints.jobs.services import jobs
from checkpoints.visibility.lookups import find_job
from checkpoints.web.pages.paging import wants_csv
from checkpoints.web.pages.parts import is_htmx
from tenants.access import may, require
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field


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
    reason = prose_field(required=False)
    digest = forms.CharField(required=False)


@form_page
def job_page(request: HttpRequest, job_id: UUID) -> HttpResponse:
    person = signed_in(request)
    job = find_job(person, job_id)
    switch_to(request, job.tenant_id)
    right_to_cancel = job.definition.right_to_cancel(person)
    if request.method == "POST":
        require(person, right_to_cancel, job.tenant_id, stream=job.stream)
    form = AnswerForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals(request):
            if form.cleaned_data["answer"] == "approve":
                resume, digest = form.cleaned_data["resume"], form.cleaned_data["digest"]
                jobs.approve_job(job, actor=person, resume=resume, digest=digest)
                messages.success(request, "You approved this job.")
            else:
                jobs.cancel_job(job, actor=person, reason=form.cleaned_data["reason"])
            return redirect(job)
    did = "downloaded the report of" if wants_csv(request) else ""
    jobs.view_job(job, actor=person, in_full=True, did=did)
    if wants_csv(request):
        return job.definition.report_csv(person)
    context = {
        "job": job,
        "form": form,
        "details": f"jobs/kinds/{job.kind}.html",
        "may_answer": may(person, right_to_cancel, job.tenant_id),
        "why_not_approve": why_not(require, person, job.right_to_approve, job.tenant_id)
        or why_not(jobs.require_second_person, job, person),
        "can_be_cancelled": not job.ended_at and not job.definition.why_not_cancellable,
        **job.definition.page_context(request, person),
    }
    return render(request, "jobs/job.html", context, status=form.http_status)


@require_safe
def job_progress(request: HttpRequest, job_id: UUID) -> HttpResponse:
    """Polled while the job is under way. When it has ended, the page loads its report."""
    job = find_job(signed_in(request), job_id)
    if not is_htmx(request):
        return redirect(job)
    if not job.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"job": job})
