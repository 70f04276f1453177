"""Where a run went back to an earlier state, and so which actions its agent no longer knows of.

It all follows from the checkpoints, so it holds for a rollback, a restore and time travel alike.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Max, Q, QuerySet, Window
from django.db.models.functions import Lag

from audit.statements import prepared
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
    bounds = [until] if until else []
    copies = {each.seq: vars(each)["copied_seq"] for each in _copies(run.id, *bounds)}
    found = _branches(run.id, *bounds) | copies
    return Rewinds([Rewind(at, to) for at, to in sorted(found.items())])


def _saved(run_id: UUID, *until: datetime) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(*(Q(created_at__lte=each) for each in until), run_id=run_id)


def _steps(run_id: UUID, *until: datetime) -> QuerySet[Checkpoint]:
    return _saved(run_id, *until).filter(framework_id__gt="")


@prepared
def _copies(run_id: UUID, *until: datetime) -> QuerySet[Checkpoint]:
    copies = _saved(run_id, *until).filter(restored_from__run_id=run_id)
    return copies.only("seq").annotate(copied_seq=F("restored_from__seq"))


@prepared
def _strays(run_id: UUID, *until: datetime) -> QuerySet[Checkpoint]:
    before = Window(Lag("framework_id"), partition_by="namespace", order_by="seq")
    return (
        _steps(run_id, *until)
        .only("seq", "namespace", "framework_parent_id")
        .annotate(before=before)
        .filter(before__isnull=False)
        .exclude(before=F("framework_parent_id"))
        .exclude(before=F("framework_id"))
    )


def _branches(run_id: UUID, *until: datetime) -> dict[int, int]:
    """The rewinds by LangGraph's time travel: steps whose parent is not the previous step."""
    branches = {}
    for stray in _strays(run_id, *until):
        seq, namespace, parent_id = stray.seq, stray.namespace, stray.framework_parent_id
        earlier = _steps(run_id, *until).filter(seq__lt=seq)
        parent = earlier.filter(namespace=namespace, framework_id=parent_id)
        if to := parent.aggregate(seq=Max("seq"))["seq"]:
            # A subgraph's rewind never goes back past the main graph's latest step.
            around = earlier.filter(namespace="") if namespace else earlier.none()
            branches[seq] = max(to, around.aggregate(seq=Max("seq", default=0))["seq"] or 0)
    return branches
