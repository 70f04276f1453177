"""Log entries as rows: what people did, and how the run was stopped, resumed and ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from audit.models import Entry
from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Line, Wording, joined, line
from checkpoints.events import Event
from checkpoints.models import Action, Review, Rollback, Run
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.timeline.queries.action_rows import wording_for
from checkpoints.timeline.queries.rows import Badge, Row
from tenants.templatetags.times import duration

Subject = Action | Review | Rollback | Run | None

# The title, symbol and tone of each event. A title draws on the entry's content.
LOOKS: dict[str, tuple[str, str, str]] = {
    Event.RUN_RESUMED: ("Resumed at checkpoint {seq}", "play", ""),
    Event.RUN_FINISHED: ("Finished", "flag", "success"),
    Event.RUN_FAILED: ("Reported as failed", "x", "danger"),
    Event.RUN_RETRIED: ("Retried from checkpoint {seq}", "retry", ""),
    Event.RUN_STOPPED: ("Stopped at checkpoint {seq}", "stop", "danger"),
    Event.RUN_PAUSED: ("Paused at {node} for input, with no review", "pause", ""),
    Event.RUN_WOKEN: ("Marked ready for a worker", "play", ""),
    Event.RUN_RECOVERED: (
        "Recovered from a backup at checkpoint {seq}; any later steps are lost",
        "alert",
        "warning",
    ),
    Event.STOP_LIFTED: ("Stop lifted again, as a person had after the backup", "play", ""),
    Event.RUN_FORKED: ("Forked at checkpoint {seq}", "fork", ""),
    Event.FAILURE_DISMISSED: ("Left failed", "minus", ""),
    Event.RUN_RESTRICTED: ("Restricted to {people}", "lock", ""),
    Event.ACCESS_GRANTED: ("Access given to {people}", "key", ""),
    Event.NOTE_ADDED: ("Note", "message", "accent"),
    Event.REFERENCE_ADDED: ("Filed under the {name} {value}", "plus", ""),
    Event.ROLLBACK_ASKED: ("Rolled back to checkpoint {seq}", "undo", ""),
    Event.ACTION_DONE: ("The action {name} recorded as done", "check", "success"),
    Event.ACTION_FAILED: ("The action {name} recorded as not having happened", "x", "danger"),
    Event.ACTION_VOIDED: ("The unused approval of {name} became void", "minus", ""),
    Event.ACTION_REPLAYED: (
        "The recorded result of {name} was used, with no new release",
        "copy",
        "",
    ),
    Event.ACTION_DISPUTED: ("A different result for {name} was reported", "alert", "danger"),
    Event.ACTION_CONFIRMED: ("The outcome of {name} was confirmed", "check", ""),
    Event.DISPUTE_SETTLED: ("The dispute about {name} was settled", "check", ""),
    Event.DISPUTE_DISMISSED: ("The two results of {name} were looked into", "check", ""),
    Event.REVIEW_ASKED: ("Review of {about} asked for", "pause", "warning"),
    Event.REVIEW_APPROVED: ("{about} approved", "check", "success"),
    Event.REVIEW_EDITED: ("{about} edited and approved", "edit", "success"),
    Event.REVIEW_REJECTED: ("{about} rejected", "x", "danger"),
    Event.REJECTED_AGAIN: ("{about} rejected again", "x", "danger"),
    Event.REVIEW_ANSWERED: ("The agent's question answered", "message", "success"),
    Event.REVIEW_WITHDRAWN: ("Review of {about} withdrawn", "minus", ""),
    Event.REVIEW_VOIDED: ("The review of {about} became void", "minus", ""),
    Event.REVIEW_REOPENED: ("The review of {about} was reopened", "pause", "warning"),
    Event.REVIEW_ESCALATED: ("The review of {about} missed its deadline", "clock", "warning"),
}
_IN_TITLES = ("seq", "people", "name", "value", "about", "node")
_QUOTED = ("summary", "question", "prompt", "answer", "text", "reason", "error")
_NOBODY_DID = (
    *(Event.ACTION_VOIDED, Event.ACTION_REPLAYED),
    *(Event.REVIEW_VOIDED, Event.REVIEW_ESCALATED),
)


@dataclass(frozen=True)
class Told:
    content: dict[str, Any]
    subject: Any
    run: Run
    wording: Wording


def subjects_of(run: Run, entries: list[Entry]) -> dict[UUID | None, Subject]:
    """The rows that these entries are about."""
    ids = [entry.subject_id for entry in entries if entry.subject_id]
    subjects: dict[UUID | None, Subject] = {}
    for review in run.reviews.filter(id__in=ids).select_related("action"):
        subjects[review.id] = review
        if review.action:
            review.action.run = run
    subjects |= {action.id: action for action in run.actions.filter(id__in=ids)}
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
    pattern, symbol, tone = LOOKS[entry.event]
    facts = {name: wording.say(_text(content[name])) for name in _IN_TITLES if name in content}
    title = pattern.format(**facts).removeprefix("the ")
    row = Row(title[:1].upper() + title[1:], symbol, tone)
    row.by = "" if entry.event in _NOBODY_DID else wording.say(entry.actor_name)
    row.lines = _words(content, wording)
    if isinstance(subject, Review | Action):
        row.url = subject.get_absolute_url()
        row.url_words = "Review" if isinstance(subject, Review) else "Details"
    if refine := _REFINEMENTS.get(entry.event):
        refine(row, Told(content, subject, run, wording))
    return row


def _text(fact: object) -> str:
    return joined(fact) if isinstance(fact, list) else str(fact)


def _words(content: dict[str, Any], wording: Wording) -> list[Line]:
    texts = dict.fromkeys(str(content[name]) for name in _QUOTED if content.get(name))
    lines = [line(wording.quote(text)) for text in texts]
    return [*lines, line(f"Because {content['why']}.")] if content.get("why") else lines


def _resume(row: Row, told: Told) -> None:
    """The record shows that a lease was taken over. It cannot show why its holder fell silent."""
    if told.content["interrupted"]:
        row.tone = "warning"
        row.badges.append(Badge("Took over", "warning"))
        silence = duration(told.content["silent_seconds"])
        row.lines.append(
            line(
                f"The last step or claim was {silence} earlier, and nothing awaited a person. "
                "This resume ended the earlier lease; the record does not show why."
            )
        )


def _rollback(row: Row, told: Told) -> None:
    rollback: Rollback = told.subject
    row.url, row.url_words = rollback.job.get_absolute_url(), "Job"
    if not rollback.result_id:
        row.title = f"Rollback to checkpoint {told.content['seq']} asked for"
        under_way = rollback.job.is_active
        row.badges.append(Badge("Under way", "accent") if under_way else Badge("Not carried out"))
    stay = len(told.content["acknowledged"])
    world = f"It does not undo {count(stay, 'action')} picked up since then."
    row.lines.append(line(world if stay else "No action had been picked up since then."))


def _fork(row: Row, told: Told) -> None:
    fork: Run = told.subject
    row.title = f"{row.title} as {told.wording.say(fork.name)}"
    row.title_url = fork.get_absolute_url()
    if told.run.head_id and fork.head_id:
        row.url, row.url_words = comparison_url(told.run.head_id, fork.head_id), "Compare heads"


def _note(row: Row, told: Told) -> None:
    if seq := told.content["seq"]:
        row.title = f"Note on checkpoint {seq}"


def _settlement(row: Row, told: Told) -> None:
    happened = told.content["row"]["status"] == Action.Status.DONE
    row.title += ": it happened" if happened else ": it did not happen"


_REFINEMENTS: dict[str, Callable[[Row, Told], None]] = {
    Event.RUN_RESUMED: _resume,
    Event.ROLLBACK_ASKED: _rollback,
    Event.RUN_FORKED: _fork,
    Event.NOTE_ADDED: _note,
    Event.DISPUTE_SETTLED: _settlement,
}
