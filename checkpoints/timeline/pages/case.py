"""The page of a case, a customer or a user: one timeline of all its runs.

The URL names one of the runs, so it holds no reference and the run's permissions apply.
"""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import Invalid, NotFound
from checkpoints.models import Run
from checkpoints.runs.services.viewing import view_content, view_run
from checkpoints.search.queries.references import filed_under, noun_of, references_of
from checkpoints.search.queries.search import page_of
from checkpoints.timeline.pages.timelines import (
    is_whole,
    reading_in_words,
    timeline_context,
    timeline_download,
)
from checkpoints.timeline.queries.summary import summary_of
from checkpoints.visibility.lookups import find_run, runs_for
from checkpoints.visibility.masking import wording_of
from checkpoints.web.pages.opening import open_run
from checkpoints.web.pages.paging import wants_csv
from checkpoints.web.pages.parts import is_htmx, whole_number
from tenants.pages.current import signed_in

# Each run on the page costs a summary and an audit entry, so pages are short.
RUNS_ON_A_PAGE = 10
_RUNS_IN_A_REPORT = 200


@require_safe
def case_page(request: HttpRequest, run_id: UUID, subject: str) -> HttpResponse:
    """`subject` is "case", "customer" or "user_id"."""
    person, run = open_run(request, run_id)
    references, which = references_of(run, subject), whole_number(request, "n") or 1
    context: dict[str, Any] = {"origin": run, "subject": subject, "noun": noun_of(subject)}
    if not references:
        view_run(run, actor=person, did=f"looked for the run’s {noun_of(subject)}, and it has none")
        return render(request, "timeline/case_unfiled.html", context | {"run": run})
    if which > len(references):
        raise NotFound(noun_of(subject))

    reference, download = references[which - 1], wants_csv(request)
    filed = filed_under(runs_for(person).filter(tenant=run.tenant_id), subject, reference)
    size = _RUNS_IN_A_REPORT if download or is_whole(request) else RUNS_ON_A_PAGE
    before, after = (None if download else _edge(request, side) for side in ("before", "after"))
    page = page_of(filed, before, after, size)
    runs = page.runs[::-1]
    timeline = f"the {noun_of(subject)}’s timeline"
    did = reading_in_words(request, timeline) or f"opened {timeline}"
    for each in runs:
        view_content(each, actor=person, did=did)
    if download:
        if page.has_older:
            raise Invalid.field("format", f"This has over {size} runs. Download them run by run.")
        return timeline_download(request, runs)
    context |= {"across_runs": True, "names_runs": len(runs) > 1, **timeline_context(request, runs)}
    if is_htmx(request):
        return render(request, "timeline/rows.html", context)
    whole = is_whole(request)
    context |= {
        "reference": reference,
        "which": which,
        "page": page,
        "total": filed.count(),
        "agents": sorted({each.agent.name for each in runs}),
        "summaries": [(each, summary_of(each, wording_of([each], in_full=whole))) for each in runs],
    }
    return render(request, "timeline/case.html", context)


def _edge(request: HttpRequest, side: str) -> Run | None:
    if not (typed := request.GET.get(side)):
        return None
    try:
        return find_run(signed_in(request), UUID(typed))
    except ValueError:
        raise NotFound("page of runs") from None
