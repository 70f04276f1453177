"""A run's actions as `content.diffs.actions` compares them."""

from typing import Any

from django.db.models import Q, Sum
from django.db.models.functions import Length

from checkpoints.content.diffs.actions import Attempt, Decided
from checkpoints.content.parsing.values import load
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint

MOST_COMPARED = 200
_MOST_BYTES = 2 * 1024 * 1024
_CLAIMS = (Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN, Event.ACTION_REPLAYED)
_CAME_TO_NOTHING = (
    Action.Status.FAILED,
    Action.Status.REJECTED,
    Action.Status.VOID,
    Action.Status.DENIED,
)


def attempt_of(action: Action) -> Attempt:
    """It is not masked, and takes no query."""
    is_dry_run = action.status == Action.Status.DRY_RUN
    return Attempt(
        action.name,
        load(action.claimed_params),
        id=str(action.id),
        decided=_decided(action),
        edited=load(action.edited_params) if action.edited_params else None,
        failed=None if is_dry_run else action.status in _CAME_TO_NOTHING,
    )


def _decided(action: Action) -> Decided | None:
    """An approval that became void was still people's verdict. A part of the approvals is none."""
    if action.status == Action.Status.REJECTED:
        return Decided.REJECTED
    if action.status == Action.Status.DENIED:
        return Decided.DENIED
    if action.encrypted_edited_params:
        return Decided.EDITED
    return Decided.APPROVED if action.approved_at else None


def actions_until(checkpoint: Checkpoint) -> list[Action] | None:
    """What the run had asked for by this checkpoint, or by now if it is the head.

    A fork's list starts with what was asked for before it branched off, and holds the original's
    row for each result that it was given. None if there is too much to compare.
    """
    claimed: list[Any] = []
    step: Checkpoint | None = checkpoint
    while step:
        entries = step.run.stream.entries.filter(event__in=_CLAIMS)
        if step is not checkpoint or step.id != step.run.head_id:
            entries = entries.filter(id__lt=step.entry_id)
        claimed[:0] = entries.order_by("seq").values_list("subject_id", flat=True)[
            : MOST_COMPARED + 1
        ]
        if len(claimed) > MOST_COMPARED:
            return None
        step = step.run.forked_from
    rows = Action.objects.filter(id__in=claimed)
    if checkpoint.run.replay_id:
        # A replay's fork decides its case anew, and only its last try counts.
        case = checkpoint.run.replay_case
        earlier_tries = Q(run=checkpoint.run, position__lte=case.earlier_claims)
        rows = rows.exclude(earlier_tries | Q(id__in=case.action_ids))
    size = Length("encrypted_claimed_params") + Length("encrypted_edited_params")
    if rows.aggregate(bytes=Sum(size, default=0))["bytes"] > _MOST_BYTES:
        return None
    found = rows.select_related("run__stream").defer("encrypted_result").in_bulk()
    return [found[each] for each in dict.fromkeys(claimed) if each in found]
