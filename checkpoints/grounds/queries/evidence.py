"""Gather what a run held when an action was claimed."""

from audit.keys.encryption import Damaged
from checkpoints.content.grounds.evidence import Attempt, Evidence, lookups_in
from checkpoints.content.parsing.values import Value, load
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint
from checkpoints.runs.queries.rewinds import Rewinds
from checkpoints.runs.queries.states import readable_state

_MOST_ATTEMPTS = 200
_MOST_RESULT_BYTES = 8 * 1024 * 1024


def evidence_for(action: Action) -> Evidence:
    """It also takes an action that is not saved yet, which is claimed at the run's head.

    Raises `Damaged` if a part of the run cannot be read, which may have held a source.
    """
    run, checkpoint = action.run, checkpoint_at_claim(action)
    seq = checkpoint.seq if checkpoint else 0
    transcript = transcript_of(run)
    if any(each <= seq for each in transcript.unreadable):
        raise Damaged(f"a checkpoint of run {run.id} cannot be read")
    state = readable_state(checkpoint) if checkpoint else None
    saved = run.checkpoints.filter(seq__lte=seq, label__in=[*lookups_in(state)][-500:])
    return Evidence(
        action.name,
        load(action.claimed_params),
        [*transcript.as_of(seq)],
        state,
        seq,
        _input(checkpoint, state) if checkpoint else None,
        run.user_id,
        _attempts(action, seq, transcript.rewinds),
        dict(saved.order_by("seq").values_list("label", "seq")),
    )


def checkpoint_at_claim(action: Action) -> Checkpoint | None:
    """By the order of the log, which does not depend on the clocks of several nodes."""
    claims = action.stream.entries.filter(
        subject_id=action.id, event__in=[Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN]
    )
    checkpoints = action.run.checkpoints.order_by("-seq")
    if entry_id := claims.order_by("-seq").values_list("id", flat=True).first():
        checkpoints = checkpoints.filter(entry_id__lt=entry_id)
    return checkpoints.first()


def _input(at_claim: Checkpoint, state: Value) -> Value:
    first = at_claim if at_claim.seq == 1 else at_claim.run.checkpoints.filter(seq=1).first()
    if first is None or not (first.kind == Checkpoint.Kind.INPUT or first.framework):
        return None
    return state if first is at_claim else readable_state(first)


def _attempts(action: Action, seq: int, rewinds: Rewinds) -> list[Attempt]:
    """The latest actions that were released before the claim, with what was known of them then."""
    released = action.run.actions.filter(released_at__lte=action.claimed_at).exclude(id=action.id)
    until_claim = Rewinds([each for each in rewinds.all if each.at <= seq])
    attempts: list[Attempt] = []
    room = _MOST_RESULT_BYTES
    for each in released.order_by("-released_at", "-position")[:_MOST_ATTEMPTS].iterator(20):
        at = each.released_at_seq or 0
        is_reported = bool(each.reported_at and each.reported_at <= action.claimed_at)
        is_done = is_reported and each.status == Action.Status.DONE
        result = each.result if is_done and until_claim.remembers(at) else b""
        room -= len(result) + len(each.params)
        if room < 0 and attempts:
            break
        error = str(each.error) if is_reported and each.status == Action.Status.FAILED else None
        outcome = load(result or b"null"), error
        attempts.append(Attempt(str(each.id), each.name, load(each.params), at, *outcome))
    return attempts[::-1]
