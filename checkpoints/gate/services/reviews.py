"""Open and close reviews. `decisions` has what people answer."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns, save_columns
from audit.recording import record
from audit.refusals import Forbidden, Invalid, Refusal
from audit.transactions import service
from checkpoints.content.parsing.values import Raw, dump
from checkpoints.events import Event
from checkpoints.gate.services.routing import add_routes, routes_as_logged
from checkpoints.models import Action, Review, Run
from checkpoints.policy.rules import DEFAULT_DEADLINE_MINUTES
from checkpoints.policy.verdicts import Route
from checkpoints.runs.services import json_limits
from checkpoints.runs.services.guards import require_current_lease, require_running
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.webhook_events import announce_review
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person, Topic

# Why a review became void, as its entry says it.
NEW_MESSAGE = "a new message reached the agent first"


@service
def ask_to_resume(
    run: Run,
    *,
    actor: Caller,
    summary: str,
    question: str = "",
    key: str | None = None,
    lease: str | None = None,
) -> tuple[Review, bool]:
    """Returns the resume review, and whether it is new."""
    run = lock_run_for(run, actor, Right.ASK)
    summary = text.summary("summary", summary, required=True)
    question = text.prose("question", question)
    if isinstance(actor, Person):
        if key is not None:
            raise Invalid.field("key", "Only an agent can name a review by a key.")
        require_stopped(run)
    else:
        require_running(run)

    asked = run.reviews.filter(kind=Review.Kind.RESUME, lifted=False)
    if key is None:
        asked = asked.pending()
    else:
        standing = [Review.Status.PENDING, Review.Status.APPROVED]
        asked = asked.filter(key=text.reference("key", key), status__in=standing)
    if existing := asked.first():
        if existing.status != Review.Status.PENDING:
            log_review(existing, Event.REVIEW_READ, actor=actor)
        return existing, False

    if not isinstance(actor, Person):
        require_current_lease(run, lease)
    run.end_lease()
    review = Review(run=run, kind=Review.Kind.RESUME, key=key or "")
    review.summary, review.question = summary, question
    return open_review(review, actor=actor), True


def require_stopped(run: Run) -> None:
    if run.status != Run.Status.STOPPED:
        detail = "A person can ask for a resume only on a stopped run."
        raise Refusal("not_stopped", detail, stream=run.stream)


@service
def withdraw_review(review: Review, *, actor: Caller) -> Review:
    review = lock_review(review, actor, Right.ASK)
    asker_ids = actor.account_ids if isinstance(actor, Person) else {None}
    if review.asked_by_id not in asker_ids:
        detail = "Only whoever asked for a review can withdraw it."
        raise Forbidden("forbidden", detail, stream=review.stream)
    require_pending(review)
    close_review(review, Review.Status.VOID)
    log_review(review, Event.REVIEW_WITHDRAWN, actor=actor)
    return review


def lock_review(review: Review, actor: Caller, right: Right) -> Review:
    return lock_run_for(review.run, actor, right).reviews.get(id=review.id)


def require_pending(review: Review) -> None:
    if review.status != Review.Status.PENDING:
        detail = f"This review is {review.status} already."
        raise Refusal("review_closed", detail, stream=review.stream)


def refuse_if_assigned_elsewhere(review: Review, person: Person) -> None:
    if review.assignee and review.assignee != person:
        detail = f"{review.assignee.username} is working on this review. Take it over first."
        raise Refusal("assigned_elsewhere", detail, stream=review.stream)


def open_review(
    review: Review,
    *,
    actor: Actor,
    deadline_minutes: int = DEFAULT_DEADLINE_MINUTES,
    routes: Sequence[Route] = (),
) -> Review:
    """Put a drafted review of a locked run in the queue."""
    review.asked_by = actor if isinstance(actor, Person) else None
    review.checkpoint_id = review.rollback.target_id if review.rollback else review.run.head_id
    review.due_at = review.created_at + timedelta(minutes=deadline_minutes)
    renew_digest(review)
    review.save(force_insert=True)
    add_routes(review, routes)
    words = {"summary": review.summary, "question": review.question}
    row = columns(review, "kind", "key", "asked_by_id", "approvals_needed", "created_at", "due_at")
    row |= columns(review, "action_id", "rollback_id", "checkpoint_id")
    row["routes"] = routes_as_logged(review) if routes else []
    log_review(review, Event.REVIEW_ASKED, actor=actor, row=row, **words)
    announce_review(review, Topic.REVIEW_ASKED)
    return review


def renew_digest(review: Review) -> None:
    review.salt = secrets.token_bytes(16)
    review.digest = digest_of(review)


def digest_of(review: Review) -> str:
    """A salted hash of the one thing that the review shows."""
    shown: object
    if review.action:
        shown = {"name": review.action.name, "params": Raw(review.action.params)}
    else:
        shown = {
            "checkpoint": str(review.checkpoint_id),
            "sha256": review.checkpoint.sha256 if review.checkpoint else None,
            "question": review.question,
        }
    return json_limits.sha256(review.salt + dump(shown))


def close_review(review: Review, status: Review.Status) -> None:
    """Close a review of a locked run, carry that over to its action, and wake the run."""
    now = timezone.now()
    review.status, review.closed_at, review.closed_at_seq = status, now, review.run.head_seq
    review.assignee = None
    review.save()
    if action := review.action:
        action.status = Action.Status(status.value)
        action.approved_at = now if status == Review.Status.APPROVED else None
        action.save(update_fields=["status", "approved_at"])
    review.run.wake()
    is_void = status == Review.Status.VOID
    announce_review(review, Topic.REVIEW_VOIDED if is_void else Topic.REVIEW_DECIDED)


def void_open_reviews(run: Run, *, actor: Actor, why: str) -> None:
    """Void the locked run's pending reviews, and its approvals that were not picked up."""
    for review in run.reviews.pending().order_by("created_at"):
        void_review(review, actor=actor, why=why)
    for action in run.actions.filter(status=Action.Status.APPROVED).order_by("position"):
        void_approval(action, actor=actor, why=why)


def void_attempt(action: Action, *, actor: Actor, why: str) -> None:
    """Void an attempt that is waiting or approved, in a locked run."""
    if action.status == Action.Status.WAITING:
        void_review(action.run.reviews.get(action=action), actor=actor, why=why)
    else:
        void_approval(action, actor=actor, why=why)


def void_review(review: Review, *, actor: Actor, why: str) -> None:
    close_review(review, Review.Status.VOID)
    log_review(review, Event.REVIEW_VOIDED, actor=actor, why=why)


def void_approval(action: Action, *, actor: Actor, why: str) -> None:
    """The review turns void too. Its decisions stay, to show who had approved."""
    save_columns(action, status=Action.Status.VOID)
    Review.objects.filter(action=action).update(status=Review.Status.VOID)
    log_action(action, Event.ACTION_VOIDED, actor=actor, why=why)
    for review in action.run.reviews.filter(action=action):
        announce_review(review, Topic.REVIEW_VOIDED)


def about_of(review: Review) -> str:
    if review.action:
        return f"the action {review.action.name}"
    return "the agent’s question" if review.encrypted_question else "the resume"


def log_review(review: Review, event: Event, *, actor: Actor, **content: object) -> None:
    content = {"about": about_of(review), "digest": review.digest, **content}
    record(review.stream, event, actor=actor, subject=review.id, content=content)


def log_action(action: Action, event: Event, *, actor: Actor, **content: object) -> None:
    content = {"key": action.key, "name": action.name, **content}
    record(action.stream, event, actor=actor, subject=action.id, content=content)
