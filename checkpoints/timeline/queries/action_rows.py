"""The timeline's rows for actions, with a fact each for asked, approved, picked up and done."""

from collections.abc import Iterable

from django.db.models import QuerySet

from audit.actors import RECOVERY
from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.diff import Change
from checkpoints.content.display.in_full import in_full
from checkpoints.content.display.phrases import count, gist, path_label
from checkpoints.content.display.sentences import Line, Wording, joined, line
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import Value, load
from checkpoints.gate.services.deciders import awaited_in_words
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Decision, Review, Run
from checkpoints.models.documents import OUTLINED
from checkpoints.policy.services.reasons import checklist_of, verdicts_on
from checkpoints.timeline.queries.rows import Fact, Row

Status = Action.Status

_MOST_EDITS = 3
_NOT_YET = (Status.WAITING, Status.APPROVED)
_USUAL_GROUNDS = (Action.Ground.RULE, Action.Ground.NO_RULE)
_DECIDED = {
    Decision.Kind.APPROVE: "approved",
    Decision.Kind.EDIT: "edited and approved",
    Decision.Kind.REJECT: "rejected",
    Decision.Kind.RESPOND: "answered",
}


def ledger_of(run: Run) -> QuerySet[Action]:
    actions = run.actions.brief().select_related("review", "reported_by")
    return actions.prefetch_related("review__decisions__person", "review__routes")


def wording_for(action: Action, wording: Wording) -> Wording:
    """A `Wording` that also masks the secrets in this action's parameters and result."""
    return wording.with_secrets_of(*(shown_of(action, name, wording) for name in OUTLINED))


def shown_of(action: Action, name: str, wording: Wording) -> Value:
    """One of the action's documents: in outline if it is large, unless all is shown in full."""
    if wording.in_full:
        return load(getattr(action, name) or b"null")
    return action.document(name).value


def edits_of(action: Action, wording: Wording) -> str:
    """Such as "Amount 900.25, edited from 1200". `wording` comes from `wording_for`."""
    if not action.is_edited:
        return ""
    claimed, edited = load(action.claimed_params), load(action.edited_params)
    comparison = compare(claimed, edited, reveal=wording.reveal, known=wording.secrets)
    changes = [change for each in comparison.differences for change in each.changes]
    shown = changes if wording.in_full else changes[:_MOST_EDITS]
    rest = [count(len(changes) - len(shown), "more edit")] * (len(shown) < len(changes))
    return "; ".join([*(_edit(change, wording) for change in shown), *rest])


def _edit(change: Change, wording: Wording) -> str:
    name = path_label(change.path) if change.path else "Parameters"
    was, now = (
        in_full(each) if wording.in_full else gist(each, 60)
        for each in (change.before, change.after)
    )
    if change.op == "replace":
        return f"{name} {now}, edited from {was}"
    return f"{name} {now}, added" if change.op == "add" else f"{name} {was}, removed"


def verb_of(kind: str, counts: bool) -> str:
    """An edit that is beyond its editor's authority is no approval."""
    return "edited" if kind == Decision.Kind.EDIT and not counts else _DECIDED[Decision.Kind(kind)]


def approvers(review: Review) -> str:
    return joined(decision.person.username for decision in review.approvals)


