"""An agent claims an action, and the answer is "go", "waiting", "done" or a refusal."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.db.models import Q
from django.utils import timezone

from audit.columns import columns
from audit.recording import record
from audit.refusals import Forbidden, Invalid, Refusal
from audit.transactions import service
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.events import Event
from checkpoints.gate.queries.ledger import Attempts, Precedents
from checkpoints.gate.queries.recovery_gap import RecoveryGap
from checkpoints.gate.queries.replay_cases import match_of
from checkpoints.gate.services.after_recovery import REJECTION_LOST, reject_again
from checkpoints.gate.services.denials import denial_of, same_denial
from checkpoints.gate.services.quality_checks import enter_draw
from checkpoints.gate.services.replay_cases import refusal_as_recorded
from checkpoints.gate.services.reviews import log_action, open_review, void_attempt
from checkpoints.models import Action, KeyBinding, Review, Run
from checkpoints.models.action import first_idempotency_key
from checkpoints.policy.services.counting import lock_totals
from checkpoints.policy.services.judging import apply_policy
from checkpoints.runs.services import guards, json_limits
from checkpoints.runs.services.locks import lock_run_for
from tenants import text
from tenants.access import Caller, Right

Ground, Status = Action.Ground, Action.Status


@dataclass(frozen=True)
class Claim:
    status: Literal["go", "waiting", "done"]
    action: Action


@dataclass(frozen=True)
class ReplayedClaim:
    """A claim in a replay's fork, and the original's done action that answers it."""

    action: Action
    original: Action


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
) -> Claim | ReplayedClaim:
    run = lock_run_for(run, actor, Right.CLAIM)
    asked = Action(run=run, key=text.reference("key", key), name=text.reference("name", name))
    asked.tenant_id, asked.agent_id = run.tenant_id, run.agent_id
    asked.claimed_params = json_limits.params(params)
    asked.summary = text.summary("summary", summary)
    guards.require_named_run(run)
    guards.require_current_lease(run, lease)
    if lease is None:
        raise Invalid.field("lease", "A claim needs the lease that resuming the run gave.")

    # Refusals from here on keep this change, since a refused claim also shows the agent is alive.
    flagged = run.holds_card_data or holds_card_data(params)
    run.change(last_call_at=timezone.now(), holds_card_data=flagged)
    if run.woken:
        run.wake(only_if=_has_other_decisions(asked))
    if run.replay_id:
        return _replayed(asked, actor)
    return _dry_run(asked, actor) if run.origin_id else _answer(asked, actor)


@service
def repeat_claim(action: Action, *, actor: Caller, was_go: bool) -> Claim:
    """Answer a repeated request. A "go" stands only while its lease does and no result is in."""
    run = lock_run_for(action.run, actor, Right.CLAIM)
    action = run.actions.get(id=action.id)
    if was_go:
        guards.require_current_lease(run, str(action.lease))
    guards.refuse_if_stopped(run)
    if action.status == Status.FAILED:
        detail = "This attempt has failed since. To try again, use a new Idempotency-Key."
        raise Refusal("attempt_failed", detail, stream=run.stream, action_id=str(action.id))
    return Claim("done" if action.status == Status.DONE else "go", action)


def _has_other_decisions(asked: Action) -> bool:
    """Whether another action has a decision that the agent may not have seen yet."""
    approved = Q(action__status=Status.APPROVED)
    just_rejected = Q(action__status=Status.REJECTED, closed_at_seq=asked.run.head_seq)
    return (
        asked.run.reviews.filter(approved | just_rejected).exclude(action__key=asked.key).exists()
    )


def _answer(asked: Action, actor: Caller) -> Claim:
    known = Precedents(asked)
    action = _action_meant(known, actor)
    changed, woken = False, asked.run.woken
    for last in (each.current for each in [*known.under_key, *filter(None, [action])]):
        if last.is_open and not (action and last == action.current and known.matches(last)):
            # Voiding writes to the stream, whose lock comes after those of totals.
            lock_totals(asked)
            void_attempt(last, actor=actor, why="the agent changed the action")
            asked.run.wake(only_if=woken)
            last.status, changed = Status.VOID, True

    if action:
        last = action.current
        if last.may_have_happened:
            return _answer_from_ledger(known, last, actor)
        if last.is_open:
            if last.status != Status.APPROVED:
                return Claim("waiting", last)
            guards.refuse_if_damaged(asked.run)
            return _release(last, actor)
        if last.status == Status.REJECTED:
            _refuse_if_still_rejected(last)
    gap = RecoveryGap(asked)
    _number(asked, action, key_is_used=bool(known.under_key), lost=gap.idempotency_keys)
    # A claim that was just bound to a forgotten action is that action, and the agent knows of it.
    doubt = _doubt(Precedents(asked) if known.gone_back_past else known, action)
    claim = _attempt(asked, actor, gap.doubt() or doubt or (Ground.CHANGED if changed else None))
    if gap.stands_rejected:
        reject_again(asked.review)
        _refuse_if_still_rejected(asked)
    return claim


def _action_meant(known: Precedents, actor: Caller) -> Attempts | None:
    """The action in the ledger that a claim is about. None for a new one."""
    newest = known.under_key[0] if known.under_key else None
    if newest and newest.current.is_open and known.matches(newest.current):
        return newest
    for own in known.under_key:
        if own.current.may_have_happened and known.matches(own.current):
            return _bind(known, own, actor) if known.is_forgotten(own) else own
    if newest and newest.current.status == Status.REJECTED and not newest.current.review.lifted:
        return newest
    if twin := known.forgotten_duplicate():
        return _bind(known, twin, actor)
    if newest and newest.idempotency_key in known.gone_back_past:
        return newest if known.was_released(newest) else None
    return newest


def _bind(known: Precedents, action: Attempts, actor: Caller) -> Attempts:
    """Bind the claim's key to this action, so that no other new key is matched with it."""
    run, key, attempt = known.run, known.asked.key, action.released[-1]
    # A new attempt may follow, and the locks of its totals come before that of the stream.
    lock_totals(known.asked)
    binding = KeyBinding.objects.create(run=run, key=key, action=attempt, seq=run.head_seq)
    log_action(attempt, Event.KEY_BOUND, actor=actor, key=key, seq=binding.seq, binding=binding.id)
    return action


