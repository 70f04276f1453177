"""Choosing one step of a run, however many it has: to open, to compare, or to roll back to."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from audit.refusals import Invalid, NotFound
from checkpoints.content.display.phrases import cut
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.steps import comparison_url, other_branches, search_steps
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import checkpoints_for, find_checkpoint
from checkpoints.visibility.masking import masked
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.parts import is_htmx, whole_number
from tenants.pages.current import signed_in

_PAGE = 50
_HEADINGS = {
    "open": "Go to a checkpoint",
    "from": "Choose the checkpoint to compare from",
    "to": "Choose the checkpoint to compare to",
    "rollback": "Choose the checkpoint to roll back to",
}


def rollback_url(target: Checkpoint) -> str:
    return f"{reverse('rollback', args=[target.run_id])}?to={target.id}"


def named_checkpoint(request: HttpRequest, name: str, tenant_id: UUID) -> Checkpoint | None:
    """The checkpoint whose id is in the GET or POST parameter `name`, if one is given."""
    typed = (request.GET.get(name) or request.POST.get(name, "")).strip()
    if not typed:
        return None
    try:
        checkpoint = find_checkpoint(signed_in(request), UUID(typed))
    except ValueError:
        raise Invalid.field(name, "This is not a checkpoint's id. Is the address whole?") from None
    if checkpoint.run.tenant_id != tenant_id:
        raise NotFound("checkpoint")
    return checkpoint


@dataclass(frozen=True)
class Picker:
    """What a step of `run` is chosen for. In a comparison, `other` is the side that stays."""

    purpose: str
    run: Run
    steps: list[Checkpoint]
    current: Checkpoint | None = None
    other: Checkpoint | None = None
    mask: Callable[[str], str] = masked

    @property
    def choices(self) -> list[tuple[Checkpoint, str, str]]:
        return [(step, self.address(step), cut(self.mask(step.label), 120)) for step in self.steps]

    @property
    def label(self) -> str:
        return cut(self.mask(self.current.label), 500) if self.current else ""

    @property
    def query(self) -> str:
        return f"?for={self.purpose}" + (f"&other={self.other.id}" if self.other else "")

    def address(self, step: Checkpoint) -> str:
        if self.purpose == "rollback":
            return rollback_url(step)
        if self.purpose == "to":
            return comparison_url(self.other.id if self.other else None, step.id)
        if self.purpose == "from" and self.other:
            return comparison_url(step.id, self.other.id)
        return step.get_absolute_url()


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=500)


@require_safe
def steps_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    purpose = request.GET.get("for", "open")
    if purpose not in _HEADINGS:
        raise Invalid.field("for", f"Use one of {', '.join(_HEADINGS)}.")
    form = SearchForm(request.GET)
    if not form.is_valid():
        raise Invalid.field("q", "Search by a number, or by up to 500 characters of a label.")
    typed = form.cleaned_data["q"]
    other = named_checkpoint(request, "other", run.tenant_id)
    view_run(run, actor=person, did=f"{'searched' if typed else 'listed'} the run’s checkpoints")
    exact = _exactly(request, run, typed, in_any_run=purpose != "rollback")
    found = (
        [exact] if exact else search_steps(run, typed, whole_number(request, "below"), _PAGE + 1)
    )
    picker = Picker(purpose, run, found[:_PAGE], other=other)
    if is_htmx(request):
        return render(request, "runs/checkpoint_choices.html", {"picker": picker})
    if exact:
        return redirect(picker.address(exact))
    context = {
        "run": run,
        "picker": picker,
        "heading": _HEADINGS[purpose],
        "typed": typed,
        "below": found[_PAGE - 1].seq if len(found) > _PAGE else None,
        "branches": other_branches(run, person) if purpose != "rollback" else [],
    }
    return render(request, "runs/checkpoint_list.html", context)


def _exactly(request: HttpRequest, run: Run, typed: str, *, in_any_run: bool) -> Checkpoint | None:
    """The step that a number such as `#1,204` names, or a pasted id or link."""
    number = "".join(typed.lstrip("#").replace(",", "").split())
    if number.isdecimal() and len(number) <= 9:
        return run.checkpoints.filter(seq=int(number)).first()
    with suppress(ValueError):
        pasted = UUID(typed.rpartition("/checkpoints/")[2].partition("/")[0])
        in_tenant = checkpoints_for(signed_in(request)).filter(run__tenant=run.tenant_id)
        return (in_tenant if in_any_run else run.checkpoints).filter(id=pasted).first()
    return None
