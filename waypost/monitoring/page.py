from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

import waypost
from checkpoints.search.queries.unindexed import backlog
from tenants.pages.current import signed_in
from tenants.services.admin_guards import view_as_operator
from waypost.monitoring.parts import State, check_parts


@require_safe
def status(request: HttpRequest) -> HttpResponse:
    view_as_operator("the status of the installation", actor=signed_in(request))
    parts = check_parts()
    if parts["disk"].state is State.WORKING:
        # Only this node's disk was checked, so "Working" would mislead about the other nodes.
        del parts["disk"]
    context = {
        "parts": parts,
        "troubled": [
            name for name, part in parts.items() if part.state in (State.DOWN, State.BEHIND)
        ],
        "all_work": all(part.state is State.WORKING for part in parts.values()),
        "to_index": backlog() if parts["database"].state is State.WORKING else None,
        "checked_at": timezone.now(),
        "version": waypost.__version__,
    }
    return render(request, "monitoring/status.html", context)
