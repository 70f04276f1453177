"""A person's decision on a review: approve, edit, reject or respond."""

from datetime import timedelta

from django.db import transaction

from audit.columns import columns
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.content.masking.masker import mask, restore_masked_values
from checkpoints.content.parsing.values import dump, load
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.events import Event
from checkpoints.gate.queries.review import review_lens
from checkpoints.gate.services import deciders, reviews, routing
from checkpoints.gate.services.denials import refuse_denied_edit
from checkpoints.gate.services.hidden_parameters import has_revealed, require_visible_parameters
from checkpoints.gate.services.replay_cases import reread_cases
from checkpoints.gate.services.stops import stop_locked_run
from checkpoints.models import Decision, Review
from checkpoints.policy.services.judging import Edit, apply_policy
from checkpoints.runs.services import json_limits
from checkpoints.runs.services.webhook_events import announce_review
from checkpoints.visibility.masking import secrets_of
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person, Topic

_EVENTS: dict[str, Event] = {
    Decision.Kind.APPROVE: Event.REVIEW_APPROVED,
    Decision.Kind.EDIT: Event.REVIEW_EDITED,
    Decision.Kind.REJECT: Event.REVIEW_REJECTED,
    Decision.Kind.RESPOND: Event.REVIEW_ANSWERED,
}
# The action's columns that the policy sets again after an edit.
_VERDICT = ("policy_version", "rule", "ground", "approvals_needed", "reasons_sha256")


@service
def decide(
    review: Review,
    *,
    actor: Caller,
    decision: str,
    digest: str,
    reason: str = "",
    answer: str = "",
    params: bytes | None = None,
    decisions_seen: int | None = None,
    user_turn_seen: int | None = None,
) -> Review:
    """Record a decision. It is refused unless `digest`, which the person saw, is still current.

    With `decisions_seen`, the number that a page showed, sending its form again changes nothing.
    With `user_turn_seen`, the user's newest message then, a newer one refuses all but a rejection.
    """
    review = reviews.lock_review(review, actor, Right.DECIDE)
    assert isinstance(actor, Person)
    kind = Decision.Kind(decision)
    _require_fitting(review, kind, answer, params)
    needs_reason = kind in (Decision.Kind.EDIT, Decision.Kind.REJECT)
    reason = text.prose("reason", reason, required=needs_reason)
    answer = text.prose("answer", answer, required=kind == Decision.Kind.RESPOND)

    if decisions_seen is not None:
        own = review.decisions.filter(person=actor, kind=kind, position__gt=decisions_seen)
        if any((each.digest, each.reason, each.answer) == (digest, reason, answer) for each in own):
            return review
    reviews.require_pending(review)
    require_as_seen(review, digest)
    deciders.require_may_decide(review, actor, kind)
    if user_turn_seen is not None and kind != Decision.Kind.REJECT:
        _require_nothing_unread(review, user_turn_seen)

    awaited = review.awaited_teams
    edited = b"" if params is None else _edit(review, params, actor)
    if review.action and kind != Decision.Kind.REJECT:
        lens = review_lens(review)
        require_visible_parameters(review, load(review.action.params), lens, actor)
    _add_decision(review, kind, actor, reason=reason, answer=answer, params=edited)
    _settle(review, kind, actor, reason)
    if action := review.action:
        transaction.on_commit(lambda: reread_cases(action), robust=True)
    if review.status == Review.Status.PENDING and review.awaited_teams != awaited:
        announce_review(review, Topic.REVIEW_REROUTED)
    return review


def require_as_seen(review: Review, digest: str) -> None:
    if digest != review.digest:
        detail = "This review changed after you opened it. Look at it again, then decide."
        raise Refusal("review_changed", detail, stream=review.stream)


def _require_nothing_unread(review: Review, user_turn_seen: int) -> None:
    """The run is locked, so no message can arrive between this check and the decision."""
    if transcript_of(review.run).facts.newest_user_n > user_turn_seen:
        detail = "The user wrote after you opened this page. Read their message, then decide."
        raise Refusal("review_changed", detail, stream=review.stream)


