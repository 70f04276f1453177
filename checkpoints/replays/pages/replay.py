"""A replay's page, with its progress and its sign-off, and its whole report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from audit.keys.encryption import Damaged
from audit.refusals import why_not
from checkpoints.content.diffs.actions import Reading
from checkpoints.models import Decision, Replay, ReplayCase, Run
from checkpoints.replays.pages.case_rows import CaseRow, Narrowing, row_of
from checkpoints.replays.queries.replays import Progress, find_replay, progress_of
from checkpoints.replays.services.ending import cancel_replay, require_may_sign_off, sign_off
from checkpoints.replays.services.viewing import view_cases, view_replay
from checkpoints.visibility.masking import shown
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from checkpoints.web.pages.parts import is_htmx
from tenants.access import Right, require
from tenants.models import Person
from tenants.pages.admin.forms import sent_by_button
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying

_OPEN = (Replay.Status.PREPARING, Replay.Status.RUNNING)
_COLUMNS = (
    *("Case", "Run", "Customer", "User", "Verdict of the case", "Why it did not run to its end"),
    *("Allowed to run", "Action", "Verdict of the action", "Decided", "Reading"),
    *("Original", "As edited", "New version", "Case id", "Original action id"),
)


class SignOffForm(PageForm):
    reason = prose_field(
        rows=3, help_text="It goes on the record with your name, and cannot be changed."
    )


def open_replay(request: HttpRequest, replay_id: UUID) -> tuple[Person, Replay]:
    person = signed_in(request)
    replay = find_replay(person, replay_id)
    switch_to(request, replay.tenant_id)
    return person, replay


def findings_in(progress: Progress) -> list[tuple[Reading, int]]:
    """The readings that some case has, the gravest first."""
    return [(each, progress.readings[each]) for each in Reading if progress.readings.get(each)]


@form_page
def replay_page(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    person, replay = open_replay(request, replay_id)
    if request.method == "POST":
        require(person, Right.REPLAY, replay.tenant_id)
    accepting, refusing, cancelling = sent_by_button(request, "accept", "refuse", "cancel")
    sign, cancel = SignOffForm(accepting or refusing), PageForm(cancelling)
    if sign.is_valid():
        with sign.showing_refusals(request):
            sign_off(replay, actor=person, accepted=bool(accepting), **sign.cleaned_data)
            message = f"You {'accepted' if accepting else 'refused'} this version."
            return redirect_saying(request, message, replay)
    if cancel.is_valid():
        with cancel.showing_refusals(request):
            cancel_replay(replay, actor=person)
            return redirect(replay)
    view_replay(replay, actor=person)
    narrowing = Narrowing.of(request)
    page = slice_of(request, narrowing.cases(replay, person), 25)
    view_cases(page.rows, actor=person)
    context = _summary(replay, person) | {
        "page": page,
        "rows": [*map(row_of, page.rows)],
        "narrowed": narrowing.words,
        "chosen": narrowing.reading or narrowing.verdict,
        "row_query": narrowing.query,
        "sign": sign,
        "cancel": cancel,
        "why_not_sign": why_not(require_may_sign_off, replay, person),
    }
    status = max(sign.http_status, cancel.http_status)
    return render(request, "replays/replay.html", context, status=status)


@require_safe
def replay_progress(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    """Polled while cases are left. It shows only numbers, so it logs no read."""
    person, replay = open_replay(request, replay_id)
    if not is_htmx(request):
        return redirect(replay)
    progress = progress_of(replay, person)
    if progress.status not in _OPEN:
        return HttpResponseClientRefresh()
    context = {"replay": replay, "progress": progress, "judged": progress.cases - progress.pending}
    return render(request, "replays/progress.html", context)


@require_safe
def report_page(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    person, replay = open_replay(request, replay_id)
    view_replay(replay, actor=person)
    cases = list(Narrowing().cases(replay, person))
    view_cases(cases, actor=person)
    rows = [row_of(case, whole=True) for case in cases]
    if wants_csv(request):
        lines = (line for number, row in enumerate(rows, 1) for line in _lines(number, row))
        return csv_response("replay", _COLUMNS, lines)
    context = _summary(replay, person) | {"rows": list(zip(rows, _objections(rows), strict=True))}
    return render(request, "replays/report.html", context)


def _objections(rows: list[CaseRow]) -> Iterator[list[tuple[Decision, str]]]:
    """For each case, the rejections and edits of its original actions, with their reasons."""
    decisions = Decision.objects.filter(
        review__run__in={row.case.source_id for row in rows},
        kind__in=(Decision.Kind.REJECT, Decision.Kind.EDIT),
    )
    by_action = defaultdict(list)
    for decision in decisions.select_related("person", "review__run__stream"):
        by_action[str(decision.review.action_id)].append(decision)
    for row in rows:
        own = [each for action_id in row.case.action_ids for each in by_action[action_id]]
        try:
            yield [(each, shown(each.reason, row.case.fork)) for each in own]
        except Damaged:
            yield [(each, "Damaged, so it cannot be read") for each in own]


def _summary(replay: Replay, person: Person) -> dict[str, Any]:
    progress = progress_of(replay, person)
    return {
        "replay": replay,
        "progress": progress,
        "is_open": progress.status in _OPEN,
        "judged": progress.cases - progress.pending,
        "findings": findings_in(progress),
        "counts": [
            (each.value, each.label.capitalize(), progress.counts[each.value])
            for each in ReplayCase.Verdict
        ],
        "with_live_calls": Narrowing(live=True).cases(replay, person).count(),
        "erased_since": replay.job.items_for(person).filter(run__status=Run.Status.ERASED).count(),
    }


def _lines(number: int, row: CaseRow) -> Iterator[list[object]]:
    """In the order of `_COLUMNS`: one for each action, and one for a case without any."""
    case, run = row.case, row.case.source
    why = "Damaged, so it cannot be read" if row.is_damaged else row.why_not_run
    start = [number, run.name, run.customer, run.user_id, case.verdict, why]
    start.append(", ".join(row.live_calls))
    if not row.pairs:
        yield [*start, *[""] * 7, case.id, ""]
    for pair in row.pairs:
        sides = (
            "\n".join(f"{each.label}: {text}" for each in pair.rows if (text := getattr(each, it)))
            for it in ("before", "edited", "after")
        )
        old, reading = pair.original, pair.reading
        verdicts = [pair.verdict, old and old.decided, reading and reading.sentence]
        yield [*start, pair.title, *verdicts, *sides, case.id, old and old.id]
