"""The queue's rows, for reviews, actions, runs and jobs. All text here is masked already."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse

from checkpoints.content.display.phrases import count, cut, gist
from checkpoints.content.display.sentences import Wording
from checkpoints.content.grounds.shown import ActionWarning
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.masking.lens import Lens
from checkpoints.desk.queries import Subject
from checkpoints.gate.queries.handovers import handovers
from checkpoints.gate.services.deciders import awaited_in_words
from checkpoints.grounds.services import warnings_of
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Job, Review, Run
from checkpoints.visibility.masking import lens_of
from tenants.models import Person

LONGEST_HEADLINE = 110
_ABBREVIATIONS = (
    "acct approx assn attn avg bros capt corp dept est etc excl incl max min misc prof ref resp rev"
)
# A full stop that may end an abbreviation ends no sentence. Nor does one before a code such as EUR.
_END_OF_A_SENTENCE = re.compile(
    r"(?<=[a-z0-9]{3})"
    + "".join(rf"(?<!\b(?i:{word}))" for word in _ABBREVIATIONS.split())
    + r"\.\s+(?=[A-Z](?![A-Z]))|\n"
)


class Status(NamedTuple):
    words: str
    tone: str = ""
    icon: str = ""


@dataclass(frozen=True)
class Row:
    title: str
    status: Status
    rule: str
    rule_note: str
    run: Run | None
    # Under the title: an action's stored name, some words, and a time that ends them.
    name: str = ""
    detail: str = ""
    at: datetime | None = None
    assignee: str = ""
    was_handed_over: bool = False
    waits_for: str = ""
    warnings: Sequence[ActionWarning] = ()

    @property
    def headline(self) -> str:
        return _first_sentence(self.title)

    @property
    def warning_labels(self) -> list[str]:
        return [*dict.fromkeys(each.label for each in self.warnings)]


def describe(
    subjects: Sequence[Subject], person: Person, *, warnings_in_words: bool = False
) -> list[Row]:
    asked = [each.action for each in subjects if isinstance(each, Review) and each.action]
    warnings = warnings_of(asked, person, in_words=warnings_in_words) if asked else {}
    handed = handovers(each for each in subjects if isinstance(each, Review))
    return [replace(_row(each, warnings), was_handed_over=each.id in handed) for each in subjects]


def _row(subject: Subject, warnings: dict[UUID, list[ActionWarning]]) -> Row:
    if isinstance(subject, Review):
        return _review(subject, warnings[subject.action_id] if subject.action_id else [])
    if isinstance(subject, Action):
        is_settled = subject.reported_at and not subject.disputed_at
        return _check(subject) if is_settled else _outcome(subject)
    return stalled_row(subject) if isinstance(subject, Run) else _job(subject)


def item_url(subject: Subject, query: str) -> str:
    """The URL of the page that deals with the item. `query` keeps the queue's filters."""
    if isinstance(subject, Run):
        return reverse("stalled_run", args=[subject.id]) + query
    return subject.get_absolute_url() + ("" if isinstance(subject, Job) else query)


def headline(subject: Review | Action, lens: Lens) -> str:
    return _first_sentence(_title(subject, lens))


def _title(subject: Review | Action, lens: Lens) -> str:
    action = subject if isinstance(subject, Action) else subject.action
    if action:
        return title_of(action, Wording(lens.masker, in_full=True))
    return lens.text(subject.summary)


def _first_sentence(title: str) -> str:
    return shorten(_END_OF_A_SENTENCE.split(title.strip())[0], LONGEST_HEADLINE)


def review_status(review: Review) -> Status:
    if review.status != Review.Status.PENDING:
        tones = {"approved": "success", "rejected": "danger"}
        answered = review.status == Review.Status.APPROVED and review.question
        words = "Answered" if answered else review.get_status_display()
        return Status(words, tones.get(review.status, ""))
    if review.escalated_at:
        return Status("Escalated", "danger", "alert")
    if review.approvals:
        return Status("Needs second approval", icon="people")
    if review.action:
        return Status("Needs approval")
    return Status("Needs an answer" if review.question else "Asks to resume")


