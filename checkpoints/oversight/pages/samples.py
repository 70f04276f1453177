"""Quality samples: draw one, mark its runs, and show how to draw it again."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from audit.refusals import NotFound
from checkpoints.control.pages.bulk import agent_choices
from checkpoints.desk.pages.quality_check import MarkForm
from checkpoints.models import SampledRun
from checkpoints.oversight.queries import samples
from checkpoints.oversight.queries.draws import draws_for
from checkpoints.oversight.random_draw import draw
from checkpoints.oversight.services import draw_sample, mark_run, sample_selection
from checkpoints.search.pages.selecting import open_selection, preview_context
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import attachment, csv_response
from checkpoints.web.pages.date_range import DaysForm
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right, require
from tenants.models import Tenant
from tenants.pages.current import current_tenant, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, sent


class DrawForm(DaysForm):
    agent = forms.ChoiceField(required=False)
    size = forms.IntegerField(label="How many runs")

    def __init__(self, tenant: Tenant, typed: Any) -> None:
        today = timezone.localdate()
        usual = {"since": today - timedelta(days=29), "until": today, "size": 25}
        super().__init__(typed, initial=usual)
        self.fields["since"].required = self.fields["until"].required = True
        self.set_choices("agent", [("", "Any agent"), *agent_choices(tenant)])


class SizeForm(PageForm):
    size = forms.IntegerField(label="How many runs")


@form_page
def samples_page(request: HttpRequest) -> HttpResponse:
    is_draw = request.method == "POST"
    person = signed_in(request)
    tenant = current_tenant(request, Right.CHECK_QUALITY if is_draw else Right.READ)
    form = DrawForm(tenant, request.POST if is_draw else None)
    if form.is_valid():
        with form.showing_refusals(request):
            typed = form.cleaned_data
            sample = draw_sample(
                tenant,
                actor=person,
                first_day=typed["since"],
                last_day=typed["until"],
                size=typed["size"],
                agent=tenant.agents.get(id=typed["agent"]) if typed["agent"] else None,
            )
            return redirect(sample)
    of_tenant = samples.samples_for(person).filter(tenant=tenant)
    log_listing([], "the list of quality samples", actor=person)
    if wants_csv(request):
        header = ("Drawn at", "Drawn by", "From", "To", "Agent", "Seed", "Sample id")
        rows = (
            (
                *(each.created_at, each.drawn_by, each.first_day, each.last_day),
                *(each.agent and each.agent.name, each.seed, each.id, *vars(score).values()),
                each.get_source_display(),
            )
            for each, score in zip(of_tenant, samples.scores(person, list(of_tenant)), strict=True)
        )
        return csv_response(
            "samples", (*header, "Passed", "Failed", "Not marked", "Selected from"), rows
        )
    page = slice_of(request, of_tenant, 25)
    listed = list(zip(page.rows, samples.scores(person, page.rows), strict=True))
    context = {"form": form, "page": page, "samples": listed}
    context["has_draws"] = draws_for(person, tenant).exists()
    return render(request, "oversight/samples.html", context, status=form.http_status)


@form_page
def selection_page(request: HttpRequest, selection_id: UUID) -> HttpResponse:
    person, selection = open_selection(request, selection_id, "sample")
    form = SizeForm(sent(request), initial={"size": min(len(selection.run_ids), 25)})
    if form.is_valid():
        with form.showing_refusals(request):
            return redirect(sample_selection(selection, actor=person, **form.cleaned_data))
    context = preview_context(request, selection) | {"form": form}
    return render(request, "oversight/selection.html", context, status=form.http_status)


@form_page
def sample_page(request: HttpRequest, sample_id: UUID) -> HttpResponse:
    person = signed_in(request)
    sample = samples.find_sample(person, sample_id)
    switch_to(request, sample.tenant_id)
    drawn = list(samples.drawn_runs(person, sample))
    posted = None
    if request.method == "POST":
        require(person, Right.CHECK_QUALITY, sample.tenant_id)
        marked = next((each for each in drawn if str(each.id) == request.POST.get("run")), None)
        if marked is None:
            raise NotFound("run in this sample")
        posted = MarkForm(request.POST, auto_id=f"%s-{marked.id}")
        if posted.is_valid():
            with posted.showing_refusals(request):
                typed = dict(posted.cleaned_data)
                mark_run(marked, actor=person, passed=typed.pop("mark") == "pass", **typed)
                return redirect(f"{request.get_full_path()}#run-{marked.id}")
            # The mark that caused a refusal may have come after these were read.
            drawn = list(samples.drawn_runs(person, sample))
    if wants_csv(request):
        log_listing([each.run for each in drawn], "a quality sample, as CSV", actor=person)
        header = ("Run", "Customer", "Agent", "Run id", "Mark", "Counts", "Reason", "By", "At")
        return csv_response("sample", header, (row for each in drawn for row in _rows(each)))

    page = slice_of(request, drawn, 25)
    log_listing([each.run for each in page.rows], "a quality sample", actor=person)
    population = samples.population_of(person, sample)
    with_erased = samples.drawn_ids(person, sample)
    fresh = [MarkForm(auto_id=f"%s-{each.id}") for each in page.rows]
    mark_forms = [posted if posted and posted.auto_id == form.auto_id else form for form in fresh]
    context = {
        "sample": sample,
        "score": samples.scores(person, [sample])[0],
        "population": len(population),
        "erased": len(with_erased) - len(drawn),
        "size": len(with_erased),
        "repeats": draw(sample.seed, population, len(with_erased)) == with_erased,
        "page": page,
        "rows": list(zip(page.rows, mark_forms, strict=True)),
    }
    return render(
        request, "oversight/sample.html", context, status=posted.http_status if posted else 200
    )


@require_safe
def sample_population(request: HttpRequest, sample_id: UUID) -> HttpResponse:
    person = signed_in(request)
    sample = samples.find_sample(person, sample_id)
    switch_to(request, sample.tenant_id)
    log_listing([], f"the population of the quality sample {sample.id}", actor=person)
    lines = "".join(f"{run_id}\n" for run_id in samples.population_of(person, sample))
    return attachment(lines, "text/plain; charset=utf-8", "population.txt")


def _rows(sampled: SampledRun) -> Iterator[tuple[object, ...]]:
    run, marks = sampled.run, list(sampled.marks.all())
    facts = (run.name, run.customer, run.agent.name, run.id)
    if not marks:
        yield (*facts, "Not marked", "", "", "", "")
    for mark in marks:
        words = ("Pass" if mark.passed else "Fail", "Yes" if mark is marks[-1] else "No")
        yield (*facts, *words, mark.reason, mark.person, mark.created_at)
