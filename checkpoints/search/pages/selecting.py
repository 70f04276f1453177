"""From a list's tick boxes and buttons (`search/selection_bar.html`) to a preview."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from audit.refusals import Invalid
from checkpoints.models import Source
from checkpoints.search.queries.selections import (
    Match,
    References,
    Selection,
    find_selection,
    select,
)
from checkpoints.search.services.selections import save_selection
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from tenants.access import Right, require
from tenants.models import Person, Tenant
from tenants.pages.current import signed_in, switch_to

# By the value of its button. Its preview is the page named `selection_<value>`.
_RIGHTS = {
    "hold": Right.HOLD,
    "export": Right.EXPORT,
    "sample": Right.CHECK_QUALITY,
    "replay": Right.REPLAY,
    "stop": Right.STOP,
    "rollback": Right.STOP,
}
SHARED_REASON = "It goes on each run’s record. Whoever may see one of the runs can read it."


def wants_selection(request: HttpRequest) -> bool:
    return request.POST.get("act") in _RIGHTS


def hand_over(
    request: HttpRequest,
    tenant: Tenant,
    source: Source,
    matches: Iterable[Match],
    references: References | None = None,
) -> HttpResponse:
    """Fix the ticked rows as a selection, or all `matches` if none is ticked, and preview it."""
    person, act = signed_in(request), request.POST["act"]
    require(person, _RIGHTS[act], tenant.id)
    if ticked := request.POST.getlist("ticked"):
        try:
            matches, references = [*map(Match.parse, ticked)], None
        except ValueError:
            raise Invalid.field("selection", "Load the list again, and tick its rows.") from None
    limit = settings.MAX_PACK_RUNS if act == "export" else settings.MAX_BULK_RUNS
    selection = select(tenant, person, source, matches, references, limit=limit)
    return redirect(f"selection_{act}", save_selection(selection, references, actor=person).id)


def open_selection(request: HttpRequest, selection_id: UUID, act: str) -> tuple[Person, Selection]:
    person = signed_in(request)
    selection = find_selection(person, selection_id)
    switch_to(request, selection.tenant.id)
    require(person, _RIGHTS[act], selection.tenant.id)
    return person, selection


def preview_context(request: HttpRequest, selection: Selection) -> dict[str, Any]:
    """For a page that extends `search/selection.html`."""
    person = signed_in(request)
    runs = selection.runs(person).with_status_flags()
    page = slice_of(request, runs.select_related("agent", "stream", "origin__stream"), 25)
    log_listing(page.rows, "the preview of a selection", actor=person)
    return {"scope": selection.scope, "total": len(selection.run_ids), "page": page}
