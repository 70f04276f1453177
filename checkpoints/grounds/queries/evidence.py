"""Gather what a run held when an action was claimed."""

from audit.keys.encryption import Damaged
from checkpoints.content.grounds.evidence import Attempt, Evidence, lookups_in
from checkpoints.content.parsing.values import Value, load
from checkpoints.conversations.services.transcripts import transcript_at_claim, transcript_of
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Run
from checkpoints.runs.queries.prepared import checkpoints_between, head_of
from checkpoints.runs.queries.rewinds import Rewinds
from checkpoints.runs.queries.states import readable_state

_MOST_ATTEMPTS = 200
_MOST_RECENT = 10
_MOST_RESULT_BYTES = 8 * 1024 * 1024


def evidence_for(action: Action) -> Evidence:
    """It also takes an action that is not saved yet, which is claimed at the run's head.

    Raises `Damaged` if a part of the run cannot be read, which may have held a source.
    """
    run, checkpoint = action.run, checkpoint_at_claim(action)
    seq = checkpoint.seq if checkpoint else 0
    transcript = transcript_at_claim(run) if action._state.adding else transcript_of(run)
    if any(each <= seq for each in transcript.unreadable):
        raise Damaged(f"a checkpoint of run {run.id} cannot be read")
    state = readable_state(checkpoint) if checkpoint else None
    is_first = action.position == 1
    attempts = [] if is_first else _attempts(action, seq, transcript.rewinds)
    return Evidence(
        action.name,
        load(action.claimed_params),
        [*transcript.as_of(seq)],
        state,
        seq,
        _input(checkpoint, state) if checkpoint else None,
        run.user_id,
        attempts,
        rejected={} if is_first else _rejected(action),
        unreleased=[] if is_first else _unreleased(action),
        lookup_seqs=_lookup_seqs(run, seq, lookups_in(state), attempts),
    )


def _rejected(action: Action) -> dict[str, Value]:
    rows = action.run.actions.filter(
        name=action.name, status=Action.Status.REJECTED, review__closed_at__lte=action.claimed_at
    )
    latest = rows.exclude(id=action.id).order_by("-position")[:_MOST_RECENT]
    return {str(each.id): load(each.claimed_params) for each in latest}


def _unreleased(action: Action) -> list[Value]:
    rows = action.run.actions.filter(name=action.name, claimed_at__lte=action.claimed_at)
    rows = rows.exclude(id=action.id).exclude(released_at__lte=action.claimed_at)
    return [load(each.claimed_params) for each in rows.order_by("-position")[:_MOST_RECENT]]


def _lookup_seqs(
    run: Run, seq: int, lookups: dict[str, Value], attempts: list[Attempt]
) -> dict[str, int]:
    """A label need not be its look-up's name, so the states at the latest actions are asked too."""
    if not lookups:
        return {}
    until_claim = run.checkpoints.filter(seq__lte=seq)
    labelled = until_claim.filter(label__in=[*lookups][-500:]).order_by("seq")
    seqs = dict(labelled.values_list("label", "seq"))
    released_at = [each.released_at_seq for each in attempts[-_MOST_RECENT:]]
    for checkpoint in until_claim.filter(seq__in=released_at):
        for slot, saved in lookups_in(readable_state(checkpoint)).items():
            if saved == lookups.get(slot):
                seqs[slot] = min(seqs.get(slot, seq), checkpoint.seq)
    return seqs


def checkpoint_at_claim(action: Action) -> Checkpoint | None:
    """By the order of the log, which does not depend on the clocks of several nodes."""
    if action._state.adding:
        return head_of(action.run)
    claims = action.stream.entries.filter(
        subject_id=action.id, event__in=[Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN]
    )
    checkpoints = action.run.checkpoints.order_by("-seq")
    if entry_id := claims.order_by("-seq").values_list("id", flat=True).first():
        checkpoints = checkpoints.filter(entry_id__lt=entry_id)
    return checkpoints.first()


def _input(at_claim: Checkpoint, state: Value) -> Value:
    first = (
        at_claim if at_claim.seq == 1 else next(iter(checkpoints_between(at_claim.run, 1, 1)), None)
    )
    if first is None or not (first.kind == Checkpoint.Kind.INPUT or first.framework):
        return None
    return state if first is at_claim else readable_state(first)


def _attempts(action: Action, seq: int, rewinds: Rewinds) -> list[Attempt]:
    """The latest actions that were released before the claim, with what was known of them then."""
    released = action.run.actions.filter(released_at__lte=action.claimed_at).exclude(id=action.id)
    until_claim = Rewinds([each for each in rewinds.all if each.at <= seq])
    attempts: list[Attempt] = []
    room = _MOST_RESULT_BYTES
    for each in released.brief().order_by("-released_at", "-position")[:_MOST_ATTEMPTS]:
        at = each.released_at_seq or 0
        is_reported = bool(each.reported_at and each.reported_at <= action.claimed_at)
        is_done = is_reported and each.status == Action.Status.DONE
        result = each.result if is_done and until_claim.remembers(at) else b""
        room -= len(result) + len(each.params)
        if room < 0 and attempts:
            break
        error = str(each.error) if is_reported and each.status == Action.Status.FAILED else None
        outcome = load(result or b"null"), error, is_done
        attempts.append(Attempt(str(each.id), each.name, load(each.params), at, *outcome))
    return attempts[::-1]