def _doubt(known: Precedents, action: Attempts | None) -> Action.Ground | None:
    """Why a new attempt needs a person whatever the policy says. `action` is None if it is new."""
    if known.run.reviews.rejections_in_force().filter(action__name=known.asked.name).exists():
        return Ground.REJECTED_BEFORE
    if known.contradicted().exists():
        return Ground.DISPUTED
    is_recognised = (
        action is not None
        and action.idempotency_key in known.gone_back_past
        and not known.is_forgotten(action)
    )
    if known.gone_back_past and not is_recognised:
        return Ground.WENT_BACK
    return Ground.REPEAT if any(known.unconfirmed_duplicates()) else None


def _refuse_if_still_rejected(action: Action) -> None:
    if not action.review.lifted:
        rejection = action.review.rejection
        raise Forbidden(
            "action_rejected",
            "A reviewer rejected this action. Do not do it.",
            stream=action.stream,
            keep_changes=True,
            action_id=str(action.id),
            reason=rejection.reason if rejection else REJECTION_LOST,
        )


def _answer_from_ledger(known: Precedents, released: Action, actor: Caller) -> Claim:
    if not known.matches(released):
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
    raise Refusal(
        code, detail, stream=released.stream, keep_changes=True, action_id=str(released.id)
    )


def _attempt(action: Action, actor: Caller, doubt: Action.Ground | None) -> Claim:
    """Apply the policy to a new attempt. With a `doubt`, it needs at least one approval."""
    verdict = apply_policy(action)
    if verdict.denied and verdict.rule:
        raise denial_of(same_denial(action) or _add_denied(action, verdict.rule.message, actor))
    if doubt and not action.approvals_needed:
        action.approvals_needed, action.ground = 1, doubt
    _add_to_ledger(action, Status.WAITING, Event.ACTION_CLAIMED, actor)
    if not action.approvals_needed:
        if verdict.sample_percent:
            enter_draw(action, verdict.sample_percent)
        return _release(action, actor)
    review = Review(
        run=action.run,
        kind=Review.Kind.ACTION,
        action=action,
        approvals_needed=action.approvals_needed,
    )
    review.summary = action.summary
    open_review(
        review, actor=actor, deadline_minutes=verdict.deadline_minutes, routes=verdict.routes
    )
    return Claim("waiting", action)


