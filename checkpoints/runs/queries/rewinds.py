"""Where a run went back to an earlier state, and so which actions its agent no longer knows of.

It all follows from the checkpoints, so it holds for a rollback, a restore and time travel alike.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, Max, QuerySet, Window
from django.db.models.functions import Lag

from checkpoints.models import Checkpoint, Run


class Rewind(NamedTuple):
    """Checkpoint `at` goes on from checkpoint `to`, and not from the one before it."""

    at: int
    to: int


@dataclass(frozen=True)
class Rewinds:
    """A run's rewinds, oldest first. A method's `seq` is the run's `head_seq` at some moment."""

    all: list[Rewind]

    def first_past(self, seq: int) -> Rewind | None:
        return next((each for each in self.all if each.to <= seq < each.at), None)

    def remembers(self, seq: int) -> bool:
        """Whether the head descends from `seq`. Restoring a later state can make it so again."""
        reached = float("inf")
        for rewind in reversed(self.all):
            if rewind.at <= seq < reached:
                return True
            if rewind.at <= reached:
                reached = rewind.to
        return seq < reached

    def leads_to(self, seq: int, head: int) -> bool:
        """Whether checkpoint `seq` is `head`, or one of those that `head` goes on from."""
        for rewind in reversed(self.all):
            if rewind.at <= seq <= head:
                return True
            if rewind.at <= head:
                head = rewind.to
        return seq <= head


def rewinds_of(run: Run, until: datetime | None = None) -> Rewinds:
    saved = run.checkpoints.filter(created_at__lte=until) if until else run.checkpoints.all()
    copies = saved.filter(restored_from__run=run).values_list("seq", "restored_from__seq")
    found = _branches(saved.filter(framework_id__gt="")) | dict(copies)
    return Rewinds([Rewind(at, to) for at, to in sorted(found.items())])


def _branches(steps: QuerySet[Checkpoint]) -> dict[int, int]:
    """The rewinds by LangGraph's time travel: steps whose parent is not the previous step."""
    before = Window(Lag("framework_id"), partition_by="namespace", order_by="seq")
    strays = (
        steps.annotate(before=before)
        .filter(before__isnull=False)
        .exclude(before=F("framework_parent_id"))
        .exclude(before=F("framework_id"))
        .values_list("seq", "namespace", "framework_parent_id")
    )
    branches = {}
    for seq, namespace, parent_id in strays:
        earlier = steps.filter(seq__lt=seq)
        parent = earlier.filter(namespace=namespace, framework_id=parent_id)
        if to := parent.aggregate(seq=Max("seq"))["seq"]:
            # A subgraph's rewind never goes back past the main graph's latest step.
            around = earlier.filter(namespace="") if namespace else earlier.none()
            branches[seq] = max(to, around.aggregate(seq=Max("seq", default=0))["seq"] or 0)
    return branches
