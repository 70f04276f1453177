"""Find every case on a list that was pasted from a spreadsheet."""

from collections.abc import Iterator

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.search.pages.run_list import COLUMNS, cells_of
from checkpoints.search.queries.references import MOST_REFERENCES, Lookup, look_up_pasted
from checkpoints.search.queries.search import listed_runs, references_among
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.masked_search import MaskedSearchForm
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page


class PastedListForm(MaskedSearchForm):
    masked_fields = ("references",)

    references = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea(attrs={"rows": 6, "spellcheck": "false"}),
        help_text=f"Up to {MOST_REFERENCES:,} cases, customers, users or run names: one on each "
        "line, or separated by commas. A table needs a heading, such as Case, above the column.",
    )


@form_page
def pasted_list_page(request: HttpRequest) -> HttpResponse:
    """The list is posted, since it is too long for a URL."""
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    form, lookup = PastedListForm(request, tenant, request.POST or None), None
    if form.is_valid():
        with form.showing_refusals(request):
            lookup = look_up_pasted(listed_runs(person, tenant), form.cleaned_data["references"])
            log_listing(lookup.runs, "the runs of a pasted list", actor=person)
    if lookup and request.POST.get("format") == "csv":
        return csv_response("references", ("Reference", "Found", *COLUMNS), _rows(lookup))
    columns = references_among(lookup.runs if lookup else ())
    context = {"form": form, "lookup": lookup, "columns": columns}
    return render(request, "search/pasted_list.html", context, status=form.http_status)


def _rows(lookup: Lookup) -> Iterator[list[object]]:
    for reference in lookup.missing:
        yield [reference, "no", *[None] * len(COLUMNS)]
    for reference, runs in lookup.found.items():
        yield from ([reference, "yes", *cells_of(run)] for run in runs)
