"""A quiet or a failed run, with what a reviewer can do about it."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from checkpoints.control.pages.run_controls import MARK_READY
from checkpoints.control.services.finish import dismiss_failure, retry_run, wake_run
from checkpoints.desk.pages.queue_filters import chosen_queue, queue_position_of
from checkpoints.desk.pages.queue_rows import stalled_row
from checkpoints.models import Run
from checkpoints.runs.services.viewing import view_run
from checkpoints.web.pages.opening import open_run
from tenants.access import Right
from tenants.models import Person
from tenants.pages.current import posted_with
from tenants.pages.forms import PageForm

_LAST_STEPS = 5


class StalledRunForm(PageForm):
    do = forms.ChoiceField(
        choices=[(step, step) for step in ("wake", "retry", "leave")], widget=forms.HiddenInput
    )
    reason = forms.CharField(required=False, widget=forms.Textarea(attrs={"rows": 3}))


@require_http_methods(["GET", "HEAD", "POST"])
def stalled_run_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    queue = chosen_queue(request, run.tenant)
    form = StalledRunForm(posted_with(request, Right.DECIDE, run.tenant_id, run.stream))
    place = queue_position_of(request, queue, run.id)
    if form.is_valid():
        with form.showing_refusals(request):
            messages.success(request, _carry_out(run, person, **form.cleaned_data))
            return redirect(place.queue_url if place.number else run)
    view_run(run, actor=person, did="opened the run’s item in the queue")
    has_failed = run.status == Run.Status.FAILED
    context = {
        "run": run,
        "form": form,
        "has_failed": has_failed,
        "row": stalled_row(run) if has_failed or run.quiet else None,
        "steps": list(run.checkpoints.order_by("-seq")[:_LAST_STEPS])[::-1],
        "is_open": has_failed or not MARK_READY.obstacle(run),
        "place": place,
    }
    return render(request, "desk/stalled_run.html", context, status=form.http_status)


def _carry_out(run: Run, person: Person, do: str, reason: str) -> str:
    if do == "leave":
        dismiss_failure(run, actor=person, reason=reason)
        return "The run stays failed, and has left the queue."
    if do == "retry":
        retry_run(run, actor=person, reason=reason)
    else:
        wake_run(run, actor=person)
    return f"The run is ready. The next worker goes on from checkpoint {run.head_seq:,}."
