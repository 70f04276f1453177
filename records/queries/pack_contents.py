"""A pack's report, in parts that each need little memory."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.db.models import Q
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from checkpoints.content.display.sentences import Line, Wording
from checkpoints.content.masking.masker import Masker
from checkpoints.models import Hold, ReplayCase, Run
from checkpoints.search.queries.selections import Scope
from checkpoints.timeline.queries.places import has_rows
from checkpoints.timeline.queries.rows import Row
from checkpoints.timeline.queries.run_details import details_of, plan_of
from checkpoints.timeline.queries.summary import Summary, summary_of
from checkpoints.timeline.queries.timeline import may_skip_steps, timeline_in_parts
from checkpoints.visibility.masking import secrets_of, wording_of
from records.models import Pack
from records.queries.pack_log import log_rows
from records.queries.report_wording import ReportWording
from records.queries.saved_values import Saved, saved_beside

_STYLES = (
    *("tokens", "base", "layout", "cards", "marks"),
    *("timeline", "chat", "run", "records", "evidence"),
)
# Where a template leaves room for what is rendered apart. A run's own text is escaped.
_GAP = "<!-- rows -->"
_LOG_ROWS_AT_ONCE = 500
_CHARACTERS_AT_ONCE = 1_000_000


def run_section(run: Run, holds: list[Hold], *, revealed: bool) -> Iterator[str]:
    """The run needs `with_status_flags`. The report is read offline, so it has no links."""
    wording = wording_of([run], reveal=revealed, in_full=True)
    # A revealed pack has all that the timeline leaves out in its files.
    noting = None if revealed else ReportWording(wording.masker, in_full=True)
    timeline, parts = timeline_in_parts(run, noting or wording)
    cases = ReplayCase.objects.filter(Q(source=run) | Q(fork=run)).order_by("created_at")
    context = {
        "run": run,
        "agent": wording.text(run.agent.name),
        "summary": _without_links(summary_of(run, wording)),
        "particulars": details_of(run, wording),
        "plan": plan_of(run, wording),
        "timeline": timeline,
        "has_rows": has_rows([run], ""),
        "holds": [_hold(hold, run, wording) for hold in holds],
        "replays": [
            (case, wording.text(case.replay.version), wording.text(case.why_not_run))
            for case in cases.select_related("replay", "start").defer("start__encrypted_state")
        ],
    }
    start, after_rows, before_log, end = render_to_string("evidence/run.html", context).split(_GAP)
    yield start
    for part in parts:
        for row in part.rows:
            if isinstance(row, Row):
                row.url = row.title_url = ""
                if noting:
                    noting.note_row(row)
        yield render_to_string("timeline/rows.html", {"timeline": part, "whole": True})
        # A template's context is in a reference cycle, which would keep the rows in memory.
        part.rows.clear()
    yield after_rows
    if noting:
        is_chat, skips = timeline.has_turns, may_skip_steps(run)
        yield from _also_saved(saved_beside(run, noting, is_chat=is_chat, has_skipped_steps=skips))
    yield before_log
    yield from _log(run, wording)
    yield end


def _also_saved(saved: Iterator[Saved]) -> Iterator[str]:
    if (first := next(saved, None)) is None:
        return
    start, end = render_to_string("evidence/also_saved.html").split(_GAP)
    yield start
    for where, together in groupby(chain([first], saved), key=lambda each: each.where):
        yield format_html('<div><dt>{}</dt><dd class="as-typed">', where)
        yield from (f"{escape(each.text)}\n" for each in together)
        yield "</dd></div>"
    yield end


def _hold(hold: Hold, run: Run, wording: Wording) -> dict[str, Any]:
    if wording.masker:
        wording = replace(wording, masker=Masker(known=secrets_of(run, hold)))
    is_on_another = hold.run_id not in (None, run.id)
    return {
        "row": hold,
        "what": f"the related run {hold.run_id}" if is_on_another else wording.text(hold.what),
        "reason": wording.quote(hold.reason),
        "release_reason": wording.quote(hold.release_reason),
    }


def _log(run: Run, wording: Wording) -> Iterator[str]:
    rows, size = [], 0
    for row in log_rows(run, wording):
        rows.append(row)
        size += sum(len(text) for _, text in row.details)
        if len(rows) == _LOG_ROWS_AT_ONCE or size > _CHARACTERS_AT_ONCE:
            yield render_to_string("evidence/log_rows.html", {"rows": rows})
            rows.clear()
            size = 0
    yield render_to_string("evidence/log_rows.html", {"rows": rows})


def _without_links(summary: Summary) -> Summary:
    def plain(lines: list[Line]) -> list[Line]:
        return [tuple(piece for piece in line if not piece.url) for line in lines]

    return replace(
        summary,
        sequel=plain(summary.sequel),
        cells={heading: plain(lines) for heading, lines in summary.cells.items()},
    )


def report_around(pack: Pack, runs: list[Run]) -> tuple[str, str]:
    """What comes before the runs' sections, and what comes after them."""
    wording = wording_of(runs, reveal=pack.is_revealed, in_full=True)
    scope = Scope.load(pack.scope)
    context: dict[str, Any] = {
        "job": pack.job,
        "revealed": pack.is_revealed,
        "reason": wording.text(pack.reason),
        "kind": scope.kind,
        "source": scope.source,
        "found": [*map(wording.text, scope.found)],
        "missing": [*map(wording.text, scope.missing)],
        "made_at": timezone.now(),
        "demo": settings.DEMO,
        "runs": [
            {name: wording.text(getattr(run, name)) for name in ("name", "customer", "case")}
            | {"row": run, "agent": wording.text(run.agent.name)}
            for run in runs
        ],
        "styles": _stylesheets(*_STYLES),
        "print_styles": _stylesheets("print"),
    }
    start, end = render_to_string("evidence/report.html", context).split(_GAP)
    return start, end


def _stylesheets(*names: str) -> str:
    paths = (Path(str(finders.find(f"css/{name}.css"))) for name in names)
    return mark_safe("".join(path.read_text("utf-8") for path in paths))  # noqa: S308
