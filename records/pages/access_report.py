"""The access report: all that is held on one customer or user, ready to print."""

from dataclasses import replace
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import NotFound
from checkpoints.runs.services.viewing import view_run
from checkpoints.search.queries.references import noun_of
from checkpoints.visibility.lookups import find_run, runs_for
from checkpoints.web.pages.paging import Slice, slice_of
from checkpoints.web.pages.parts import whole_number
from records.pages.subjects import choices_of
from records.queries.access_report import references_in, reported_runs, runs_about
from records.queries.erasure import Subject
from records.queries.holds import holds_on
from records.queries.readers import readers_of
from records.queries.retention import Periods, current_retention
from records.services.access_report import view_access_report
from tenants.pages.current import signed_in, switch_to

RUNS_IN_A_PART = 50
_PARTS_REMEMBERED = 100


@require_safe
def access_report_page(request: HttpRequest, run_id: UUID, subject: str) -> HttpResponse:
    """It may be handed to the customer, so no restricted run is in it, whoever makes it."""
    person = signed_in(request)
    origin = find_run(person, run_id)
    tenant = switch_to(request, origin.tenant_id)
    choice = choices_of(origin, subject).get(f"{subject}-{whole_number(request, 'n') or 1}")
    if choice is None:
        raise NotFound(f"{noun_of(subject)} of this run")
    visible = runs_for(person, with_replays=True).filter(tenant=tenant)
    about = Subject(subject, choice.reference)
    filed = runs_about(about, visible)
    reported = filed.filter(restricted=False).order_by("created_at", "id")
    page = slice_of(request, reported, RUNS_IN_A_PART)
    if page.previous and not page.rows:
        raise NotFound("part of this report")
    sections = reported_runs(page.rows, about)
    if len(sections) < len(page.rows):
        page = slice_of(request, reported, len(sections))
    page = _with_the_way_back(request, page)
    runs = page.rows
    view_access_report(runs, actor=person)
    periods = Periods.of(current_retention(tenant))
    context = {
        "origin": origin,
        "subject": subject,
        "noun": noun_of(subject),
        "agents": sorted(set(reported.values_list("agent__name", flat=True))),
        "reference": choice.reference,
        "page": page,
        "total": reported.count(),
        "restricted": filed.filter(restricted=True).count(),
        "held": bool(holds_on(tenant.id, runs)),
        "references": references_in(runs, about),
        "readers": readers_of(runs, person),
        "runs": [(each.run, each, periods.days_for(each.run.agent_id)) for each in sections],
        "shared": [each.run for each in sections if each.is_shared],
        "whole": True,
    }
    response = render(request, "erasure/access_report.html", context)
    # A page warns of damage in each run whose read it has logged, and this run is not in it.
    if origin not in runs:
        view_run(origin, actor=person, did="opened an access report from the run")
    return response


def _with_the_way_back(request: HttpRequest, page: Slice) -> Slice:
    """Parts differ in length, so each link carries where the parts before it began.

    Without that, the way back is to the first part, which skips no run either.
    """
    start = whole_number(request, "from") or 0
    earlier = request.GET.getlist("after")[-_PARTS_REMEMBERED:]

    def address(offset: int | str, after: list[str]) -> str:
        query = request.GET.copy()
        query["from"] = str(offset)
        query.setlist("after", after)
        return f"?{query.urlencode()}"

    return replace(
        page,
        previous=page.previous and address(earlier[-1] if earlier else 0, earlier[:-1]),
        next=page.next and address(start + len(page.rows), [*earlier, str(start)]),
    )
