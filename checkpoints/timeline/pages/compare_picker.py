"""Pick two checkpoints of a run, and go to their comparison."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from checkpoints.content.display.phrases import cut
from checkpoints.models import Run
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.runs.services.viewing import view_run
from checkpoints.timeline.queries.step_titles import titles_in
from checkpoints.visibility.masking import lens_of
from checkpoints.web.pages.opening import open_run
from tenants.pages.forms import PageForm

_MOST_CHOICES = 300


class PickForm(PageForm):
    def __init__(self, run: Run, data: dict[str, str] | None, initial: dict[str, object]) -> None:
        super().__init__(data, initial=initial)
        steps = run.checkpoints.order_by("seq").values_list("seq", "label")[:_MOST_CHOICES]
        mask, unlabelled = lens_of(run).text, titles_in(run)
        titles = {seq: mask(label) if label else unlabelled(seq) for seq, label in steps}
        choices = [
            (seq, f"{seq} · {cut(title, 80)}".removesuffix(" · ")) for seq, title in titles.items()
        ]
        for name, label in (("first", "From checkpoint"), ("second", "To checkpoint")):
            widget = forms.Select(choices=choices) if run.head_seq <= _MOST_CHOICES else None
            self.fields[name] = forms.IntegerField(
                label=label, min_value=1, max_value=run.head_seq, widget=widget
            )

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["first"] == self.cleaned_data["second"]:
            self.add_error("second", "Pick two different checkpoints.")


@require_safe
def pick_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """Redirect to the comparison if `pick` names two checkpoints, or else show the form."""
    person, run = open_run(request, run_id)
    ticked = request.GET.getlist("pick")
    data = request.GET.dict() if "first" in request.GET else None
    if len(ticked) == 2:
        data = {"first": ticked[0], "second": ticked[1]}
    first = ticked[0] if ticked else run.head_seq - 1
    form = PickForm(run, data, {"first": first, "second": run.head_seq})
    if form.is_valid():
        base, other = (run.checkpoints.get(seq=seq).id for seq in form.cleaned_data.values())
        return redirect(comparison_url(base, other))
    view_run(run, actor=person, did="opened the form to pick two checkpoints")
    context = {"run": run, "form": form, "too_many": len(ticked) > 2}
    return render(request, "timeline/compare_picker.html", context, status=form.http_status)
