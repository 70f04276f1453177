"""The Runs page: search and filter runs, and download the list."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from audit.refusals import Invalid
from checkpoints.content.parsing.search_terms import words
from checkpoints.models import Run
from checkpoints.runs.queries.filters import STATUSES, filter_runs
from checkpoints.search.queries import search
from checkpoints.visibility.lookups import find_run
from checkpoints.visibility.masking import masked
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.date_range import DaysForm, day_field
from checkpoints.web.pages.masked_search import AddressedSearchForm
from checkpoints.web.pages.paging import wants_csv
from tenants.access import Right
from tenants.models import Person, Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page

COLUMNS = (
    *("Run", "Customer", "Case", "User", "Agent", "Status", "Last step", "Checkpoints"),
    *("Started", "Ended", "Card data", "Restricted", "Fork", "Run id"),
)
_FILTERS = ("status", "agent", *search.FILTER_TAGS, "since", "until")
_MOST_WORDS = 12


def _tag(name: str) -> forms.CharField:
    attrs = {"list": f"{name}-suggestions", "placeholder": "Any", "autocomplete": "off"}
    return forms.CharField(required=False, max_length=255, widget=forms.TextInput(attrs=attrs))


class SearchForm(AddressedSearchForm, DaysForm):
    masked_fields = ("q", *search.FILTER_TAGS)

    q = forms.CharField(required=False, max_length=2_000)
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
        return filter_runs(runs, **given)


@form_page
def runs_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    form, visible = SearchForm(request, tenant), search.listed_runs(person, tenant)
    if form.needs_redirect:
        return redirect(form.address())
    suggestions = search.suggestions(Run.objects.visible_to(person).filter(tenant=tenant))
    empty = set(search.FILTER_TAGS) - suggestions.keys()
    context: dict[str, Any] = {
        "form": form,
        "filters": [form[name] for name in _FILTERS if name not in empty or form[name].value()],
        "narrowed": form.has_expired or any(form[name].value() for name in ("q", *_FILTERS)),
        "suggestions": suggestions,
    }
    if form.is_valid():
        with form.showing_refusals(request):
            runs, context["exact"] = _found(form, form.filtered(visible))
            if wants_csv(request):
                return _download(runs, person)
            edges = {
                side: find_run(person, run_id)
                for side in ("before", "after")
                if (run_id := form.cleaned_data[side])
            }
            context["page"] = page = search.page_of(runs, edges.get("before"), edges.get("after"))
            context["columns"] = search.references_among(page.runs)
            log_listing(page.runs, "a list of runs", actor=person)
    return render(request, "search/run_list.html", context, status=form.http_status)


def _found(form: SearchForm, runs: QuerySet[Run]) -> tuple[QuerySet[Run], bool]:
    """The matching runs, and whether they are exact matches only: FR-1 should not find FR-10."""
    text = form.cleaned_data["q"]
    if not text:
        return runs, False
    exact = search.exact_matches(runs, text)
    is_exact = exact.exists()
    if len(words(text)) > _MOST_WORDS and not is_exact:
        raise Invalid.field(
            "q", f"Search for {_MOST_WORDS} words at most, or look this up as a list."
        )
    if not is_exact:
        return search.partial_matches(runs, text), False
    if form.cleaned_data["partial"]:
        return exact | search.partial_matches(runs, text[:255]), False
    return exact, True


def _download(runs: QuerySet[Run], person: Person) -> HttpResponse:
    if runs[MOST_ROWS:].exists():
        raise Invalid.field("since", f"A download holds {MOST_ROWS:,} runs. Choose fewer days.")
    rows = list(runs.order_by("-created_at", "-id"))
    log_listing(rows, "a download of runs", actor=person)
    return csv_response("runs", COLUMNS, map(cells_of, rows))


def cells_of(run: Run) -> list[object]:
    """In the order of `COLUMNS`, for a run from `search.listed_runs`."""
    flags = (run.holds_card_data, run.restricted, run.origin_id)
    return [
        *(run.name, run.customer, run.case, run.user_id, run.agent.name, run.shown_status),
        *(masked(vars(run)["last_step"] or "", run), run.head_seq),
        *(run.created_at, run.ended_at),
        *("yes" if flag else "no" for flag in flags),
        run.id,
    ]
