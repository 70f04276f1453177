"""Export a run, a case, a customer, a user or a selection as an evidence pack."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from audit.refusals import NotFound
from checkpoints.models import Run
from checkpoints.runs.services.viewing import view_run
from checkpoints.search.pages.selecting import open_selection, preview_context
from checkpoints.search.queries.references import noun_of, references_of
from checkpoints.search.queries.selections import Selection, select_filed, select_run
from checkpoints.visibility.lookups import find_job
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.parts import whole_number
from records.downloads import pack_response
from records.services import exports
from tenants.access import Right, require
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, sent


class ExportForm(PageForm):
    reveal = forms.BooleanField(
        required=False,
        label="Reveal masked values",
        help_text="The pack then shows card numbers, account numbers and secrets, and holds every "
        "state exactly as it was saved. Only you can download it.",
    )
    reason = prose_field(
        required=False,
        help_text="It goes in the report and on the record. A revealed pack needs one.",
    )


@form_page
def run_export_page(request: HttpRequest, run_id: UUID, subject: str) -> HttpResponse:
    """`subject` is "run", or else the run's "case", "customer" or "user_id"."""
    person, run = open_run(request, run_id)
    require(person, Right.EXPORT, run.tenant_id, stream=run.stream)
    if subject == "run":
        selection = select_run(run)
    else:
        reference = _filing(request, run, subject)
        selection = select_filed(run.tenant, person, subject, reference, masked_too=True)
    form = ExportForm(sent(request))
    if response := _export(request, form, selection):
        return response
    view_run(run, actor=person, did="opened the form to export evidence")
    context = {"scope": selection.scope, "total": len(selection.run_ids)}
    return _page(request, "evidence/export.html", form, run=run, subject=subject, **context)


@form_page
def selection_export_page(request: HttpRequest, selection_id: UUID) -> HttpResponse:
    _, selection = open_selection(request, selection_id, "export")
    form = ExportForm(sent(request))
    return _export(request, form, selection) or _page(
        request, "evidence/selection.html", form, **preview_context(request, selection)
    )


@require_GET
@never_cache
def download_page(request: HttpRequest, job_id: UUID) -> StreamingHttpResponse:
    job = find_job(signed_in(request), job_id)
    switch_to(request, job.tenant_id)
    return pack_response(job, signed_in(request))


def _filing(request: HttpRequest, run: Run, subject: str) -> str:
    try:
        return references_of(run, subject)[(whole_number(request, "n") or 1) - 1]
    except IndexError:
        raise NotFound(noun_of(subject)) from None


def _export(request: HttpRequest, form: ExportForm, selection: Selection) -> HttpResponse | None:
    if form.is_valid():
        with form.showing_refusals(request):
            asked = {name: form.cleaned_data[name] for name in ("reveal", "reason")}
            return redirect(exports.request_export(selection, actor=signed_in(request), **asked))
    return None


def _page(request: HttpRequest, template: str, form: ExportForm, **context: Any) -> HttpResponse:
    context |= {"form": form, "most_runs": settings.MAX_PACK_RUNS, "days": settings.PACK_DAYS}
    return render(request, template, context, status=form.http_status)
