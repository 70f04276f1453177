"""The queue's rows, for reviews, actions, runs and jobs. All text here is masked already."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.urls import reverse

from checkpoints.content.display.phrases import count, cut, gist, humanise
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import load
from checkpoints.desk.queries import Subject
from checkpoints.models import Action, Job, Review, Run
from checkpoints.visibility.masking import lens_of

_LONGEST_HEADLINE = 110
_END_OF_A_SENTENCE = re.compile(r"(?<=[a-z0-9]{3})\.\s+(?=[A-Z])|\n")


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


def describe(subject: Subject) -> Row:
    if isinstance(subject, Review):
        return _review(subject)
    if isinstance(subject, Action):
        return _outcome(subject)
    return _stalled(subject) if isinstance(subject, Run) else _job(subject)


def item_url(subject: Subject, query: str) -> str:
    """The URL of the page that deals with the item. `query` keeps the queue's filters."""
    if isinstance(subject, Run):
        return reverse("stalled_run", args=[subject.id]) + query
    return subject.get_absolute_url() + ("" if isinstance(subject, Job) else query)


def headline(subject: Review | Action, lens: Lens) -> str:
    """The first sentence of the summary, or the action's name if the agent gave none."""
    action = subject if isinstance(subject, Action) else subject.action
    if action and not subject.summary:
        return humanise(lens.text(action.name))
    words = cut(_END_OF_A_SENTENCE.split(lens.text(subject.summary))[0], _LONGEST_HEADLINE)
    # After an edit, the agent's summary may name an amount that is no longer right.
    return f"{words} (since edited)" if action and action.edited_params else words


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


def _review(review: Review) -> Row:
    action, given = review.action, len(review.approvals)
    params = load(action.params) if action else None
    lens = lens_of(review, params)
    needs = count(review.approvals_needed, "approval") + f", {given} given" * bool(given)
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
        headline(review, lens),
        review_status(review),
        rule,
        needs,
        review.run,
        name=lens.text(action.name) if action else "",
        detail=detail,
        assignee=review.assignee.username if review.assignee else "",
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
    title = f"{ask}: {headline(action, lens)}"
    return Row(title, status, rule, note, action.run, lens.text(action.name), detail, at)


def _stalled(run: Run) -> Row:
    lens = lens_of(run)
    name = cut(lens.text(run.name), _LONGEST_HEADLINE)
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
