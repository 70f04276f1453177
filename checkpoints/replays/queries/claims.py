"""Where among a run's checkpoints each of its actions was claimed."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q

from checkpoints.events import Event
from checkpoints.models import Action, Run


class PlacedClaim(NamedTuple):
    action: Action
    # The run's newest checkpoint at the claim, and whether it had been resumed since that one.
    seq: int
    follows_resume: bool


def claims_of(run: Run, *, until: int) -> Iterator[PlacedClaim]:
    """Those made by checkpoint `until`, in the order of the log, which no clock can upset."""
    actions = {action.id: action for action in run.actions.defer("encrypted_result")}
    entries = run.stream.entries.filter(
        Q(event=Event.RUN_RESUMED) | Q(subject_id__in=run.actions.values("id"))
    )
    logged = list(entries.order_by("seq").values_list("id", "event", "subject_id"))
    saved_at = list(run.checkpoints.order_by("seq").values_list("entry_id", flat=True))
    resumed_at = 0
    for entry_id, event, subject_id in logged:
        if event == Event.RUN_RESUMED:
            resumed_at = entry_id
        elif subject_id in actions and (seq := bisect_left(saved_at, entry_id)) <= until:
            yield PlacedClaim(
                actions.pop(subject_id), seq, not seq or resumed_at > saved_at[seq - 1]
            )
