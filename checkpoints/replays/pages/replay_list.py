"""The list of replays, under Oversight."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import why_not
from checkpoints.actions.pages.filters import overruled_periods
from checkpoints.replays.pages.replay import findings_in
from checkpoints.replays.queries.replays import progress_of, replays_for
from checkpoints.replays.services.starting import require_may_start
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in


@require_safe
def replays_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ)
    replays = replays_for(person).filter(tenant=tenant).order_by("-job__created_at")
    page = slice_of(request, replays, 20)
    log_listing([each.job for each in page.rows], "the list of replays", actor=person)
    progresses = [(each, progress_of(each, person)) for each in page.rows]
    context = {
        "page": page,
        "rows": [(replay, progress, findings_in(progress)) for replay, progress in progresses],
        "periods": overruled_periods(tenant),
        "why_not_start": why_not(require_may_start, tenant, person),
    }
    return render(request, "replays/list.html", context)
