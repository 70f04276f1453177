"""Build a timeline from the query string, for the run and case pages and their CSV."""

import sys
from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from audit.refusals import Invalid
from checkpoints.content.display.sentences import Line
from checkpoints.models import Run
from checkpoints.timeline.folding import EVERY_ROW, SHORT, RowRange
from checkpoints.timeline.queries.places import has_rows
from checkpoints.timeline.queries.rows import Row
from checkpoints.timeline.queries.timeline import timeline_of
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response, csv_time
from checkpoints.web.pages.paging import wants_csv
from checkpoints.web.pages.parts import is_htmx, whole_number

_VIEWS = {"": "Everything", "checkpoints": "Checkpoints", "actions": "Actions", "people": "People"}
_ROWS_IN_A_REPORT = 10_000
_COLUMNS = ("Time", "Agent", "Run", "Checkpoint", "What", "By", "Marks", "Details")


def is_whole(request: HttpRequest) -> bool:
    """Whether the printable report is asked for, in which no text is cut short."""
    return request.GET.get("whole") == "1"


def reading_in_words(request: HttpRequest, timeline: str) -> str:
    """What the reader does with `timeline`, for the log. Empty if they only open its page."""
    view = _view(request)
    if wants_csv(request):
        return f"downloaded {timeline} as CSV"
    if is_whole(request):
        is_message = whole_number(request, "turn")
        return (
            f"read a message of {timeline} in full" if is_message else f"opened {timeline} in full"
        )
    if is_htmx(request) or whole_number(request, "from"):
        return f"read more of {timeline}"
    return f"filtered {timeline} to {view}" if view else ""


def timeline_context(
    request: HttpRequest, runs: Sequence[Run], revealed: Collection[UUID] = ()
) -> dict[str, Any]:
    first, last, whole = (
        whole_number(request, "from"),
        whole_number(request, "to"),
        is_whole(request),
    )
    view, turn = _view(request), whole_number(request, "turn")
    row_range = RowRange(first or 1, last or sys.maxsize) if whole or first else None
    timeline = timeline_of(
        runs,
        view=view,
        row_range=row_range,
        most=_ROWS_IN_A_REPORT if whole else SHORT,
        alone=is_htmx(request),
        in_full=whole,
        revealed=revealed,
        turn=turn,
    )
    views = {
        name: "Conversation" if timeline.is_chat and not name else words
        for name, words in _VIEWS.items()
        if name in ("", view) or (not is_htmx(request) and has_rows(runs, name))
    }
    return {"timeline": timeline, "views": views, "view": view, "whole": whole, "sought": turn}


def timeline_download(request: HttpRequest, runs: Sequence[Run]) -> HttpResponse:
    timeline = timeline_of(
        runs, view=_view(request), row_range=EVERY_ROW, most=MOST_ROWS, in_full=True
    )
    cells = (
        _cells(row) if isinstance(row, Row) else [*[None] * 4, f"Left out: {row.words}"]
        for row in timeline.rows
    )
    return csv_response("timeline", _COLUMNS, cells)


def _view(request: HttpRequest) -> str:
    view = request.GET.get("show", "").strip().lower()
    if view not in _VIEWS:
        raise Invalid.field("show", "Use checkpoints, actions or people, or leave it out.")
    return view


def _cells(row: Row) -> list[object]:
    assert row.run is not None
    facts = [" ".join(filter(None, [f"{f.title}:", csv_time(f.at), f.detail])) for f in row.facts]
    marks = [badge.words for badge in row.badges] + (
        [row.action.shown_status] if row.action else []
    )
    said = [row.text.text] if row.text else []
    passages = [f"{each.heading}: {each.text}" for each in row.passages]
    return [
        *(csv_time(row.at), row.run.agent.name, row.run.name, row.seq or row.turn_seq or None),
        f"{row.title} ({row.name})" if row.name else row.title,
        *(row.by, ", ".join(marks), "\n".join([*said, *map(_text, row.lines), *passages, *facts])),
    ]


def _text(line: Line) -> str:
    return "".join(piece.text or csv_time(piece.at) for piece in line)
