"""The gate: an agent claims an action, and hears go, wait, done or no."""

from dataclasses import dataclass
from typing import Literal

from django.utils import timezone

from audit.columns import columns
from audit.recording import record
from audit.refusals import Forbidden, Invalid, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Action, Review, Run
from checkpoints.reading.masking import holds_card_data
from checkpoints.reading.values import load, same_meaning
from checkpoints.services import documents
from checkpoints.services.guards import lock_for, refuse_if_stopped, require_driving, require_name
from checkpoints.services.policy import apply_policy
from checkpoints.services.reviews import log_action, open_review, void_attempt
from tenants import text
from tenants.access import Caller, Right

Status = Action.Status


@dataclass(frozen=True)
class Claim:
    status: Literal["go", "waiting", "done"]
    action: Action


@service
def claim_action(
    run: Run,
    *,
    actor: Caller,
    key: str,
    name: str,
    lease: str | None = None,
    params: bytes = b"{}",
    summary: str = "",
) -> Claim:
    run = lock_for(run, actor, Right.CLAIM)
    asked = Action(run=run, key=text.reference("key", key), name=text.reference("name", name))
    asked.claimed_params = documents.params(params)
    asked.summary = text.summary("summary", summary)
    require_name(run)
    require_driving(run, lease)
    if lease is None:
        raise Invalid.field("lease", "A claim needs the lease that resuming the run gave.")

    # The refusals from here on keep this change: an agent that hears "no" is awake too.
    flagged = run.holds_card_data or holds_card_data(params)
    run.change(woken=False, last_call_at=timezone.now(), holds_card_data=flagged)
    last = _last_attempt(run, key)
    return _rehearse(asked, last, actor) if run.origin_id else _answer(asked, last, actor)


@service
def repeat_claim(action: Action, *, actor: Caller, was_go: bool) -> Claim:
    """Answer a repeated request. A "go" stands only while its lease does and no result is in."""
    run = lock_for(action.run, actor, Right.CLAIM)
    action = run.actions.get(id=action.id)
    if was_go:
        require_driving(run, str(action.lease))
    refuse_if_stopped(run)
    if action.status == Status.FAILED:
        detail = "This attempt has failed since. To try again, use a new Idempotency-Key."
        raise Refusal("attempt_failed", detail, stream=run.stream, action_id=str(action.id))
    return Claim("done" if action.status == Status.DONE else "go", action)


def _answer(asked: Action, last: Action | None, actor: Caller) -> Claim:
    if last is None or last.status in (Status.VOID, Status.FAILED):
        return _attempt(asked, last, actor)
    if last.status == Status.REJECTED:
        _refuse_if_still_rejected(last)
        return _attempt(asked, last, actor)
    if last.status in (Status.RELEASED, Status.DONE):
        return _answer_from_ledger(asked, last, actor)

    if not _matches(asked, last):
        void_attempt(last, actor=actor, why="the agent changed the action")
        asked.run.change(woken=False)
        return _attempt(asked, last, actor, Action.Ground.CHANGED)
    return _release(last, actor) if last.status == Status.APPROVED else Claim("waiting", last)


def _refuse_if_still_rejected(action: Action) -> None:
    if not action.review.lifted:
        raise Forbidden(
            "action_rejected",
            "A reviewer rejected this action. Do not do it.",
            stream=action.stream,
            keep_changes=True,
            action_id=str(action.id),
            reason=action.review.decisions.latest("position").reason,
        )


def _answer_from_ledger(asked: Action, released: Action, actor: Caller) -> Claim:
    if not _matches(asked, released):
        code = "params_differ"
        detail = "This key was released with another name or other parameters. Use a new key."
    elif released.status == Status.DONE:
        log_action(released, Event.ACTION_REPLAYED, actor=actor)
        return Claim("done", released)
    elif released.shown_status == Action.IN_PROGRESS:
        code = "action_in_progress"
        detail = "This action was released under this lease. Report its result."
    else:
        code = "outcome_unknown"
        detail = (
            "This action was released to an earlier worker and has no result. "
            "Find out what happened and report it, or wait for a reviewer to."
        )
    raise Refusal(code, detail, stream=asked.stream, keep_changes=True, action_id=str(released.id))