def _require_fitting(
    review: Review, kind: Decision.Kind, answer: str, params: bytes | None
) -> None:
    if kind == Decision.Kind.EDIT and not review.action:
        raise Invalid.field("decision", "Only an action has parameters to edit.")
    if kind == Decision.Kind.RESPOND and not review.question:
        raise Invalid.field("decision", "This review asks no question. Approve or reject it.")
    if (kind == Decision.Kind.EDIT) != (params is not None):
        raise Invalid.field("params", "An edit needs them, and no other decision takes them.")
    if answer.strip() and kind != Decision.Kind.RESPOND:
        raise Invalid.field("answer", "Only the decision “respond” takes an answer.")


def _edit(review: Review, params: bytes, person: Person) -> bytes:
    """Apply the policy to the edited parameters. The approvals needed never decrease."""
    action = review.action
    assert action is not None
    edited = load(json_limits.params(params))
    try:
        params = dump(restore_masked_values(load(action.params), edited, known=secrets_of(action)))
    except ValueError as error:
        raise Invalid.field("params", str(error)) from None
    if has_revealed(review, person):
        edit = Edit(load(action.params), load(params), is_revealed=True)
    else:
        edit = Edit(mask(load(action.params), known=secrets_of(action)), edited, is_revealed=False)
    action.edited_params = params
    verdict = apply_policy(action, at_least=review.approvals_needed, edit=edit)
    refuse_denied_edit(action, verdict, edit)
    deadline = timedelta(minutes=verdict.deadline_minutes)
    action.save()
    if action.approvals_needed > review.approvals_needed:
        review.due_at = min(review.due_at, review.created_at + deadline)
    review.approvals_needed = action.approvals_needed
    routing.route_afresh(review, verdict)
    reviews.renew_digest(review)
    return params


def _add_decision(
    review: Review, kind: Decision.Kind, person: Person, *, reason: str, answer: str, params: bytes
) -> None:
    position = review.decisions.count() + 1
    made = Decision(
        review=review, position=position, person=person, kind=kind, digest=review.digest
    )
    standing, has_authority = (
        deciders.standing(review, person),
        deciders.has_authority(review, person),
    )
    made.teams = {route.team: own_team for route, own_team in standing.items()}
    if kind != Decision.Kind.REJECT:
        made.counts = has_authority and not deciders.has_approved(review, person)
        routing.meet_routes(standing)
    made.reason, made.answer, made.params = reason, answer, params
    made.save(force_insert=True)
    reviews.log_review(
        review,
        _EVENTS[kind],
        actor=person,
        decision=made.id,
        reason=reason,
        answer=answer,
        params_sha256=json_limits.sha256(params) if params else None,
        approvals_needed=review.approvals_needed,
        row=columns(review, "due_at", "escalated_at")
        | {"routes": routing.routes_as_logged(review)},
        decision_row=columns(made, "position", "kind", "created_at", "teams", "counts"),
        action_row=columns(review.action, *_VERDICT) if params else {},
    )
    if not has_authority:
        teams = deciders.awaited_in_words(review)
        reviews.log_review(review, Event.REVIEW_PASSED_ON, actor=person, teams=teams)


def _settle(review: Review, kind: Decision.Kind, person: Person, reason: str) -> None:
    run = review.run
    if kind == Decision.Kind.REJECT:
        reviews.close_review(review, Review.Status.REJECTED)
        if review.kind == Review.Kind.RESUME:
            stop_locked_run(run, actor=person, reason=reason)
    elif len(review.approvals) >= review.approvals_needed and not review.unmet_routes:
        reviews.close_review(review, Review.Status.APPROVED)
        if review.kind == Review.Kind.RESUME:
            run.lift_stop()
    else:
        review.assignee, review.mail_due = None, True
        review.save()
