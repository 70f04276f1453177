"""Find every reference, code or name on a list that was pasted from a spreadsheet or a mail."""

from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.models import Source
from checkpoints.search.pages import results
from checkpoints.search.pages.selecting import hand_over, wants_selection
from checkpoints.search.pasted_lists import EVERY_CELL, LOWEST_HEADER, WHOLE_LINES, Pasted
from checkpoints.search.queries.references import MOST_REFERENCES, read_list, references_in
from checkpoints.search.queries.search import listed_runs, references_among
from checkpoints.search.services.finding import find_lines
from checkpoints.search.services.searching import Match, Search
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.masked_search import MaskedSearchForm
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page
from tenants.pages.sent_forms import give_an_address

_PREVIEWED_ROWS = 4
_PREVIEWED_COLUMNS = 200


class PastedListForm(MaskedSearchForm):
    masked_fields = ("references", "reason")

    references = forms.CharField(
        label="List",
        required=False,
        strip=False,
        widget=forms.Textarea(attrs={"rows": 6, "spellcheck": "false"}),
        help_text=f"Up to {MOST_REFERENCES:,} references, codes, names or phrases, one on each "
        "line. If you paste a table, you can pick its column.",
    )
    reason = results.reason_field()
    column = forms.RegexField(
        rf"^([1-9][0-9]{{0,3}}|{WHOLE_LINES}|{EVERY_CELL})\Z",
        required=False,
        widget=forms.HiddenInput,
    )
    header = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    chosen_for = forms.CharField(required=False, widget=forms.HiddenInput)

    @property
    def first_line_checksum(self) -> str:
        """A column and a header that were chosen for one list do not hold for the next."""
        return str(crc32(self.data.get("references", "").strip().partition("\n")[0].encode()))

    def read(self) -> tuple[Pasted, bool]:
        """The list, and whether the person has yet to say which column is meant."""
        given = self.cleaned_data
        holds = given["chosen_for"] in ("", self.first_line_checksum)
        column, header = (given["column"], given["header"]) if holds else ("", None)
        pasted = read_list(given["references"], column=column, header=header)
        return pasted, pasted.is_table and not column and not pasted.is_about_cases


@form_page
def pasted_list_page(request: HttpRequest) -> HttpResponse:
    """The list is posted each time, since it is too long for an address."""
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    form, runs = PastedListForm(request, tenant, request.POST or None), listed_runs(person, tenant)
    context: dict[str, Any] = {"form": form}
    if form.is_bound and not wants_selection(request) and request.POST.get("format") != "csv":
        give_an_address(request)
    if form.is_valid():
        with form.showing_refusals(request):
            pasted, must_pick = form.read()
            context |= {"pasted": pasted, "must_pick": must_pick, "preview": _preview(pasted)}
            if not must_pick:
                reason = form.cleaned_data["reason"]
                search = Search(tenant, runs, actor=person, reveal_reason=reason)
                lines = find_lines(search, runs, references_in(pasted, runs), actor=person)
                context |= _outcome(lines) | {"repeat": _repeated(form), "revealed": bool(reason)}
                context["progress"] = progress = results.progress_of(search, runs)
                if wants_selection(request):
                    matches = results.to_select(each for found in lines.values() for each in found)
                    ids = {line: [each.run.id for each in found] for line, found in lines.items()}
                    return hand_over(request, tenant, Source.LIST, matches, ids)
                if request.POST.get("format") == "csv":
                    header = ("Reference", "Found", *results.COLUMNS, *results.MATCH_COLUMNS)
                    return csv_response("references", header, _rows(request, lines, progress))
    return render(request, "search/pasted_list.html", context, status=form.http_status)


def _outcome(lines: dict[str, list[Match]]) -> dict[str, Any]:
    runs = {match.run for matches in lines.values() for match in matches}
    return {
        "found": [(line, matches) for line, matches in lines.items() if matches],
        "missing": [line for line, matches in lines.items() if not matches],
        "run_count": len(runs),
        "columns": references_among(runs),
    }


def _repeated(form: PastedListForm) -> dict[str, str]:
    return {name: form.data[name] for name in form.fields if form.data.get(name)}


def _preview(pasted: Pasted) -> dict[str, Any]:
    rows = pasted.rows[: pasted.header + _PREVIEWED_ROWS]
    width = min(max(map(len, pasted.rows), default=0), _PREVIEWED_COLUMNS)
    return {
        "columns": [str(number) for number in range(1, width + 1)],
        "rows": [(row + [""] * width)[:width] for row in rows],
        "more": len(pasted.rows) - len(rows),
        "headers": pasted.lines[:LOWEST_HEADER],
    }


def _rows(
    request: HttpRequest, lines: dict[str, list[Match]], progress: dict[str, object]
) -> Iterator[Sequence[object]]:
    nothing = [None] * (len(results.COLUMNS) + len(results.MATCH_COLUMNS))
    no = "no, but some runs are not indexed yet" if progress else "no"
    yield from ([line, no, *nothing] for line, matches in lines.items() if not matches)
    for line, matches in lines.items():
        yield from ([line, "yes", *results.cells_of_match(request, each)] for each in matches)