def teams_so_far(review: Review) -> str:
    """Such as "1 of 2 teams", where the count of approvals would not say what is missing."""
    teams = {route.team for route in review.routes.all()}
    missing = {route.team for route in review.unmet_routes}
    if missing and (len(teams) > 1 or len(review.approvals) >= review.approvals_needed):
        return f"{len(teams - missing)} of {count(len(teams), 'team')}"
    return ""


def _review(review: Review, warnings: list[ActionWarning]) -> Row:
    action, given = review.action, len(review.approvals)
    params = action.document("params").value if action else None
    lens = lens_of(review, params)
    needs = count(review.approvals_needed, "approval") + f", {given} given" * bool(given)
    needs = teams_so_far(review) or needs
    if action:
        by_rule = action.ground in (Action.Ground.RULE, Action.Ground.UNCLEAR)
        rule = lens.text(action.rule) if by_rule else action.get_ground_display()
        detail = f"· {gist(lens.value(params), 90)}" if params else ""
    elif review.question:
        rule, needs = "The agent asked a question", "1 answer"
        if review.asked_by:
            rule = f"{review.asked_by.username} asked a question"
        detail = gist(lens.text(review.question))
    elif review.asked_by:
        rule = f"Resume after a {'rollback' if review.rollback else 'stop'}"
        detail = f"{'Rolled back' if review.rollback else 'Asked'} by {review.asked_by.username}"
    else:
        rule, detail = "The agent asked for a review", "The run waits until a person decides"
    return Row(
        _title(review, lens),
        review_status(review),
        rule,
        needs,
        review.run,
        name=lens.text(action.name) if action else "",
        detail=detail,
        assignee=review.assignee.username if review.assignee else "",
        waits_for=awaited_in_words(review),
        warnings=warnings,
    )


def _outcome(action: Action) -> Row:
    lens = lens_of(action)
    if action.disputed_at:
        ask, status = "Compare two results", Status("Two results", "danger", "alert")
        rule, note = "A second result differs", "A reviewer says which is true"
        detail, at = "got another result at", action.disputed_at
    elif action.released_at:
        unknown = action.shown_status == Action.OUTCOME_UNKNOWN
        ask = "Find out whether it happened"
        status = Status("Unknown outcome" if unknown else "Stuck", "warning", "alert")
        rule, note = "No result was reported", "Never released again by itself"
        detail, at = "was picked up at", action.released_at
    else:
        ask, status = "Find out why it waits", Status("Not picked up", "warning", "clock")
        rule, note = "No worker has picked it up", "The approval still stands"
        assert action.approved_at is not None
        detail, at = "was approved at", action.approved_at
    title = f"{ask}: {_title(action, lens)}"
    return Row(title, status, rule, note, action.run, lens.text(action.name), detail, at)


def _check(action: Action) -> Row:
    lens = lens_of(action)
    return Row(
        f"Check afterwards: {_title(action, lens)}",
        Status("Quality check", icon="list"),
        lens.text(action.rule),
        "Drawn at random; nothing waits for it",
        action.run,
        lens.text(action.name),
        "was done at" if action.status == Action.Status.DONE else "failed at",
        action.reported_at,
    )


def stalled_row(run: Run) -> Row:
    lens = lens_of(run)
    name = cut(lens.text(run.name), LONGEST_HEADLINE)
    if run.status == Run.Status.FAILED:
        return Row(
            f"Retry {name}, or leave it failed",
            Status("Failed", "danger", "x"),
            "The agent reported a failure",
            f"Retried {count(run.agent_retries, 'time')} by the agent" * bool(run.agent_retries),
            run,
            detail=gist(lens.text(run.error)) if run.error else "The agent gave no reason",
        )
    return Row(
        f"Check whether {name} still has a worker",
        Status("Quiet", "warning", "clock"),
        "The run has not finished",
        "Never restarted by itself",
        run,
        detail=f"At checkpoint {run.head_seq:,}; no call since",
        at=run.last_call_at,
    )


def _job(job: Job) -> Row:
    reason = f": {gist(lens_of(job).text(job.reason), 90)}" if job.reason else ""
    return Row(
        job.get_kind_display(),
        Status(job.get_status_display(), icon="people"),
        "Four eyes",
        "1 approval",
        job.run,
        detail=f"Asked by {job.asked_by.username}{reason}",
    )
