"""After a recovery: what was replayed, what cannot be known, and ending the recovered state."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from checkpoints.events import Event
from checkpoints.models import GapEvent, Recovery, Run
from checkpoints.visibility.lookups import runs_for
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from records.journal.events import JOURNALED
from records.queries.recoveries import erased_again, find_recovery, visible_events
from records.services import recoveries
from tenants.models import Person
from tenants.pages.current import current_tenant, posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field

_COLUMNS = ("At", "By", "What", "About", "Run", "Run id", "Outcome")


class EndForm(PageForm):
    reason = prose_field(rows=3, label="What you checked", required=False)


@dataclass(frozen=True)
class Row:
    event: GapEvent
    # None also if it began in the gap, or has been erased.
    run: Run | None

    @property
    def words(self) -> str:
        return JOURNALED[self.event.event].words

    @property
    def by(self) -> str:
        if self.event.person:
            return self.event.person.username
        return "The agent" if self.event.event == Event.ACTION_RELEASED else ""

    @property
    def outcome(self) -> str:
        if self.event.event == Event.ACTION_RELEASED:
            return "Needs a person if it is claimed again"
        return self.event.get_outcome_display()


@require_safe
def newest_recovery(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, recoveries.RIGHT_TO_SEE)
    return redirect(find_recovery(signed_in(request), tenant=tenant))


@form_page
def recovery_page(request: HttpRequest, recovery_id: UUID) -> HttpResponse:
    person = signed_in(request)
    recovery = find_recovery(person, id=recovery_id)
    tenant = switch_to(request, recovery.tenant_id)
    form = EndForm(posted_with(request, recoveries.RIGHT_TO_END, tenant.id))
    if form.is_valid():
        with form.showing_refusals(request):
            if recoveries.end_recovery(recovery, actor=person, **form.cleaned_data).ended_at:
                messages.success(request, "You ended the recovered state.")
            else:
                messages.success(request, "You confirmed. A second person must now end the state.")
            return redirect(recovery)
    recoveries.view_recovery(recovery, actor=person)
    events = visible_events(person, recovery)
    if wants_csv(request):
        return csv_response("recovery", _COLUMNS, map(_cells, _rows(events, recovery, person)))
    # Releases can be thousands, and would bury the few changes.
    releases = events.filter(event=Event.ACTION_RELEASED)
    changes = events.exclude(event=Event.ACTION_RELEASED)
    shows_releases = request.GET.get("show") == "releases"
    page = slice_of(request, releases if shows_releases else changes)
    context = {
        "recovery": recovery,
        "form": form,
        "page": page,
        "rows": _rows(page.rows, recovery, person),
        "shows_releases": shows_releases,
        "releases": releases.count(),
        "changes": changes.count(),
        "left_to_people": changes.filter(outcome=GapEvent.Outcome.LEFT_TO_PEOPLE).count(),
        "erased_again": erased_again(person, recovery),
        "is_first": recoveries.needs_a_first_person(recovery),
        "why_not_second": recoveries.why_not_second(recovery, person),
        "others": tenant.recoveries.exclude(id=recovery.id).order_by("-created_at"),
    }
    return render(request, "recovery/recovery.html", context, status=form.http_status)


def _rows(events: Iterable[GapEvent], recovery: Recovery, person: Person) -> list[Row]:
    events = list(events)
    runs = runs_for(person).filter(tenant=recovery.tenant_id)
    found = runs.in_bulk({event.run_id for event in events} - {None})
    if found:
        log_listing(found.values(), "the runs of a recovery", actor=person)
    return [Row(event, found.get(event.run_id)) for event in events]


def _cells(row: Row) -> tuple[object, ...]:
    event, name = row.event, row.run.name if row.run else ""
    return event.at, row.by, row.words, event.about, name, event.run_id, row.outcome
