"""The rollback page, with its preview and the actions it cannot undo, and the progress page."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from audit.keys.encryption import Damaged
from audit.refusals import NotFound, find_one
from checkpoints.content.diffs.side_by_side import side_by_side
from checkpoints.control.queries.irreversible_actions import irreversible_actions
from checkpoints.control.services.rollback import picked_up_since, request_rollback
from checkpoints.grounds.titles import title_of
from checkpoints.jobs.services.jobs import view_job
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.pages.checkpoint_picker import Picker, named_checkpoint
from checkpoints.runs.pages.compare import compare_steps, is_pair_revealed
from checkpoints.runs.queries.states import readable_state
from checkpoints.runs.queries.steps import comparison_url, steps_after, steps_before
from checkpoints.runs.services.viewing import view_comparison, view_content
from checkpoints.visibility.lookups import find_job, find_run
from checkpoints.visibility.masking import lens_of, wording_of
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.paging import wants_csv
from checkpoints.web.pages.parts import is_htmx
from tenants.access import Right
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page

_LATER_STEPS = 5


class RollbackForm(PageForm):
    reason = forms.CharField(
        widget=forms.Textarea(attrs={"rows": 2, "aria-labelledby": "reason-title"}),
        error_messages={"required": "Say why this run is being rolled back."},
    )


@form_page
def rollback_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    target = named_checkpoint(request, "to", run.tenant_id)
    if target is None:
        return redirect(f"{reverse('steps', args=[run.id])}?for=rollback")
    if target.run_id != run.id:
        raise NotFound("checkpoint in this run")
    if wants_csv(request):
        return _irreversible_actions_csv(request, target)

    ticked = set(request.POST.getlist("acknowledge"))
    form = RollbackForm(posted_with(request, Right.STOP, run.tenant_id, run.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            job = request_rollback(
                run,
                actor=person,
                checkpoint_id=target.id,
                reason=form.cleaned_data["reason"],
                acknowledge=irreversible_actions(picked_up_since(target)).acknowledged(ticked),
            )
            return redirect("rollback_progress", job.id)

    view_content(run, actor=person, did=f"previewed a rollback to checkpoint {target.seq}")
    later = steps_after(target, _LATER_STEPS)
    steps = [*reversed(later), target, *steps_before(target, 2)]
    context = _preview(request, run, target)
    context |= {
        "run": run,
        "target": target,
        "form": form,
        "ticked": ticked,
        "irreversible": irreversible_actions(picked_up_since(target)),
        "picker": Picker("rollback", run, steps, target, mask=context["mask"]),
        "forgotten": run.head_seq - target.seq,
        "unlisted": run.head_seq - target.seq - len(later),
        "under_way": run.rollbacks.unfinished().first(),
    }
    return render(request, "control/rollback.html", context, status=form.http_status)


def _preview(request: HttpRequest, run: Run, target: Checkpoint) -> dict[str, Any]:
    head = run.checkpoints.get(id=run.head_id or target.id)
    view_comparison(head, target, actor=signed_in(request), did="was shown the changes between")
    revealed = is_pair_revealed(request, head, target)
    compare_url = comparison_url(head.id, target.id)
    context = {"head": head, "revealed": revealed, "compare_url": compare_url}
    try:
        comparison = compare_steps(head, target, revealed)
    except Damaged:
        # A damaged head must not block a rollback. If the target is damaged, this raises again.
        return context | {"mask": lens_of(run, readable_state(target)).text}
    return context | {
        "table": side_by_side(comparison),
        "changes": len(comparison.differences),
        "mask": comparison.mask_text,
    }


def _irreversible_actions_csv(request: HttpRequest, target: Checkpoint) -> HttpResponse:
    view_content(
        target.run, actor=signed_in(request), did="downloaded what a rollback would not undo"
    )
    wording = wording_of([target.run], in_full=True)
    rows = (
        (each.id, each.name, each.key, each.shown_status, each.released_at, title_of(each, wording))
        for each in picked_up_since(target)
    )
    columns = ("Action id", "Name", "Key", "Status", "Picked up", "Title")
    return csv_response("stays-done", columns, rows)


@require_safe
def progress_page(request: HttpRequest, job_id: UUID) -> HttpResponse:
    person = signed_in(request)
    job = find_job(person, job_id)
    if job.run_id is None:
        raise NotFound("rollback")
    run = find_run(person, job.run_id)
    switch_to(request, run.tenant_id)
    rollback = find_one(run.rollbacks.filter(job=job), "rollback")
    view_job(job, actor=person, did="saw the outcome of")
    context = {"run": run, "job": job, "rollback": rollback, "review": rollback.review}
    if is_htmx(request):
        if request.GET.get("seen") == job.status:
            return HttpResponse(status=204)
        return render(request, "control/rollback_status.html", context)
    view_content(run, actor=person, did="followed the progress of a rollback")
    return render(request, "control/rollback_progress.html", context)
