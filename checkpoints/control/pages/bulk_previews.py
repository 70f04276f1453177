"""Preview a stop or a rollback of many runs, and ask for it."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from checkpoints.control.pages.bulk_reports import report_csv
from checkpoints.control.queries.bulk import Filters
from checkpoints.control.queries.bulk_reports import totals_of_preview
from checkpoints.control.services.bulk import BulkChange, Preview, preview_bulk, request_bulk
from checkpoints.search.pages.selecting import SHARED_REASON, open_selection
from checkpoints.search.queries.search import suggestions
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page, prose_field


class RequestForm(PageForm):
    previewed_at = forms.DateTimeField(widget=forms.HiddenInput)
    understood = forms.BooleanField(
        label="I understand that the actions listed above stay done",
        error_messages={"required": "Tick this to confirm."},
    )
    reason = prose_field(help_text=SHARED_REASON)


class TargetForm(PageForm):
    before = forms.ChoiceField(label="Roll back to before")


def preview_or_ask(
    request: HttpRequest, change: BulkChange, preview: Preview, show: Callable[..., HttpResponse]
) -> HttpResponse:
    """`show` is given the status, and the context of `control/bulk_preview.html` as keywords."""
    listed = [*preview.runs, *preview.left_out]
    if wants_csv(request):
        return report_csv("preview", ((each, None) for each in listed))
    totals = totals_of_preview(preview.runs)
    ask = RequestForm(request.POST or None, initial={"previewed_at": preview.at.isoformat()})
    if not totals.actions:
        del ask.fields["understood"]
    if ask.is_valid():
        with ask.showing_refusals(request):
            job = request_bulk(
                change,
                actor=signed_in(request),
                previewed_at=min(ask.cleaned_data["previewed_at"], preview.at),
                reason=ask.cleaned_data["reason"],
            )
            return redirect(job)
    page = slice_of(request, listed, 25)
    return show(
        ask.http_status,
        ask=ask,
        filters=change.filters,
        source=change.selection and change.selection.scope.source,
        roll_back=change.roll_back,
        totals=totals,
        left_out=len(preview.left_out),
        page=page,
        rows=[(each, None) for each in page.rows],
    )


@form_page
def selection_page(request: HttpRequest, selection_id: UUID, act: str) -> HttpResponse:
    person, selection = open_selection(request, selection_id, act)
    form, filters, roll_back = None, Filters(), act == "rollback"

    def show(status: int, **context: Any) -> HttpResponse:
        context |= {"form": form, "roll_back": roll_back, "scope": selection.scope}
        context["total"] = len(selection.run_ids)
        return render(request, "control/selection.html", context, status=status)

    if roll_back:
        choices = [("match", "The match")] if selection.has_places else []
        choices += [
            (f"{name}:{value}", f"The {name} {value}")
            for name, values in suggestions(selection.runs(person)).items()
            for value in values
        ]
        if not choices:
            return show(200)
        before = request.GET.get("before", "match" if selection.has_places else None)
        form = TargetForm(None if before is None else {"before": before})
        form.set_choices("before", choices)
        if not form.is_valid():
            return show(form.http_status)
        name, _, value = form.cleaned_data["before"].partition(":")
        filters = Filters(**{name: value}) if value else filters
    change = BulkChange(selection.tenant, roll_back, filters, selection)
    return preview_or_ask(request, change, preview_bulk(change, actor=person), show)
