"""What a pack says of one run: its part of the report, and its exact content."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import mark_safe

from audit.chains import entries_of
from checkpoints.content.display.sentences import Line
from checkpoints.events import Event
from checkpoints.models import Decision, Run
from checkpoints.runs.storage.states import read_states
from checkpoints.search.queries.selections import Scope
from checkpoints.timeline.folding import EVERY_ROW
from checkpoints.timeline.queries.rows import Row
from checkpoints.timeline.queries.run_details import details_of, plan_of
from checkpoints.timeline.queries.summary import Summary, summary_of
from checkpoints.timeline.queries.timeline import timeline_of
from checkpoints.visibility.masking import wording_of
from records.models import Pack
from records.reading import pack_format as files
from records.reading.sentences import sentence

_STYLES = ("tokens", "base", "layout", "cards", "marks", "timeline", "chat", "run", "evidence")
_STATES_AT_ONCE = 64


def run_section(run: Run, *, revealed: bool) -> str:
    """The run needs `with_status_flags`. The report is read offline, so it has no links."""
    wording = wording_of([run], reveal=revealed, in_full=True)
    timeline = timeline_of(
        [run],
        row_range=EVERY_ROW,
        in_full=True,
        revealed=[run.id] if revealed else [],
    )
    for row in timeline.rows:
        if isinstance(row, Row):
            row.url = row.title_url = ""
    context = {
        "run": run,
        "agent": wording.text(run.agent.name),
        "summary": _without_links(summary_of(run, wording)),
        "particulars": details_of(run, wording),
        "plan": plan_of(run, wording),
        "timeline": timeline,
        "log": [(entry, wording.text(sentence(entry))) for entry in entries_of(run.stream)],
    }
    return render_to_string("evidence/run.html", context)


def _without_links(summary: Summary) -> Summary:
    def plain(lines: list[Line]) -> list[Line]:
        return [tuple(piece for piece in line if not piece.url) for line in lines]

    return replace(
        summary,
        sequel=plain(summary.sequel),
        cells={heading: plain(lines) for heading, lines in summary.cells.items()},
    )


def report(pack: Pack, sections: list[tuple[Run, str]]) -> bytes:
    wording = wording_of((run for run, _ in sections), reveal=pack.is_revealed, in_full=True)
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
            | {"row": run, "agent": wording.text(run.agent.name), "section": section}
            for run, section in sections
        ],
        "styles": _stylesheets(*_STYLES),
        "print_styles": _stylesheets("print"),
    }
    return render_to_string("evidence/report.html", context).encode()


def _stylesheets(*names: str) -> str:
    paths = (Path(str(finders.find(f"css/{name}.css"))) for name in names)
    return mark_safe("".join(path.read_text("utf-8") for path in paths))  # noqa: S308


def exact_files(run: Run) -> Iterator[tuple[str, bytes]]:
    """Each entry's salt and content, and the bytes whose hashes those hold."""
    openings, entry_of_step = [], {}
    for entry in entries_of(run.stream):
        openings.append(files.opening(entry.salted_content()))
        documents = {}
        if entry.event in (Event.CHECKPOINT_SAVED, Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK):
            entry_of_step[entry.content["seq"]] = entry.seq
            if entry.content["plan_sha256"]:
                documents["plan"] = run.checkpoints.get(seq=entry.content["seq"]).plan
        elif entry.event in (Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN):
            documents["params"] = run.actions.get(id=str(entry.subject_id)).claimed_params
        elif entry.event == Event.REVIEW_EDITED:
            documents["params"] = Decision.objects.get(id=entry.content["decision"]).params
        elif entry.event == Event.ACTION_RELEASED:
            documents["params"] = run.actions.get(id=str(entry.subject_id)).params
        elif entry.event == Event.ACTION_DONE:
            documents["result"] = run.actions.get(id=str(entry.subject_id)).result
        for kind, document in documents.items():
            if document:
                yield files.exact_file(run.id, entry.seq, kind), document
    yield files.contents_file(run.id), b"".join(openings)
    steps = list(entry_of_step)
    for start in range(0, len(steps), _STATES_AT_ONCE):
        for seq, state in read_states(run, steps[start : start + _STATES_AT_ONCE]):
            yield files.exact_file(run.id, entry_of_step[seq], "state"), state