def _attempt(
    action: Action, last: Action | None, actor: Caller, doubt: Action.Ground | None = None
) -> Claim:
    """Put a new attempt before the policy. Where there is `doubt`, no rule can free it."""
    run = action.run
    if last and run.actions.filter(key=action.key, disputed_at__isnull=False).exists():
        doubt = Action.Ground.DISPUTED
    if run.reviews.standing_rejections().filter(action__name=action.name).exists():
        doubt = Action.Ground.REJECTED_BEFORE
    deadline_minutes = apply_policy(action)
    if doubt and not action.approvals_needed:
        action.approvals_needed, action.ground = 1, doubt
    _add_to_ledger(action, last, Status.WAITING, Event.ACTION_CLAIMED, actor)
    if not action.approvals_needed:
        return _release(action, actor)
    review = Review(
        run=run, kind=Review.Kind.ACTION, action=action, approvals_needed=action.approvals_needed
    )
    review.summary = action.summary
    open_review(review, actor=actor, deadline_minutes=deadline_minutes)
    return Claim("waiting", action)


def _release(action: Action, actor: Caller) -> Claim:
    action.status, action.lease = Status.RELEASED, action.run.lease
    action.released_at, action.released_at_seq = timezone.now(), action.run.head_seq
    action.save(update_fields=["status", "lease", "released_at", "released_at_seq"])
    params_sha256 = documents.sha256(action.params)
    row = columns(action, "released_at", "released_at_seq")
    log_action(action, Event.ACTION_RELEASED, actor=actor, params_sha256=params_sha256, row=row)
    return Claim("go", action)


def _rehearse(asked: Action, last: Action | None, actor: Caller) -> Claim:
    """A fork gets the result recorded in the run that it stems from, and never a "go"."""
    assert asked.run.origin is not None
    recorded = _last_attempt(asked.run.origin, asked.key)
    if recorded and recorded.status == Status.DONE and _matches(asked, recorded):
        content = {"key": asked.key, "name": asked.name}
        record(
            asked.stream, Event.ACTION_REPLAYED, actor=actor, subject=recorded.id, content=content
        )
        return Claim("done", recorded)
    if last is None or not _matches(asked, last):
        apply_policy(asked)
        last = _add_to_ledger(asked, last, Status.DRY_RUN, Event.ACTION_DRY_RUN, actor)
    raise Refusal(
        "dry_run",
        "This run is a fork, and the run it came from has no such result. Do not do the action.",
        stream=asked.stream,
        keep_changes=True,
        action_id=str(last.id),
    )


def _add_to_ledger(
    action: Action, last: Action | None, status: Action.Status, event: Event, actor: Caller
) -> Action:
    action.status = status
    action.position = action.run.actions.count() + 1
    action.attempt = last.attempt + 1 if last else 1
    action.save(force_insert=True)
    log_action(
        action,
        event,
        actor=actor,
        attempt=action.attempt,
        params_sha256=documents.sha256(action.claimed_params),
        summary=action.summary,
        policy_version=action.policy_version,
        rule=action.rule,
        approvals_needed=action.approvals_needed,
        row=columns(action, "status", "position", "ground", "claimed_at"),
    )
    return action


def _last_attempt(run: Run, key: str) -> Action | None:
    return run.actions.filter(key=key).order_by("-attempt").first()


def _matches(asked: Action, earlier: Action) -> bool:
    params = load(asked.claimed_params)
    return asked.name == earlier.name and any(
        same_meaning(params, load(known)) for known in {earlier.claimed_params, earlier.params}
    )
