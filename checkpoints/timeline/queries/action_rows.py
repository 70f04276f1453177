"""The timeline's rows for actions, with a fact each for asked, approved, picked up and done."""

from collections.abc import Iterable

from django.db.models import QuerySet

from audit.actors import RECOVERY
from checkpoints.content.display.phrases import humanise
from checkpoints.content.display.sentences import Line, Wording, joined, line
from checkpoints.content.parsing.values import load
from checkpoints.models import Action, Decision, Review, Run
from checkpoints.timeline.queries.rows import Fact, Row

Status = Action.Status

_NOT_YET = (Status.WAITING, Status.APPROVED)
DECIDED = {
    Decision.Kind.APPROVE: "approved",
    Decision.Kind.EDIT: "edited and approved",
    Decision.Kind.REJECT: "rejected",
    Decision.Kind.RESPOND: "answered",
}


def ledger_of(run: Run) -> QuerySet[Action]:
    actions = run.actions.select_related("review", "reported_by")
    return actions.prefetch_related("review__decisions__person")


def wording_for(action: Action, wording: Wording) -> Wording:
    """A `Wording` that also masks the secrets in this action's parameters and result."""
    documents = {action.claimed_params, action.edited_params, action.result}
    return wording.with_secrets_of(*(load(document) for document in documents if document))


def title_of(action: Action, wording: Wording) -> str:
    """`wording` comes from `wording_for`."""
    return wording.text(action.summary) or humanise(wording.text(action.name))


def approvers(review: Review) -> str:
    return joined(decision.person.username for decision in review.approvals)


def action_row(action: Action, wording: Wording) -> Row:
    wording = wording_for(action, wording)
    review: Review | None = getattr(action, "review", None)
    row = Row(title_of(action, wording), "bolt", action=action, name=wording.text(action.name))
    row.url, row.url_words = action.get_absolute_url(), "Details"
    if params := load(action.params):
        row.lines.append(line(f"Parameters: {wording.gist(params, 150)}"))
    if action.attempt > 1:
        row.lines.append(line(f"This is attempt {action.attempt}."))
    if action.status == Status.DRY_RUN:
        row.lines.append(line("The agent would have done this. In a fork nothing is released."))
        return row
    if review:
        review.run = action.run
        row.url, row.url_words = review.get_absolute_url(), "Review"
        row.lines += [line(_ground(action, wording)), *_reasons(action, review, wording)]
    agent = f"by {wording.text(action.run.agent.name)}"
    row.facts = [
        Fact("Asked", "check", "success", action.claimed_at, agent),
        _approval(action, review),
        Fact("Picked up", "check", "success", action.released_at, agent)
        if action.released_at
        else _absent("Not picked up", action),
        _outcome(action, wording),
    ]
    return row


def _ground(action: Action, wording: Wording) -> str:
    people = "two people" if action.approvals_needed > 1 else "a person"
    policy = f"policy version {action.policy_version}"
    if action.ground == Action.Ground.RULE:
        return f"The rule {wording.quote(action.rule)} of {policy} asked for {people}."
    return f"{Action.Ground(action.ground).label}, so it needed {people}."


def _reasons(action: Action, review: Review, wording: Wording) -> Iterable[Line]:
    if action.edited_params:
        yield line(f"The agent had asked for: {wording.gist(load(action.claimed_params), 150)}")
    decisions = review.decisions.all()
    for decision in decisions:
        if decision.reason or len(decisions) > 1:
            did = f"{decision.person.username} {DECIDED[Decision.Kind(decision.kind)]} it on "
            why = f": {wording.quote(decision.reason)}" if decision.reason else "."
            yield line(did, decision.created_at, why)


def _approval(action: Action, review: Review | None) -> Fact:
    if review is None:
        return Fact(
            "No approval needed", "minus", detail=f"Under policy version {action.policy_version}"
        )
    if action.approved_at:
        return Fact("Approved", "check", "success", action.approved_at, f"by {approvers(review)}")
    if action.status == Status.REJECTED:
        by = rejection.person.username if (rejection := review.rejection) else RECOVERY.name
        return Fact("Rejected", "x", "danger", review.closed_at, f"by {by}")
    if action.status == Status.WAITING:
        so_far = f"{len(review.approvals)} of {review.approvals_needed} given"
        return Fact("Waiting for approval", "clock", "warning", detail=so_far)
    return Fact("Not approved", "minus", at=review.closed_at, detail="the review ended undecided")


def _outcome(action: Action, wording: Wording) -> Fact:
    recorded = f"recorded by {action.reported_by.username}" if action.reported_by else ""
    if action.status == Status.DONE:
        result = load(action.result or b"null")
        said = "" if result is None else f"result: {wording.gist(result, 60)}"
        detail = ", ".join(filter(None, [recorded, said]))
        return Fact("Done", "check", "success", action.reported_at, detail)
    if action.status == Status.FAILED:
        detail = ", ".join(filter(None, [recorded, wording.quote(action.error)]))
        return Fact("Did not happen", "x", "danger", action.reported_at, detail)
    if action.shown_status == Action.OUTCOME_UNKNOWN:
        return Fact("Unknown outcome", "alert", "warning", detail="No result was reported")
    if action.shown_status == Action.IN_PROGRESS:
        return Fact("In progress", "clock", "accent", detail="No result yet")
    return _absent("Not done", action)


def _absent(title: str, action: Action) -> Fact:
    return Fact(f"{title} yet", "circle") if action.status in _NOT_YET else Fact(title, "minus")