def action_row(action: Action, wording: Wording, *, with_content: bool = True) -> Row:
    """Without content, the caller adds the parameters and the result."""
    wording = wording_for(action, wording)
    review: Review | None = getattr(action, "review", None)
    row = Row(title_of(action, wording), "bolt", action=action, name=wording.text(action.name))
    row.url, row.url_words = action.get_absolute_url(), "Details"
    if with_content and (params := shown_of(action, "params", wording)):
        row.lines.append(line(f"Parameters: {wording.gist(params, 150)}"))
    if action.attempt > 1:
        row.lines.append(line(f"This is attempt {action.attempt}."))
    if action.status == Status.DRY_RUN:
        row.lines.append(line("The agent would have done this. In a fork nothing is released."))
        return row
    if action.status == Status.DENIED:
        rule = f"The rule {wording.quote(action.rule)} of policy version {action.policy_version}"
        row.lines.append(line(f"{rule} denied it: {wording.quote(action.error)}"))
    if review:
        review.run = action.run
        row.url, row.url_words = review.get_absolute_url(), "Review"
        # In a conversation, a row is brief. The review says why a person was asked.
        if with_content or wording.in_full or action.ground not in _USUAL_GROUNDS:
            row.lines.append(line(_ground(action, wording)))
        row.lines += _reasons(action, review, wording)
    if wording.in_full:
        row.lines += _findings(action, wording)
    agent = f"by {wording.text(action.run.agent.name)}" if with_content else ""
    row.facts = [
        Fact("Asked", "check", "success", action.claimed_at, agent),
        _approval(action, review),
        Fact("Picked up", "check", "success", action.released_at, agent)
        if action.released_at
        else _absent("Not picked up", action),
        _outcome(action, wording, with_result=with_content and not wording.in_full),
    ]
    if with_content and wording.in_full and (result := load(action.result or b"null")) is not None:
        row.lines.append(line(f"Result: {wording.gist(result, 60)}"))
    return row


def _ground(action: Action, wording: Wording) -> str:
    people = "two people" if action.approvals_needed > 1 else "a person"
    policy = f"policy version {action.policy_version}"
    if action.ground == Action.Ground.RULE:
        return f"The rule {wording.quote(action.rule)} of {policy} asked for {people}."
    return f"{Action.Ground(action.ground).label}, so it needed {people}."


def _findings(action: Action, wording: Wording) -> Iterable[Line]:
    """What each rule found. It has no sums, since a report outlives the other runs in them."""
    lens = Lens(known=wording.secrets, revealed=wording.reveal)
    verdicts = verdicts_on(action, lens, None, in_full=True)
    for verdict in verdicts:
        when = "After an edit, for" if verdict.is_edit else "For"
        for shown in verdict.rules:
            pieces = [piece for each in shown.conditions for piece in line(" ", *each.words)]
            if pieces:
                yield line(f"{when} the rule {wording.quote(shown.rule.name)}:", *pieces)
    if action.approvals_needed and (checklist := checklist_of(verdicts, lens)):
        yield line(f"Reviewers were to check: {joined(f'“{each}”' for each in checklist)}")


def _reasons(action: Action, review: Review, wording: Wording) -> Iterable[Line]:
    if edits := edits_of(action, wording):
        yield line(f"{edits}.")
    decisions = review.decisions.all()
    for decision in decisions:
        if decision.reason or decision.teams or len(decisions) > 1:
            verb = verb_of(decision.kind, decision.counts)
            teams = f" for {wording.text(joined(sorted(decision.teams)))}" * bool(decision.teams)
            did = f"{decision.person.username} {verb} it{teams} on "
            why = f": {wording.quote(decision.reason)}" if decision.reason else "."
            yield line(did, decision.created_at, why)


def _approval(action: Action, review: Review | None) -> Fact:
    if action.status == Status.DENIED:
        return Fact("Denied", "x", "danger", action.claimed_at, "by the policy")
    if review is None:
        return Fact(
            "No approval needed", "minus", detail=f"under policy version {action.policy_version}"
        )
    if action.approved_at:
        return Fact("Approved", "check", "success", action.approved_at, f"by {approvers(review)}")
    if action.status == Status.REJECTED:
        by = rejection.person.username if (rejection := review.rejection) else RECOVERY.name
        return Fact("Rejected", "x", "danger", review.closed_at, f"by {by}")
    if action.status == Status.WAITING:
        so_far = f"{len(review.approvals)} of {review.approvals_needed} given"
        if review.unmet_routes:
            so_far = f"from {awaited_in_words(review)}"
        return Fact("Waiting for approval", "clock", "warning", detail=so_far)
    return Fact("Not approved", "minus", at=review.closed_at, detail="the review ended undecided")


def _outcome(action: Action, wording: Wording, *, with_result: bool) -> Fact:
    recorded = f"recorded by {action.reported_by.username}" if action.reported_by else ""
    if action.status == Status.DONE:
        result = shown_of(action, "result", wording) if with_result else None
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
