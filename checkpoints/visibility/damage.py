"""Which of the runs that a request shows were found damaged.

Whatever shows a run logs that read first, so the request's own entries say which runs it shows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import Q

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Hold, Job, JobItem, Review, Run
from checkpoints.models.run import permitted_runs
from tenants.models import Person

_IDS_AT_ONCE = 500

_request: ContextVar[tuple[Person, list[Entry]] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads(person: Person) -> Iterator[None]:
    token = _request.set((person, []))
    try:
        yield
    finally:
        _request.reset(token)


def note_read(entry: Entry) -> None:
    """Follows each entry of a read."""
    if request := _request.get():
        request[1].append(entry)


def damaged_runs_shown() -> list[Run]:
    """Oldest first. While no run is damaged, it takes one look at an empty index."""
    person, reads = _request.get() or (None, [])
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


def _named_by(ids: list[object]) -> Q:
    named = Q(id__in=ids) | Q(stream__in=ids)
    named |= Q(id__in=JobItem.objects.filter(job__in=ids).values("run"))
    for model in (Checkpoint, Action, Review, Job, Hold):
        named |= Q(id__in=model._base_manager.filter(id__in=ids).values("run"))
    return named
