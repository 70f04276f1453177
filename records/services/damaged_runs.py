"""Mark the runs in which a verification found damage, and notice if a mark is tampered with.

The marks are columns, which whoever changed a run could change too. So each verification's entry
holds a hash of the marks that it left, and the next one compares them with it.
"""

import hashlib
from collections.abc import Collection, Iterator
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Entry, Log, Stream
from audit.recording import INSTALLATION
from checkpoints.models import Run
from records.events import Event
from records.report.structure import batches

_NO_MARKS = hashlib.sha256().hexdigest()


def own_stream(log: Log) -> Stream | None:
    """Where the results of the log's verifications are recorded."""
    return log.streams.filter(Q(id=INSTALLATION) | Q(tenant__log=log)).first()


def is_in_doubt(log: Log) -> bool:
    """Whether damage is on the record, which only a full verification can take off it."""
    last = _last_result(log)
    return (last is not None and last.event == Event.DAMAGE_FOUND) or _marked(log).exists()


def marks_hash(log: Log) -> str:
    ids = _marked(log).values_list("id", flat=True)
    return hashlib.sha256(b"".join(sorted(each.bytes for each in ids))).hexdigest()


def mark_findings(log: Log) -> Iterator[Finding]:
    last = _last_result(log)
    try:
        left = last.content.get("marks_sha256", _NO_MARKS) if last else _NO_MARKS
    except (Damaged, TypeError, ValueError):
        yield Finding("the result of the last verification cannot be read")
    else:
        if left != marks_hash(log):
            yield Finding("a run's warning of damage was removed or added, and not by Waypost")


def mark_runs(log: Log, streams: Collection[UUID], *, all_checked_since: datetime | None) -> None:
    """Mark the runs of these streams. Given `all_checked_since`, the other runs have passed."""
    now, runs = timezone.now(), Run.objects.filter(stream__log=log)
    marks: dict[UUID, datetime | None] = {}
    if all_checked_since:
        # Another verification may have marked a run after this one had looked at it.
        passed = _marked(log).exclude(damaged_at__range=(all_checked_since, now))
        marks |= dict.fromkeys(passed.values_list("id", flat=True))
    for some in batches(streams):
        marks |= dict.fromkeys(runs.filter(stream__in=some).values_list("id", flat=True), now)
    # Runs are always locked in the order of their ids.
    for run_id in sorted(marks):
        Run.objects.filter(id=run_id).update(damaged_at=marks[run_id])


def _marked(log: Log) -> QuerySet[Run]:
    return Run.objects.damaged().filter(stream__log=log)


def _last_result(log: Log) -> Entry | None:
    results = Entry.objects.filter(event__in=(Event.VERIFIED, Event.DAMAGE_FOUND))
    # Its other columns may be mangled past loading, which the check of its chain reports.
    results = results.only("stream", "seq", "event", "encrypted_content")
    return results.filter(stream=own_stream(log)).order_by("seq").last()
