"""Which of the runs that a request shows were found damaged.

Whatever shows a run logs that read first, so the request's own entries say which runs it shows.
"""

from typing import Any

from django.db.models import Q

from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Hold, Job, JobItem, Review, Run
from checkpoints.models.run import permitted_runs
from checkpoints.visibility.request_reads import reads_so_far

_IDS_AT_ONCE = 500


def damaged_runs_shown() -> list[Run]:
    """Oldest first. While no run is damaged, it takes one look at an empty index."""
    person, reads = reads_so_far()
    if not (person and reads and Run.objects.damaged().exists()):
        return []
    listed = {row_id for entry in reads for row_id in entry.content.get("ids", ())}
    jobs = {entry.subject_id for entry in reads if entry.event == Event.JOB_READ}
    ids = [*{entry.stream_id for entry in reads}, *listed, *jobs]
    damaged = Run.objects.damaged().filter(permitted_runs(person)).select_related("stream")
    found: set[Run] = set()
    for start in range(0, len(ids), _IDS_AT_ONCE):
        found.update(damaged.filter(_named_by(ids[start : start + _IDS_AT_ONCE])))
    return sorted(found, key=lambda run: (run.created_at, run.id))


def _named_by(ids: list[Any]) -> Q:
    named = Q(id__in=ids) | Q(stream__in=ids)
    named |= Q(id__in=JobItem.objects.filter(job__in=ids).values("run"))
    for model in (Checkpoint, Action, Review, Job, Hold):
        named |= Q(id__in=model._base_manager.filter(id__in=ids).values("run"))
    return named
