"""Erasure: what would go, asking for it, and the proof of what went."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import Invalid, NotFound
from checkpoints.jobs.services.jobs import view_job
from checkpoints.models import Job, Tombstone
from checkpoints.visibility.lookups import find_job
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.paging import slice_of, wants_csv
from records.pages.subjects import choices_of, user_at_its_agent
from records.queries.erasure import Scope, Subject, left_out_for, tombstones_for
from records.services.erasure import preview_erasure, request_erasure
from tenants.access import Right, may, require
from tenants.models import Person, Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying, sent
from tenants.pages.sent_forms import give_an_address

_RUNS_IN_A_PREVIEW = 200


class WhomForm(PageForm):
    scope = forms.ChoiceField(
        label="Erase a", choices=[(each, each.label) for each in Scope if each != Scope.RUN]
    )
    reference = forms.CharField(strip=False)
    agent = forms.ChoiceField(required=False)
    reveal_reason = forms.CharField(
        required=False,
        label="Reason for a reveal",
        help_text="Only for a reference that is masked, such as a card number.",
    )

    def __init__(self, person: Person, tenant: Tenant, sent: Any) -> None:
        super().__init__(sent)
        if not may(person, Right.REVEAL, tenant.id):
            del self.fields["reveal_reason"]
        names = tenant.agents.order_by("name").values_list("name", "name")
        self.set_choices("agent", [("", "Every agent"), *names])


class AskForm(PageForm):
    previewed_at = forms.DateTimeField(widget=forms.HiddenInput)
    digest = forms.CharField(required=False)
    reason = prose_field(
        rows=3,
        help_text="For the second person. It is erased with the runs, so note the job's id in "
        "your own file.",
    )


@require_safe
def erasures_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    tombstones = tombstones_for(person, tenant)
    if wants_csv(request):
        rows = list(tombstones[: MOST_ROWS + 1])
        if len(rows) > MOST_ROWS:
            raise Invalid.field("format", f"A CSV holds {MOST_ROWS:,} runs. Use the log's feed.")
        log_listing([each.run for each in rows], "the erased runs, as CSV", actor=person)
        header = ("Run id", "Agent", "Started", "Checkpoints", "Erased at", "Why", "Job id")
        return csv_response("erased", header, map(_row, rows))
    page, left_out = slice_of(request, tombstones), list(left_out_for(person, tenant)[:100])
    log_listing([each.run for each in (*page.rows, *left_out)], "the erased runs", actor=person)
    jobs = Job.objects.visible_to(person).filter(id__in=[each.job_id for each in page.rows])
    context = {"page": page, "left_out": left_out, "jobs": set(jobs.values_list("id", flat=True))}
    return render(request, "erasure/list.html", context)


def _row(tombstone: Tombstone) -> tuple[object, ...]:
    run = tombstone.run
    return (
        *(run.id, run.agent.name, run.created_at, run.head_seq),
        *(tombstone.erased_at, tombstone.get_cause_display(), tombstone.job_id),
    )


@require_safe
def receipt_download(request: HttpRequest, job_id: UUID) -> HttpResponse:
    person = signed_in(request)
    job = find_job(person, job_id)
    if job.kind != Job.Kind.ERASURE:
        raise NotFound("erasure")
    view_job(job, actor=person, in_full=True, did="downloaded the receipt of")
    items = job.items_for(person).select_related("run__agent")
    rows = (
        (item.run_id, item.run.agent.name, item.run.created_at, item.get_outcome_display(), job.id)
        for item in items
    )
    return csv_response("erasure", ("Run id", "Agent", "Started", "Outcome", "Job id"), rows)


@form_page
def new_erasure_page(request: HttpRequest) -> HttpResponse:
    """The preview is a POST too, which keeps the reference out of addresses."""
    tenant = current_tenant(request, Right.ERASE)
    whom = WhomForm(signed_in(request), tenant, sent(request))
    if whom.is_valid():
        with whom.showing_refusals(request):
            reason = whom.cleaned_data.pop("reveal_reason", "")
            subject = Subject(**whom.cleaned_data)
            return _preview_or_ask(request, tenant, subject, {"whom": whom}, reveal_reason=reason)
    return render(request, "erasure/new.html", {"whom": whom}, status=whom.http_status)


@form_page
def erase_run_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    require(person, Right.ERASE, run.tenant_id, stream=run.stream)
    choices = choices_of(run, "customer", "case", "user_id") | {"user_id": user_at_its_agent(run)}
    if (what := request.GET.get("what", "run")) not in choices:
        raise NotFound("customer or case of this run")
    scope, reference, _, agent = choices[what]
    subject = Subject(scope, reference, agent)
    context = {"run": run, "choices": choices, "what": what}
    return _preview_or_ask(request, run.tenant, subject, context, is_picked=True)


def _preview_or_ask(
    request: HttpRequest, tenant: Tenant, subject: Subject, context: dict[str, Any], **how: Any
) -> HttpResponse:
    person = signed_in(request)
    form = AskForm(request.POST if "previewed_at" in request.POST else None)
    if form.is_valid():
        with form.showing_refusals(request):
            job = request_erasure(tenant, subject, actor=person, **how, **form.cleaned_data)
            return redirect_saying(request, "Nothing is erased until this is approved.", job)
    if not form.is_bound:
        give_an_address(request)
    preview = preview_erasure(tenant, subject, actor=person, **how)
    context |= {"form": form, "preview": preview, "description": preview.description}
    context["rows"] = preview.runs[:_RUNS_IN_A_PREVIEW]
    return render(request, "erasure/new.html", context, status=form.http_status)
