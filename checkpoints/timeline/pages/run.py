"""A run's page: its summary, its details and its timeline."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from checkpoints.control.pages.run_controls import offers_for
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.runs.services.viewing import OPENED, view_content
from checkpoints.timeline.pages.timelines import (
    is_whole,
    reading_in_words,
    timeline_context,
    timeline_download,
)
from checkpoints.timeline.queries.run_details import (
    branches_of,
    details_of,
    newest_actions,
    plan_of,
)
from checkpoints.timeline.queries.summary import summary_of
from checkpoints.visibility.masking import wording_of
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.paging import wants_csv
from checkpoints.web.pages.parts import is_htmx


@require_safe
def run_page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person, run = open_run(request, run_id)
    view_content(run, actor=person, did=reading_in_words(request, "the run’s timeline") or OPENED)
    if wants_csv(request):
        return timeline_download(request, [run])
    revealed = is_revealed(request, run, "the run's timeline", run.id)
    context: dict[str, Any] = {
        "run": run,
        **timeline_context(request, [run], [run.id] if revealed else []),
    }
    timeline = context["timeline"]
    context["can_pick"] = run.head_seq > 1 and not (timeline.is_chat and timeline.has_turns)
    if is_htmx(request):
        return render(request, "timeline/rows.html", context)
    wording = wording_of([run], reveal=revealed, in_full=is_whole(request))
    context |= {
        "revealed": revealed,
        "summary": summary_of(run, wording),
        "actions": timeline.is_chat and newest_actions(run, wording),
        "plan": plan_of(run, wording),
        "particulars": details_of(run, wording),
        "branches": branches_of(run, person),
        "offers": offers_for(run, person),
    }
    return render(request, "timeline/run.html", context)
