"""The runs of an evidence pack."""

from django.db.models import Sum

from checkpoints.models import Checkpoint, Job, Run
from checkpoints.models.run import RunQuerySet


def runs_in(job: Job) -> RunQuerySet:
    return Run.objects.filter(id__in=job.items.values("run"))


def state_bytes(runs: list[Run]) -> int:
    return Checkpoint.objects.filter(run__in=runs).aggregate(size=Sum("size"))["size"] or 0
