"""Holds: what may not be removed, why, and who released it."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count, Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from audit.refusals import Invalid
from checkpoints.models import Hold
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import find_hold, holds_for, runs_for
from checkpoints.visibility.masking import fetch_secrets_of_holds
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.paging import slice_of, wants_csv
from records.descriptions.holds import describe_hold, describe_release
from records.pages.subjects import choices_of
from records.queries.holds import REFERENCES, shown_as_covered
from records.services.holds import hold_reference, hold_run, preview_hold, release_hold, view_hold
from tenants.access import Right, require
from tenants.models import Tenant
from tenants.pages.current import current_tenant, posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying, sent
from tenants.pages.sent_forms import give_an_address

_COLUMNS = (
    *("On", "Reference", "Run id", "Reason", "Placed by", "Placed at"),
    *("Released by", "Released at", "Reason for the release", "Hold id"),
)


class ReasonForm(PageForm):
    reason = prose_field(rows=3)


class TypedHoldForm(ReasonForm):
    scope = forms.ChoiceField(label="On a", choices=[(each, each.label) for each in REFERENCES])
    reference = forms.CharField(
        strip=False, help_text="Capitals and spaces matter only where they tell two users apart."
    )

    field_order = ["scope", "reference"]


class RunHoldForm(ReasonForm):
    what = forms.ChoiceField(widget=forms.RadioSelect)


@form_page
def holds_page(request: HttpRequest) -> HttpResponse:
    person, is_sent = signed_in(request), request.method == "POST"
    tenant = current_tenant(request, Right.HOLD if is_sent else Right.READ)
    form = TypedHoldForm(request.POST if is_sent else None)
    if form.is_valid():
        with form.showing_refusals(request):
            return _preview_or_place(request, tenant, form)
    if (status := request.GET.get("status", "")) not in ("", "released"):
        raise Invalid.field("status", "Use released, or leave it out.")
    holds = holds_for(person).filter(tenant=tenant, released_at__isnull=not status)
    holds = holds.order_by("-placed_at", "id")
    if wants_csv(request):
        log_listing(holds, "a list of holds, as CSV", actor=person)
        fetch_secrets_of_holds(holds)
        return csv_response("holds", _COLUMNS, map(_row, holds))
    # The holds that one job placed share a row.
    siblings = holds.filter(job=OuterRef("job"), id__lt=OuterRef("id"))
    page = slice_of(request, holds.exclude(Exists(siblings)))
    of_jobs = holds.filter(job__in=[hold.job_id for hold in page.rows if hold.job_id])
    sizes = dict(of_jobs.order_by().values_list("job").annotate(Count("id")))
    fetch_secrets_of_holds(page.rows)
    log_listing(page.rows, "a list of holds", actor=person)
    context = {"form": form, "page": page, "status": status}
    context["rows"] = [(hold, sizes.get(hold.job_id, 1)) for hold in page.rows]
    return render(request, "holds/list.html", context, status=form.http_status)


def _preview_or_place(request: HttpRequest, tenant: Tenant, form: TypedHoldForm) -> HttpResponse:
    person = signed_in(request)
    if digest := request.POST.get("digest", ""):
        with form.showing_refusals(request):
            hold = hold_reference(tenant, actor=person, digest=digest, **form.cleaned_data)
            return redirect_saying(request, "The hold is in force.", hold)
    else:
        give_an_address(request)
    description = None
    # A refusal that is about a field has taken it out, and the preview would repeat it.
    if form.cleaned_data.keys() == form.fields.keys():
        description = preview_hold(tenant, actor=person, **form.cleaned_data)
    context = {"form": form, "description": description}
    return render(request, "holds/preview.html", context, status=form.http_status)


def _row(hold: Hold) -> tuple[object, ...]:
    return (
        *(hold.scope, hold.run.name if hold.run else hold.reference, hold.run_id),
        *(hold.reason, hold.placed_by, hold.placed_at),
        *(hold.released_by, hold.released_at, hold.release_reason, hold.id),
    )


@form_page
def hold_page(request: HttpRequest, hold_id: UUID) -> HttpResponse:
    person = signed_in(request)
    hold = find_hold(person, hold_id)
    switch_to(request, hold.tenant_id)
    form = ReasonForm(posted_with(request, Right.HOLD, hold.tenant_id, hold.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            digest = request.POST.get("digest", "")
            release_hold(hold, actor=person, digest=digest, **form.cleaned_data)
            return redirect_saying(request, "You released this hold.", hold)
    view_hold(hold, actor=person)
    runs = shown_as_covered(hold, runs_for(person), person).order_by("-created_at", "id")
    if wants_csv(request):
        log_listing(runs, "the runs of a hold, as CSV", actor=person)
        rows = ((run.name, run.agent.name, run.created_at, run.id) for run in runs)
        return csv_response("hold", ("Run", "Agent", "Started", "Run id"), rows)
    page = slice_of(request, runs)
    log_listing(page.rows, "the runs of a hold", actor=person)
    context: dict[str, Any] = {"hold": hold, "form": form, "page": page}
    if not hold.released_at:
        context["kept"] = describe_hold(hold, person)
        context["description"] = describe_release(hold.tenant, [hold], person)
    return render(request, "holds/hold.html", context, status=form.http_status)


@form_page
def place_hold_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    require(person, Right.HOLD, run.tenant_id, stream=run.stream)
    choices = choices_of(run, *(scope.value for scope in REFERENCES))
    form = RunHoldForm(sent(request), initial={"what": request.GET.get("what", "run")})
    form.set_choices("what", [(name, choice.words) for name, choice in choices.items()])
    if form.is_valid():
        with form.showing_refusals(request):
            scope, reference, *_ = choices[form.cleaned_data["what"]]
            reason = form.cleaned_data["reason"]
            if scope == Hold.Scope.RUN:
                hold = hold_run(run, actor=person, reason=reason)
            else:
                hold = hold_reference(
                    run.tenant,
                    actor=person,
                    scope=scope,
                    reference=reference,
                    reason=reason,
                    is_picked=True,
                )
            return redirect_saying(request, "The hold is in force.", hold)
    view_run(run, actor=person, did="opened the form to place a hold")
    drafts = (
        Hold(tenant=run.tenant, scope=each.scope, run=run)
        if each.scope == Hold.Scope.RUN
        else Hold(tenant=run.tenant, scope=each.scope, reference=each.reference)
        for each in choices.values()
    )
    described = [describe_hold(hold, person, is_picked=True) for hold in drafts]
    context = {"run": run, "form": form, "choices": zip(form["what"], described, strict=True)}
    return render(request, "holds/place.html", context, status=form.http_status)
