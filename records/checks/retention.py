"""Holds and retention, which decide what is removed, and what is left of an erased run."""

from collections.abc import Collection, Iterator
from uuid import UUID

from django.db.models import F

from audit.chains import ERASED, PlainEntry
from audit.findings import Finding
from audit.models import Entry
from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import Hold, Run, Tombstone
from checkpoints.models.run import BLANK_RUN
from records.checks.tables import Expected, Table, logged, replays
from records.erasing.runs import DESTROYED
from records.events import Event
from records.models import LeftOut, Retention

HOLDS = Table(
    "hold",
    Hold.objects.select_related("stream"),
    stream=F("stream"),
    derived={"term": lambda hold: bytes(hold.term)},
)
RETENTIONS = Table("retention", Retention.objects.all(), stream=F("tenant__stream"))
LEFT_OUT = Table("note of an erasure", LeftOut.objects.all())


@replays(Event.HOLD_PLACED)
def _placed(expected: Expected, entry: PlainEntry) -> None:
    hold = expected.row(HOLDS, entry.subject_id)
    # A recovery's entry names the person under `row`, and the hash of a reference that is lost.
    hold.update({"placed_by_id": entry.actor_id, "job_id": None} | logged(entry, "reason"))
    hashed = entry.content.get("term", "").encode()
    hold.update(term=whole(hold["reference"]) if hold["reference"] else hashed)
    hold.update(released_by_id=None, released_at=None, release_reason="", release_job_id=None)


@replays(Event.HOLD_RELEASED)
def _released(expected: Expected, entry: PlainEntry) -> None:
    expected.row(HOLDS, entry.subject_id).update(
        {"released_by_id": entry.actor_id} | logged(entry), release_reason=entry.content["reason"]
    )


@replays(Event.RETENTION_CHANGED)
def _retention_changed(expected: Expected, entry: PlainEntry) -> None:
    expected.row(RETENTIONS, entry.subject_id).update(logged(entry, "version"))


@replays(Event.LEFT_OUT)
def _left_out(expected: Expected, entry: PlainEntry) -> None:
    expected.row(LEFT_OUT, entry.subject_id).update(
        job_id=entry.content["job"], created_at=entry.at
    )


def erased_findings(stream_ids: Collection[UUID]) -> Iterator[Finding]:
    """An erased run's entries cannot be read, so check only that its rows are really gone."""
    endings = Entry.objects.filter(stream__in=stream_ids, stream__kind="run", event=ERASED)
    logged_as = set(endings.values_list("stream", "subject_id", "at"))
    runs = {run_id for run_id, _, _ in logged_as}
    tombstones = Tombstone.objects.filter(run__in=runs).values_list("run", "job", "erased_at")
    for run_id, _, _ in logged_as - set(tombstones):
        yield Finding(f"the receipt of the erased run {run_id} differs from the log", run_id)
    left = runs - set(Run.objects.filter(id__in=runs, **BLANK_RUN).values_list("id", flat=True))
    for model, path in DESTROYED.items():
        left |= set(
            model._base_manager.filter(**{f"{path}__in": runs}).values_list(path, flat=True)
        )
    for run_id in left:
        yield Finding(f"run {run_id} was erased, but its rows are not as erasure left them", run_id)
