"""What a resume, a claim and a finish mean in a replay's fork, and a late decision for its case."""

from contextlib import suppress

from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.columns import save_columns
from audit.recording import record
from audit.refusals import Erased, Forbidden, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.queries.replay_cases import case_of, comparison_of
from checkpoints.gate.services.after_recovery import REJECTION_LOST
from checkpoints.gate.services.denials import denial_of
from checkpoints.models import Action, Checkpoint, Run
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.saving import append_checkpoint_copy

_NO_CAUSE = "The candidate failed, and did not say why."


def start_try(fork: Run, *, actor: Actor) -> None:
    """Go back to the start, since a model may decide otherwise than in a try that was killed."""
    case = case_of(fork)
    if case.tries:
        first, kind = fork.checkpoints.get(seq=1), Checkpoint.Kind.RESTORED
        append_checkpoint_copy(fork, first, actor=actor, kind=kind, label="Case started afresh")
    row = save_columns(case, tries=case.tries + 1, earlier_claims=fork.actions.count())
    content = {"try": case.tries, "row": row}
    record(fork.stream, Event.CASE_STARTED, actor=actor, subject=case.id, content=content)


def refusal_as_recorded(action: Action, original: Action) -> Refusal:
    """Tell the candidate that its claim came to nothing, as the original was told."""
    refusal: Refusal
    if original.status == Action.Status.FAILED:
        detail = "The original did this action, and it failed. Do not do it."
        refusal = Refusal("action_failed", detail, error=original.error)
    elif original.status == Action.Status.DENIED:
        refusal = denial_of(original)
    else:
        rejection, detail = original.review.rejection, "A reviewer rejected this action."
        reason = rejection.reason if rejection else REJECTION_LOST
        refusal = Forbidden("action_rejected", f"{detail} Do not do it.", reason=reason)
    refusal.stream, refusal.keep_changes = action.stream, True
    refusal.extra["action_id"] = str(action.id)
    return refusal


def judge_case(fork: Run, *, actor: Actor) -> None:
    """Give the verdict on a fork that has just ended. Nothing reopens it, so it counts once."""
    case = case_of(fork)
    compared = comparison_of(case)
    case.why_not_run = (fork.error or _NO_CAUSE) if fork.status == Run.Status.FAILED else ""
    case.save(update_fields=["encrypted_why_not_run"])
    row = save_columns(
        case,
        verdict=compared.verdict.value,
        reading_names=" ".join(compared.readings),
        judged_at=timezone.now(),
    )
    content = {"verdict": case.verdict, "why_not_run": case.why_not_run, "row": row}
    record(fork.stream, Event.CASE_JUDGED, actor=actor, subject=case.id, content=content)


def reread_cases(action: Action) -> None:
    """Read the action's unsigned cases against a decision on it that has just been committed.

    The decision's own transaction holds the source's lock, and could not take a fork's in order.
    """
    unsigned = action.run.replay_cases.filter(replay__sign_off=None, fork__isnull=False)
    for case in unsigned.select_related("fork"):
        if str(action.id) in case.action_ids:
            with suppress(Erased):
                _reread(case.run)


@service
def _reread(fork: Run) -> None:
    case = case_of(lock_run(fork))
    if case.verdict and (names := " ".join(comparison_of(case).readings)) != case.reading_names:
        content = {"row": save_columns(case, reading_names=names)}
        record(case.stream, Event.CASE_REREAD, actor=SYSTEM, subject=case.id, content=content)
