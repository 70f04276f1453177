"""The actions that the policy drew for a quality check, and how to repeat that draw."""

from collections.abc import Iterator
from datetime import UTC, timedelta
from functools import cache, partial
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from audit.refusals import Invalid
from checkpoints.gate.queries.draws import published_seed
from checkpoints.models.action import ActionQuerySet
from checkpoints.oversight.queries.draws import draws_for, result_of
from checkpoints.visibility.lookups import actions_for
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.date_range import DaysForm
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right
from tenants.models import Tenant
from tenants.pages.current import current_tenant, signed_in

_COLUMNS = ("Action id", "Seed", "Chances in 10000", "Drawn", "Result", "Freed at", "Run id")


@require_safe
def draws_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    today = timezone.localdate()
    usual = {"since": today - timedelta(days=29), "until": today}
    form = DaysForm(usual | request.GET.dict())
    if not form.is_valid():
        return render(request, "oversight/draws.html", {"form": form}, status=400)
    draws = draws_for(person, tenant, **form.span())
    entered = draws.count()
    if wants_csv(request):
        if entered > MOST_ROWS:
            raise Invalid.field("since", f"A CSV holds {MOST_ROWS:,} actions. Choose fewer days.")
        log_listing([], "the draw among freed actions, as CSV", actor=person)
        return csv_response("draw", _COLUMNS, _rows(tenant, draws))

    drawn = draws.filter(drawn=True)
    page = slice_of(request, drawn.select_related("run"), 25)
    actions = (
        cast(ActionQuerySet, actions_for(person)).brief().in_bulk([each.id for each in page.rows])
    )
    log_listing(actions.values(), "the actions drawn for a quality check", actor=person)
    rows = [
        (each, actions.get(each.id), result_of(True, each.run.status, each.passed))
        for each in page.rows
    ]
    context = {"form": form, "page": page, "rows": rows, "entered": entered, "drawn": drawn.count()}
    return render(request, "oversight/draws.html", context)


def _rows(tenant: Tenant, draws: QuerySet[Any]) -> Iterator[tuple[object, ...]]:
    seed_on = cache(partial(published_seed, tenant.log))
    rows = draws.values_list(
        "id", "basis_points", "drawn", "run__status", "passed", "created_at", "run"
    )
    for action_id, chances, drawn, status, passed, at, run_id in rows.iterator(1000):
        seed, result = seed_on(at.astimezone(UTC).date()), result_of(drawn, status, passed)
        yield action_id, seed, chances, "yes" if drawn else "no", result, at, run_id
