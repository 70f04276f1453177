"""The Fork page: start a run from a checkpoint, for an experiment or a replay."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.content.display.visible_text import visible
from checkpoints.control.services.forks import fork_run
from checkpoints.models import Run
from checkpoints.runs.queries.steps import other_branches
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import find_checkpoint
from checkpoints.visibility.masking import masked
from tenants.access import Right
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, redirect_saying


class ForkForm(PageForm):
    run = forms.CharField(
        label="Name of the new run", help_text="The agent and its workers know the fork by this."
    )


@form_page
def fork_page(request: HttpRequest, checkpoint_id: UUID) -> HttpResponse:
    person = signed_in(request)
    checkpoint = find_checkpoint(person, checkpoint_id)
    run = checkpoint.run
    switch_to(request, run.tenant_id)
    form = ForkForm(posted_with(request, Right.FORK, run.tenant_id, run.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            fork = fork_run(checkpoint, actor=person, run=form.cleaned_data["run"])
            done = f"Forked from checkpoint {checkpoint.seq}. This run never touches the world."
            return redirect_saying(request, done, fork)
    view_run(run, actor=person, did="opened the form to fork the run")
    form.initial["run"] = _suggested_name(run)
    branches = other_branches(run, person)
    context = {"run": run, "checkpoint": checkpoint, "form": form, "branches": branches}
    return render(request, "control/fork.html", context, status=form.http_status)


def _suggested_name(run: Run) -> str:
    name = f"fork-{run.family().count()}"
    is_plain = visible(masked(run.name)) == run.name and len(run.name) < 200
    return f"{run.name}-{name}" if is_plain else name
