"""A person gives a reason, and then sees one run unmasked for a few minutes."""

import time
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from checkpoints.models import Run
from checkpoints.runs.services.viewing import reveal, view_run
from checkpoints.visibility.lookups import find_run
from checkpoints.web.pages.opening import open_run
from tenants.access import Right, may, require
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page, prose_field

MINUTES = 10
_SESSION_KEY = "revealed"


class RevealForm(PageForm):
    reason = prose_field(rows=3)


def is_revealed(request: HttpRequest, run: Run, what: str, subject: UUID) -> bool:
    """Whether to show `what`, such as "checkpoint 3", unmasked. Each time, that is logged."""
    person = signed_in(request)
    opened = request.session.get(_SESSION_KEY)
    if not opened or opened["run"] != str(run.id) or opened["until"] < time.time():
        return False
    if not may(person, Right.REVEAL, run.tenant_id):
        return False
    # The session is not encrypted, so it points at the reason in the log.
    reason = run.stream.entries.get(seq=opened["entry"]).content["reason"]
    reveal(run, what, actor=person, subject=subject, reason=reason)
    return True


@form_page
def reveal_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    require(person, Right.REVEAL, run.tenant_id, stream=run.stream)
    form = RevealForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals(request):
            reason = form.cleaned_data["reason"]
            entry = reveal(
                run, "this run", actor=person, subject=run.id, reason=reason, did="asked to see"
            )
            until = time.time() + MINUTES * 60
            request.session[_SESSION_KEY] = {"run": str(run.id), "entry": entry.seq, "until": until}
            return redirect(_back(request, run))
    view_run(run, actor=person, did="opened the form to reveal the run")
    context = {"run": run, "form": form, "minutes": MINUTES, "back": _back(request, run)}
    return render(request, "runs/reveal.html", context, status=form.http_status)


@require_POST
def mask_again(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = find_run(signed_in(request), run_id)
    request.session.pop(_SESSION_KEY, None)
    return redirect(_back(request, run))


def _back(request: HttpRequest, run: Run) -> str:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours else run.get_absolute_url()
