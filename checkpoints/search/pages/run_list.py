"""The Runs page: search and filter runs, download the list, or act on it."""

import time
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from audit.refusals import Invalid
from checkpoints.models import Run, Source
from checkpoints.runs.pages.reveal import MINUTES
from checkpoints.runs.queries.filters import STATUSES, filter_runs
from checkpoints.search.pages import results
from checkpoints.search.pages.selecting import hand_over, wants_selection
from checkpoints.search.queries import search
from checkpoints.search.queries.references import MOST_RUNS
from checkpoints.search.queries.selections import Match
from checkpoints.search.services.finding import BoxSearch
from checkpoints.visibility.lookups import find_run
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.date_range import DaysForm, day_field
from checkpoints.web.pages.masked_search import AddressedSearchForm
from checkpoints.web.pages.paging import wants_csv
from tenants.access import Right
from tenants.models import Person, Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page

_FILTERS = ("status", "agent", *search.FILTER_TAGS, "since", "until")
_SPEAKERS = {
    "": "Anyone",
    "user": "Said by the user",
    "agent": "Said by the agent",
    "tool": "Said by a tool",
    "system": "System prompt",
}


def _tag(name: str) -> forms.CharField:
    attrs = {"list": f"{name}-suggestions", "placeholder": "Any", "autocomplete": "off"}
    return forms.CharField(required=False, max_length=255, widget=forms.TextInput(attrs=attrs))


class SearchForm(AddressedSearchForm, DaysForm):
    masked_fields = ("q", "reason", *search.FILTER_TAGS)

    q = forms.CharField(required=False, max_length=2_000)
    said_by = forms.ChoiceField(
        required=False, choices=[*_SPEAKERS.items()], widget=forms.HiddenInput
    )
    reason = results.reason_field()
    cursor = forms.CharField(required=False, widget=forms.HiddenInput)
    partial = forms.BooleanField(required=False, widget=forms.HiddenInput)
    before = forms.UUIDField(required=False, widget=forms.HiddenInput)
    after = forms.UUIDField(required=False, widget=forms.HiddenInput)
    status = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((each, each.capitalize()) for each in STATUSES)]
    )
    agent = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "There is no such agent here."}
    )
    rule, model, version = map(_tag, search.FILTER_TAGS)
    since, until = day_field("Active from"), day_field("Active until")

    def __init__(
        self, request: HttpRequest, tenant: Tenant, query: QueryDict | None = None
    ) -> None:
        super().__init__(request, tenant, query)
        names = tenant.agents.order_by("name").values_list("name", flat=True)
        self.set_choices("agent", [("", "Any"), *((name, name) for name in names)])

    def filtered(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        given = {name: self.cleaned_data[name] for name in _FILTERS if self.cleaned_data[name]}
        given |= self.span()
        for name in given.keys() & search.FILTER_TAGS:
            given[name] = search.as_spelled(runs, name, given[name])
        return filter_runs(runs, signed_in(self.request), **given)

    def run_named(self, field: str) -> Run | None:
        run_id = self.cleaned_data[field]
        return find_run(signed_in(self.request), run_id) if run_id else None

    @property
    def may_be_a_phrase(self) -> bool:
        text = self.cleaned_data["q"]
        return " " in text and "q" not in self.typed and set(text).isdisjoint('"“”„«»')

    @property
    def reveal_reason(self) -> str:
        """Empty once the reveal has lasted as long as that of a run does."""
        is_open = time.time() < self.vouched.get("posted_at", 0) + MINUTES * 60
        return self.cleaned_data["reason"] if is_open else ""


@form_page
def runs_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    # The buttons that act on results post to the address of the search.
    form = SearchForm(request, tenant, request.GET if wants_selection(request) else None)
    if form.needs_redirect:
        # Only the person's own post starts a reveal, which a link from elsewhere must not.
        return redirect(form.address(posted_at=time.time() if request.POST.get("reason") else 0))
    suggestions = search.suggestions(Run.objects.visible_to(person).filter(tenant=tenant))
    empty = set(search.FILTER_TAGS) - suggestions.keys()
    context: dict[str, Any] = {
        "form": form,
        "filters": [form[name] for name in _FILTERS if name not in empty or form[name].value()],
        "filtered": any(form[name].value() for name in _FILTERS),
        "suggestions": suggestions,
        "minutes": MINUTES,
    }
    if form.is_valid():
        with form.showing_refusals(request):
            runs = form.filtered(search.listed_runs(person, tenant))
            answer = _search if form.cleaned_data["q"] else _list
            if isinstance(shown := answer(request, form, runs), HttpResponse):
                return shown
            context |= shown
    return render(request, "search/run_list.html", context, status=form.http_status)


def _list(
    request: HttpRequest, form: SearchForm, runs: QuerySet[Run]
) -> HttpResponse | dict[str, Any]:
    person = signed_in(request)
    if wants_selection(request):
        ids = runs.values_list("id", flat=True)[: _most_selected()]
        return hand_over(request, form.tenant, Source.RUNS, map(Match, ids))
    if wants_csv(request):
        return _download(runs, person)
    page = search.page_of(runs, form.run_named("before"), form.run_named("after"))
    log_listing(page.runs, "a list of runs", actor=person)
    total = None if page.has_newer or page.has_older else len(page.runs)
    return {"page": page, "total": total, "columns": search.references_among(page.runs)}


def _search(
    request: HttpRequest, form: SearchForm, runs: QuerySet[Run]
) -> HttpResponse | dict[str, Any]:
    given, reason = form.cleaned_data, form.reveal_reason
    box = BoxSearch(
        form.tenant,
        runs,
        given["q"],
        signed_in(request),
        given["said_by"],
        reason,
        given["partial"],
    )
    if wants_selection(request):
        everything = results.to_select(box.all(_most_selected()))
        return hand_over(request, form.tenant, Source.SEARCH, everything)
    if wants_csv(request):
        if len(matches := list(box.all(MOST_RUNS + 1))) > MOST_RUNS:
            raise Invalid.field(
                "since", f"A download holds {MOST_RUNS:,} results. Choose fewer days."
            )
        rows = (results.cells_of_match(request, match) for match in matches)
        return csv_response("runs", (*results.COLUMNS, *results.MATCH_COLUMNS), rows)
    found = box.page(before=form.run_named("before"), cursor=given["cursor"])
    is_first = not (given["before"] or given["cursor"])
    is_only = is_first and not (found.before or found.cursor)
    return {
        "found": found,
        "is_first": is_first,
        "total": len(found.matches) if is_only else None,
        "columns": search.references_among(match.run for match in found.matches),
        "speakers": _SPEAKERS,
        "may_be_a_phrase": not found.exact and form.may_be_a_phrase,
        "revealed": bool(reason),
        "progress": results.progress_of(box.content, runs),
    }


def _most_selected() -> int:
    """Enough to be refused by whichever limit applies."""
    return max(settings.MAX_BULK_RUNS, settings.MAX_PACK_RUNS) + 1


def _download(runs: QuerySet[Run], person: Person) -> HttpResponse:
    if runs[MOST_ROWS:].exists():
        raise Invalid.field("since", f"A download holds {MOST_ROWS:,} runs. Choose fewer days.")
    rows = list(runs.order_by("-created_at", "-id"))
    log_listing(rows, "a download of runs", actor=person)
    return csv_response("runs", results.COLUMNS, map(results.cells_of, rows))
