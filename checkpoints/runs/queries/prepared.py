"""The rows of one run that a claim's rules or a graph read while the agent waits.

Each checkpoint shares the run's row, so reading its state fetches neither that nor the key again.
"""

from uuid import UUID

from django.db.models import QuerySet

from audit.statements import prepared
from checkpoints.models import Checkpoint, Run, RunTag, TaskWrites

MOST_IN_A_RANGE = 256


@prepared
def _between(run_id: UUID, first: int, last: int) -> QuerySet[Checkpoint]:
    rows = Checkpoint.objects.filter(run_id=run_id, seq__gte=first, seq__lte=last)
    return rows.defer("label", "tags", "encrypted_plan").order_by("seq")[:MOST_IN_A_RANGE]


@prepared
def _by_id(checkpoint_id: UUID) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(id=checkpoint_id)


@prepared
def _tags(run_id: UUID, name: str) -> QuerySet[RunTag]:
    return RunTag.objects.filter(run_id=run_id, name=name).order_by("id")


@prepared
def writes_from(run_id: UUID, framework_id: str) -> QuerySet[TaskWrites]:
    return TaskWrites.objects.filter(run_id=run_id, framework_id=framework_id)


def checkpoints_between(run: Run, first: int, last: int) -> list[Checkpoint]:
    """In order and both included, but no more than the first `MOST_IN_A_RANGE`."""
    found = _between(run.id, first, last)
    for checkpoint in found:
        checkpoint.run = run
    return found


def head_of(run: Run) -> Checkpoint | None:
    if run.head_id and not Run.head.is_cached(run):
        [run.head] = _by_id(run.head_id)
    if head := run.head:
        head.run = run
    return head


def tags_named(run: Run, name: str) -> list[RunTag]:
    return _tags(run.id, name)