def _add_denied(action: Action, message: str, actor: Caller) -> Action:
    action.approvals_needed, action.error = 0, message
    return _add_to_ledger(action, Status.DENIED, Event.ACTION_CLAIMED, actor)


def _release(action: Action, actor: Caller) -> Claim:
    action.status, action.lease = Status.RELEASED, action.run.lease
    action.released_at, action.released_at_seq = timezone.now(), action.run.head_seq
    action.save(update_fields=["status", "lease", "released_at", "released_at_seq"])
    params_sha256 = json_limits.sha256(action.params)
    row = columns(action, "released_at", "released_at_seq")
    log_action(action, Event.ACTION_RELEASED, actor=actor, params_sha256=params_sha256, row=row)
    return Claim("go", action)


def _dry_run(asked: Action, actor: Caller) -> Claim:
    """A fork gets the result recorded in the run that it stems from, and never a "go"."""
    original = Precedents(asked, asked.run.origin)
    for recorded in (each.current for each in original.under_key):
        if recorded.status == Status.DONE and original.matches(recorded):
            content = {"key": asked.key, "name": asked.name}
            event = Event.ACTION_REPLAYED
            record(asked.stream, event, actor=actor, subject=recorded.id, content=content)
            return Claim("done", recorded)
    known = Precedents(asked)
    action = known.under_key[0] if known.under_key else None
    if action and known.matches(action.current):
        last = action.current
    else:
        apply_policy(asked)
        _number(asked, action, key_is_used=action is not None)
        last = _add_to_ledger(asked, Status.DRY_RUN, Event.ACTION_DRY_RUN, actor)
    raise _not_done(last)


def _replayed(asked: Action, actor: Caller) -> ReplayedClaim:
    """Every claim of a candidate is kept as a dry run, and gets what its original got, if any."""
    action, original = match_of(asked)
    if action is None:
        apply_policy(asked)
        _number(asked, None, key_is_used=True)
        action = _add_to_ledger(asked, Status.DRY_RUN, Event.ACTION_DRY_RUN, actor)
    if original is None:
        raise _not_done(action)
    if original.status == Status.DONE:
        return ReplayedClaim(action, original)
    raise refusal_as_recorded(action, original)


def _not_done(action: Action) -> Refusal:
    return Refusal(
        "dry_run",
        "This run is a fork, and the run it came from has no such result. Do not do the action.",
        stream=action.stream,
        keep_changes=True,
        action_id=str(action.id),
    )


def _number(
    attempt: Action, action: Attempts | None, *, key_is_used: bool, lost: Sequence[uuid.UUID] = ()
) -> None:
    """Number the attempt as the next one at `action`, or else as the first at a new action.

    `lost` has the idempotency keys under which it went out in time that a recovery lost.
    """
    attempt.position = attempt.run.actions.count() + 1
    if action:
        attempt.idempotency_key, attempt.attempt = action.idempotency_key, len(action.all) + 1
        return
    first = first_idempotency_key(attempt.run_id, attempt.key)
    wanted = [*lost, *([] if key_is_used else [first])]
    # An action claimed under another key may already use one of these idempotency keys.
    taken = attempt.run.actions.filter(idempotency_key__in=wanted)
    in_use = set(taken.values_list("idempotency_key", flat=True))
    unused = (each for each in wanted if each not in in_use)
    attempt.idempotency_key = next(unused, uuid.uuid5(first, str(attempt.position)))
    attempt.attempt = 1


def _add_to_ledger(action: Action, status: Action.Status, event: Event, actor: Caller) -> Action:
    action.status = status
    action.save(force_insert=True)
    log_action(
        action,
        event,
        actor=actor,
        attempt=action.attempt,
        params_sha256=json_limits.sha256(action.claimed_params),
        summary=action.summary,
        policy_version=action.policy_version,
        rule=action.rule,
        approvals_needed=action.approvals_needed,
        row=columns(action, "status", "position", "ground", "claimed_at", "idempotency_key")
        | columns(action, "reasons_sha256", "error"),
    )
    return action
