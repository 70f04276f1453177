"""Record what came of an action, and settle reports that contradict each other."""

from dataclasses import replace

from django.utils import timezone

from audit.columns import columns, save_columns
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.events import Event
from checkpoints.gate.queries.ledger import Precedents
from checkpoints.gate.queries.outcome_reports import (
    Report,
    other_report,
    recorded_report,
    statement_of_result,
)
from checkpoints.gate.services.reviews import log_action, void_attempt
from checkpoints.models import Action
from checkpoints.runs.services import json_limits
from checkpoints.runs.services.locks import lock_run_for
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person

_DENIED = "A reviewer recorded that this action did not happen."
_OUTCOME = ("status", "reported_at", "reported_by_id", "result_sha256")


@service
def report_result(
    action: Action,
    *,
    actor: Caller,
    ok: bool,
    result: bytes = b"null",
    error: str = "",
    reason: str = "",
) -> Action:
    """Record an action's outcome. It needs no lease, and a person gives their `reason`."""
    run = lock_run_for(action.run, actor, Right.REPORT)
    action = run.actions.get(id=action.id)
    report, reason = _checked(actor, ok, result, error), text.prose("reason", reason)
    if action.released_at is None:
        detail = "This attempt was never released, so it can have no result."
        raise Refusal("not_released", detail, stream=run.stream)
    if action.reported_at:
        return _report_again(action, report, actor, reason)

    by_person = isinstance(actor, Person)
    if by_person and not action.awaits_outcome:
        detail = "The agent is working on this action. Wait for it, or stop the run first."
        raise Refusal("action_in_progress", detail, stream=run.stream, action_id=str(action.id))
    if by_person or action.shown_status == Action.OUTCOME_UNKNOWN:
        run.wake()
    if not by_person:
        run.change(last_call_at=timezone.now())
    _put_on_record(action, report, actor)
    event = Event.ACTION_DONE if ok else Event.ACTION_FAILED
    content = {"result_sha256": json_limits.sha256(action.result), "error": report.error}
    row = columns(action, "status", "reported_at", "reported_by_id")
    log_action(action, event, actor=actor, row=row, reason=reason, **content)
    return action


@service
def settle_dispute(
    action: Action,
    *,
    actor: Caller,
    ok: bool,
    reason: str,
    result: bytes = b"null",
    error: str = "",
) -> Action:
    """Record the true outcome. Without a `result` or an `error`, the reported one is used.

    If there is no dispute, perhaps since a colleague was quicker, this is one more report.
    """
    action = lock_run_for(action.run, actor, Right.DECIDE).actions.get(id=action.id)
    report = _checked(actor, ok, result, error)
    reason = text.prose("reason", reason, required=True)
    first, second = recorded_report(action), other_report(action)
    if first is None or second is None:
        return report_result(action, actor=actor, ok=ok, result=result, error=error, reason=reason)
    if not report.has_result and not error:
        report = next((each for each in (first, second) if each.ok == ok), report)
    action.other_report, action.disputed_at = b"", None
    _put_on_record(action, report, actor)
    content = {"report": report.as_text(), "replaced": first.as_text(), "error": report.error}
    row = columns(action, *_OUTCOME)
    log_action(action, Event.DISPUTE_SETTLED, actor=actor, reason=reason, row=row, **content)
    if ok and not first.ok:
        _call_off_next_attempts(action, actor, why="an earlier attempt happened after all")
    if not report.says_the_same_as(first):
        action.run.wake()
    return action


@service
def dismiss_dispute(action: Action, *, actor: Caller, reason: str) -> Action:
    """Take two differing results out of the queue, without saying that the second is false."""
    action = lock_run_for(action.run, actor, Right.DECIDE).actions.get(id=action.id)
    reason = text.prose("reason", reason, required=True)
    if not action.disputed_at:
        detail = "This action has no second result that awaits a person."
        raise Refusal("not_disputed", detail, stream=action.stream)
    save_columns(action, disputed_at=None)
    log_action(action, Event.DISPUTE_DISMISSED, actor=actor, reason=reason)
    return action


def _checked(actor: Caller, ok: bool, result: bytes, error: str) -> Report:
    report = Report(ok, json_limits.document("result", result), text.prose("error", error))
    if ok and report.error:
        raise Invalid.field("error", "An action that went well has no error.")
    if not ok and report.has_result:
        raise Invalid.field("result", "A failed action has no result. Say why in `error`.")
    if not ok and not report.error and isinstance(actor, Person):
        return replace(report, error=_DENIED)
    return report


def _put_on_record(action: Action, report: Report, actor: Caller) -> None:
    """Make the report the one that the agent gets."""
    status = Action.Status.DONE if report.ok else Action.Status.FAILED
    if action.status != status:
        action.status, action.reported_at = status, timezone.now()
    action.result, action.error = report.result if report.ok else b"", report.error
    if isinstance(actor, Person):
        action.reported_by = actor
    action.save()
    if not action.run.holds_card_data and holds_card_data(report.result):
        action.run.change(holds_card_data=True)


def _report_again(action: Action, report: Report, actor: Caller, reason: str) -> Action:
    recorded = recorded_report(action)
    assert recorded is not None
    if report.ok != recorded.ok:
        raise _dispute(action, report, actor, reason)
    by_person = isinstance(actor, Person)
    content: dict[str, object] = {"report": report.as_text(), "reason": reason}
    if report.has_result and not report.says_the_same_as(recorded):
        # What the other system told the agent is better than what a person typed from it.
        source = statement_of_result(action) if recorded.has_result else None
        is_typed = source is None or source.by_person
        if not by_person and (not is_typed or (source and source.is_settlement)):
            raise _dispute(action, report, actor, reason)
        if is_typed:
            _put_on_record(action, report, actor)
            content |= {"replaced": recorded.as_text(), "row": columns(action, *_OUTCOME)}
    elif not by_person and action.reported_by_id is None and report.says_the_same_as(recorded):
        log_action(action, Event.REQUEST_REPEATED, actor=actor)
        return action
    log_action(action, Event.ACTION_CONFIRMED, actor=actor, **content)
    return action


def _dispute(action: Action, report: Report, actor: Caller, reason: str) -> Refusal:
    second = other_report(action)
    # A report that agrees with the second one but has no result must not erase that one's result.
    held = second if second and second.ok and report.ok and not report.has_result else report
    action.other_report, action.disputed_at = held.as_text().encode(), timezone.now()
    action.save(update_fields=["encrypted_other_report", "disputed_at"])
    log_action(action, Event.ACTION_DISPUTED, actor=actor, report=held.as_text(), reason=reason)
    if report.ok:
        _call_off_next_attempts(action, actor, why="an earlier attempt may have happened after all")
    return Refusal(
        "result_differs",
        "Another result is on the record for this attempt. A reviewer will see both.",
        stream=action.stream,
        keep_changes=True,
        action_id=str(action.id),
    )


def _call_off_next_attempts(action: Action, actor: Caller, *, why: str) -> None:
    """Void open attempts at the same action, which assume that this one did not happen."""
    unreleased = (Action.Status.WAITING, Action.Status.APPROVED)
    for attempt in action.run.actions.filter(status__in=unreleased).order_by("position"):
        if attempt.idempotency_key == action.idempotency_key or Precedents(attempt).matches(action):
            void_attempt(attempt, actor=actor, why=why)
            action.run.wake()
