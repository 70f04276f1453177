"""Log entries as rows: what people did, and how the run was stopped and ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Prefetch

from audit.models import Entry
from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Line, Wording, joined, line
from checkpoints.events import Event
from checkpoints.models import Action, Review, Rollback, Run
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.timeline.queries.action_rows import wording_for
from checkpoints.timeline.queries.rows import Badge, Row

Subject = Action | Review | Rollback | Run | None

_QUOTED = ("summary", "question", "prompt", "answer", "text", "reason", "error")
_NOBODY_DID = (
    *(Event.ACTION_VOIDED, Event.ACTION_REPLAYED),
    *(Event.REVIEW_VOIDED, Event.REVIEW_ESCALATED),
)


@dataclass(frozen=True)
class EventContext:
    content: dict[str, Any]
    subject: Any
    run: Run
    wording: Wording


def subjects_of(run: Run, entries: list[Entry]) -> dict[UUID | None, Subject]:
    """The rows that these entries are about."""
    ids = [entry.subject_id for entry in entries if entry.subject_id]
    subjects: dict[UUID | None, Subject] = {}
    actions = Prefetch("action", Action.objects.brief())
    for review in run.reviews.filter(id__in=ids).prefetch_related(actions):
        subjects[review.id] = review
        if review.action:
            review.action.run = run
    subjects |= {action.id: action for action in run.actions.brief().filter(id__in=ids)}
    subjects |= {each.id: each for each in run.rollbacks.filter(id__in=ids).select_related("job")}
    return subjects | {fork.id: fork for fork in run.family().filter(id__in=ids)}


def event_row(entry: Entry, subject: Subject, run: Run, wording: Wording) -> Row | None:
    content = entry.content
    # The rollback's own row says that it stopped the run.
    if content.get("for_rollback"):
        return None
    action = subject.action if isinstance(subject, Review) else subject
    if isinstance(action, Action):
        wording = wording_for(action, wording)
    event = Event(entry.event)
    named = [name for name in content if f"{{{name}}}" in event.label]
    facts = {name: wording.text(_text(content[name])) for name in named}
    row = Row(event.heading(facts), event.icon, event.tone)
    row.by = "" if event in _NOBODY_DID else wording.text(entry.actor_name)
    row.lines = _words(content, wording)
    if isinstance(subject, Review | Action):
        row.url = subject.get_absolute_url()
        row.url_words = "Review" if isinstance(subject, Review) else "Details"
    if refine := _REFINEMENTS.get(entry.event):
        refine(row, EventContext(content, subject, run, wording))
    return row


def _text(fact: object) -> str:
    return joined(fact) if isinstance(fact, list) else str(fact)


def _words(content: dict[str, Any], wording: Wording) -> list[Line]:
    texts = dict.fromkeys(str(content[name]) for name in _QUOTED if content.get(name))
    lines = [line(wording.quote(text)) for text in texts]
    return [*lines, line(f"Because {content['why']}.")] if content.get("why") else lines


def _request(row: Row, context: EventContext) -> None:
    if context.content.get("question"):
        row.title = "Asked a question"


def _rollback(row: Row, context: EventContext) -> None:
    rollback: Rollback = context.subject
    row.url, row.url_words = rollback.job.get_absolute_url(), "Job"
    if rollback.result_id:
        row.title = f"Rolled back to checkpoint {context.content['seq']}"
    else:
        under_way = rollback.job.is_active
        row.badges.append(Badge("Under way", "accent") if under_way else Badge("Not carried out"))
    stay = len(context.content["acknowledged"])
    world = f"It does not undo {count(stay, 'action')} picked up since then."
    row.lines.append(line(world if stay else "No action had been picked up since then."))


def _fork(row: Row, context: EventContext) -> None:
    fork: Run = context.subject
    row.title = f"{row.title} as {context.wording.text(fork.name)}"
    row.title_url = fork.get_absolute_url()
    if context.run.head_id and fork.head_id:
        row.url, row.url_words = comparison_url(context.run.head_id, fork.head_id), "Compare heads"


def _note(row: Row, context: EventContext) -> None:
    seq = context.content["seq"]
    row.title = f"Note on checkpoint {seq}" if seq else "Note"


def _settlement(row: Row, context: EventContext) -> None:
    happened = context.content["row"]["status"] == Action.Status.DONE
    row.title += ": it happened" if happened else ": it did not happen"


_REFINEMENTS: dict[str, Callable[[Row, EventContext], None]] = {
    Event.REVIEW_ASKED: _request,
    Event.ROLLBACK_ASKED: _rollback,
    Event.RUN_FORKED: _fork,
    Event.NOTE_ADDED: _note,
    Event.DISPUTE_SETTLED: _settlement,
}
