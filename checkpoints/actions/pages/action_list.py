"""The Actions page: every action across runs, with totals and downloads."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from audit.refusals import Invalid
from checkpoints.actions.amounts import is_masked
from checkpoints.actions.pages import rows
from checkpoints.actions.pages.filters import ActionFilters, overruled_periods
from checkpoints.actions.queries import OVERRULED
from checkpoints.actions.services import (
    MOST_BYTES,
    MOST_READ,
    ActionList,
    Reading,
    in_brief,
)
from checkpoints.models import Action, Source
from checkpoints.search.pages.selecting import hand_over, wants_selection
from checkpoints.search.queries.selections import Match
from checkpoints.visibility.lookups import find_action
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.keyset import rows_after
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import wants_csv
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page

PAGE = 50
# A longer list is added up only when the reader asks, so that its first page stays quick.
_ADDED_UNASKED = 500
_MOST_FIELDS = 8


class Page(NamedTuple):
    actions: list[Action]
    has_newer: bool
    has_older: bool


@form_page
def actions_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ_LOG)
    is_selecting = wants_selection(request)
    form = ActionFilters(request, person, tenant, request.GET if is_selecting else None)
    if form.needs_redirect and not is_selecting:
        return redirect(form.address())
    context: dict[str, Any] = {"form": form, "most_read": MOST_READ}
    if OVERRULED in form.choices.statuses and not form.is_narrowed:
        context["periods"] = overruled_periods(tenant)
    if form.is_valid():
        with form.showing_refusals(request):
            listed = form.actions()
            if is_selecting:
                return hand_over(request, tenant, Source.ACTIONS, _matches(form, listed))
            if wants_csv(request):
                return _download(form, listed, of_totals="totals" in request.GET)
            context |= _listing(form, listed, wants_totals="totals" in request.GET)
    return render(request, "actions/action_list.html", context, status=form.http_status)


def _listing(form: ActionFilters, listed: ActionList, *, wants_totals: bool) -> dict[str, Any]:
    before, after = (_edge(form, side) for side in ("before", "after"))
    context: dict[str, Any] = {}
    if form.comparisons or listed.fits(None if wants_totals else _ADDED_UNASKED):
        reading = _read(form, listed, "A comparison", "a list of actions")
        page = _page_among(reading.matches, before, after)
        fields = [name for name, _ in reading.other_fields.most_common() if not is_masked(name)]
        alike = form.comparisons[0].on_fields_like(fields) if len(form.comparisons) == 1 else []
        context = {
            "reading": reading,
            "totals": rows.table_of(reading.totals),
            "other_fields": fields[:_MOST_FIELDS],
            "suggestions": alike[:_MOST_FIELDS],
        }
    else:
        page = _page_of(listed, before, after)
        log_listing(page.actions, "a list of actions", actor=form.person)
    shown = rows.rows_of(page.actions, listed)
    return context | {
        "page": page,
        "rows": shown,
        "damaged": [*listed.damaged.values()],
        "may_read_all": "reading" in context or listed.fits(),
        "has_rules": any(each.action.rule for each in shown),
        "has_deciders": any(each.deciders for each in shown),
    }


def _read(form: ActionFilters, listed: ActionList, work: str, logged_as: str) -> Reading:
    """Every action that was read is logged, since being left out also tells something of it."""
    if not listed.fits():
        raise Invalid.field(
            "where",
            f"{work} reads up to {MOST_READ:,} actions, with {MOST_BYTES // 2**20} MiB of "
            "parameters in all, and these filters leave more. Choose one action or fewer days.",
        )
    reading = listed.read_all(form.comparisons)
    log_listing(reading.read, logged_as, actor=form.person)
    return reading


def _download(form: ActionFilters, listed: ActionList, *, of_totals: bool) -> HttpResponse:
    listed.in_words = True
    if not of_totals and listed.fits():
        listed.require_examined()
    reading = _read(form, listed, "A download", "a download of actions")
    if of_totals:
        totals = [*rows.cells_of_totals(reading.totals)]
        if listed.damaged:
            totals.append([None, rows.DAMAGED, len(listed.damaged), None, None, None, None])
        return csv_response("action-totals", rows.TOTALS_COLUMNS, totals)
    cells = map(rows.cells_of, rows.rows_of(reading.matches, listed))
    return csv_response(
        "actions", rows.COLUMNS, [*cells, *map(rows.cells_of_damaged, listed.damaged.values())]
    )


def _matches(form: ActionFilters, listed: ActionList) -> Iterator[Match]:
    if form.comparisons:
        page = Page(_read(form, listed, "A comparison", "a list of actions").matches, False, False)
    else:
        page = _page_of(listed, None, None)
    while True:
        yield from (Match(each.run_id, action_id=each.id) for each in page.actions)
        if not page.has_older:
            return
        page = _page_of(listed, _place(page.actions[-1]), None)


Place = tuple[datetime, UUID]


def _place(action: Action) -> Place:
    return action.claimed_at, action.id


def _edge(form: ActionFilters, side: str) -> Place | None:
    """Pages are keyed by a neighbouring action, so new actions do not shift them."""
    action_id = form.cleaned_data[side]
    return _place(find_action(form.person, action_id)) if action_id else None


def _page_of(listed: ActionList, before: Place | None, after: Place | None) -> Page:
    candidates = in_brief(listed.rows)
    if after:
        found, has_newer = rows_after(candidates, "claimed_at", after, PAGE, listed.confirm)
        return Page(found[::-1], has_newer, True)
    found, has_older = rows_after(candidates, "-claimed_at", before, PAGE, listed.confirm)
    return Page(found, before is not None, has_older)


def _page_among(actions: list[Action], before: Place | None, after: Place | None) -> Page:
    if after:
        newer = [each for each in actions if _place(each) > after]
        return Page(newer[-PAGE:], len(newer) > PAGE, len(newer) < len(actions))
    older = [each for each in actions if before is None or _place(each) < before]
    return Page(older[:PAGE], len(older) < len(actions), len(older) > PAGE)
