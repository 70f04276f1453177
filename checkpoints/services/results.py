"""Record what came of an action."""

from django.utils import timezone

from audit.columns import columns
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Action
from checkpoints.reading.masking import holds_card_data
from checkpoints.reading.values import Raw, dump, load, same_meaning
from checkpoints.services import documents
from checkpoints.services.guards import lock_for
from checkpoints.services.reviews import log_action, void_attempt
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person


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
    """Taken without a lease and in any status. `reason` is how a person knows what happened."""
    run = lock_for(action.run, actor, Right.REPORT)
    action = run.actions.get(id=action.id)
    result, error = documents.document("result", result), text.prose("error", error)
    reason = text.prose("reason", reason)
    if ok and error:
        raise Invalid.field("error", "An action that went well has no error.")
    if not ok and result != b"null":
        raise Invalid.field("result", "A failed action has no result. Say why in `error`.")
    if action.released_at is None:
        detail = "This attempt was never released, so it can have no result."
        raise Refusal("not_released", detail, stream=run.stream)
    if action.reported_at:
        return _report_again(action, actor, ok, result, error)

    person = actor if isinstance(actor, Person) else None
    if person and not action.awaits_outcome:
        detail = "The agent is working on this action. Wait for it, or stop the run first."
        raise Refusal("action_in_progress", detail, stream=run.stream, action_id=str(action.id))
    now = timezone.now()
    run.change(
        woken=run.woken or bool(person) or action.shown_status == Action.OUTCOME_UNKNOWN,
        last_call_at=run.last_call_at if person else now,
        holds_card_data=run.holds_card_data or holds_card_data(result),
    )
    action.status = Action.Status.DONE if ok else Action.Status.FAILED
    action.result, action.error = result if ok else b"", error
    action.reported_at, action.reported_by = now, person
    action.save()
    event = Event.ACTION_DONE if ok else Event.ACTION_FAILED
    content = {"result_sha256": documents.sha256(action.result), "error": error, "reason": reason}
    row = columns(action, "status", "reported_at", "reported_by_id")
    log_action(action, event, actor=actor, row=row, **content)
    return action


@service
def dismiss_dispute(action: Action, *, actor: Caller, reason: str) -> Action:
    """Take two differing results out of the queue. Both stay on the record; the first stands."""
    action = lock_for(action.run, actor, Right.DECIDE).actions.get(id=action.id)
    reason = text.prose("reason", reason, required=True)
    if not action.disputed_at:
        detail = "This action has no second result that awaits a person."
        raise Refusal("not_disputed", detail, stream=action.stream)
    action.disputed_at = None
    action.save(update_fields=["disputed_at"])
    log_action(action, Event.DISPUTE_DISMISSED, actor=actor, reason=reason)
    return action


def _report(ok: bool, result: bytes, error: str) -> dict[str, object]:
    return {"ok": True, "result": Raw(result)} if ok else {"ok": False, "error": error}


def _report_again(action: Action, actor: Caller, ok: bool, result: bytes, error: str) -> Action:
    report = dump(_report(ok, result, error))
    recorded = dump(_report(action.status == Action.Status.DONE, action.result, action.error))
    if same_meaning(load(report), load(recorded)):
        log_action(action, Event.REQUEST_REPEATED, actor=actor)
        return action
    action.other_report, action.disputed_at = report, timezone.now()
    action.save(update_fields=["encrypted_other_report", "disputed_at"])
    log_action(action, Event.ACTION_DISPUTED, actor=actor, report=report.decode())
    if ok:
        _call_off_next_attempt(action, actor)
    raise Refusal(
        "result_differs",
        "Another result is on the record for this attempt. A reviewer will see both.",
        stream=action.stream,
        keep_changes=True,
        action_id=str(action.id),
    )


def _call_off_next_attempt(action: Action, actor: Caller) -> None:
    """Whoever approves another attempt believes that this one did not happen."""
    unreleased = (Action.Status.WAITING, Action.Status.APPROVED)
    for attempt in action.run.actions.filter(key=action.key, status__in=unreleased):
        void_attempt(attempt, actor=actor, why="an earlier attempt may have happened after all")
        action.run.change(woken=True)
