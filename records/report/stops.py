"""Stops, rollbacks and suspensions. A stop leaves no row, so they are read from the log."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.models import INTERVENTIONS, SALT_BYTES, Entry
from checkpoints.content.display.phrases import count
from checkpoints.models import Job, Rollback, Run
from checkpoints.visibility.masking import masked
from records.reading.sentences import remark
from records.report.periods import Period
from records.report.structure import Cells, Column, Row, Scope, Section, Table

_FIGURES = (
    Column("stops", "Stops", "Times that a run was stopped, other than for a rollback."),
    Column("rollbacks", "Rollbacks asked for", "One for each run. Each also stops its run."),
    Column("rolled_back", "Rollbacks carried out", "Those of them that restored the state."),
    Column("suspensions", "Suspensions", "Times that a whole agent was suspended."),
)
_WORDS = {"stops": "Stop", "rollbacks": "Rollback", "suspensions": "Suspension"}
_COLUMNS = (
    *(Column("what", "What"), Column("of", "Of"), Column("at", "When")),
    *(Column("by", "By"), Column("reason", "Reason")),
)


@dataclass
class _Intervention:
    """What one person did on one day for one reason, to however many runs."""

    kind: str
    first: Entry
    reason: str
    job: Job | None
    runs: set[UUID] = field(default_factory=set)


def stops_section(scope: Scope) -> Section:
    section = Section("stops", "Stops and rollbacks")
    now, before = Counter[str](), Counter(kind for kind, *_ in _logged(scope, scope.period.before))
    found: dict[tuple[object, ...], _Intervention] = {}
    for kind, entry, shared in _logged(scope, scope.period):
        now[kind] += 1
        run: Run | None = getattr(entry.stream, "run", None)
        reason = shared or masked(remark(entry))
        key = (kind, entry.actor_id, timezone.localdate(entry.at), reason, run is None and entry.id)
        if key not in found:
            job = Job.objects.filter(own_stream=UUID(shared)).first() if shared else None
            found[key] = _Intervention(kind, entry, masked(remark(entry), job), job)
        found[key].runs.update([run.id] if run else [])
    for counts, period in zip((now, before), scope.periods, strict=True):
        asked = Rollback.objects.filter(scope.runs("run__"), period.holds("created_at"))
        counts["rolled_back"] = asked.exclude(result=None).count()
    section.compare(_FIGURES, now, before)
    note = "What one person did on one day, for one reason, is one row."
    rows = [_row(scope, each) for each in found.values()]
    section.tables.append(Table("each", "Each of them", _COLUMNS, rows, note))
    return section


def _logged(scope: Scope, period: Period) -> Iterator[tuple[str, Entry, str]]:
    """Each entry with its kind, and the stream that holds its reason if many runs share that."""
    entries = Entry.objects.filter(INTERVENTIONS, period.holds("at"), log=scope.tenant.log_id)
    entries = entries.filter(Q(stream__agent__tenant=scope.tenant) | scope.runs("stream__run__"))
    entries = entries.select_related("stream__run", "stream__agent").order_by("at", "id")
    for entry in entries.defer("stream__run__encrypted_plan").iterator(200):
        content = _own_content(entry)
        kind = "rollbacks" if content.get("for_rollback") else "stops"
        is_of_run = hasattr(entry.stream, "run")
        yield kind if is_of_run else "suspensions", entry, content.get("reason_in", "")


def _own_content(entry: Entry) -> dict[str, Any]:
    """`Entry.content` would fetch a shared reason again for each of thousands of runs."""
    try:
        return dict(json.loads(entry.salted_content()[SALT_BYTES:]))
    except Damaged:
        return {}


def _row(scope: Scope, done: _Intervention) -> Row:
    stream, url = done.first.stream, done.job.get_absolute_url() if done.job else ""
    if not done.runs:
        of = f"The agent {masked(stream.agent.name)}"
    elif len(done.runs) > 1:
        of = count(len(done.runs), "run")
    else:
        of, url = masked(stream.run.name), stream.run.get_absolute_url()
        scope.named_runs.add(stream.run.id)
    cells: Cells = {"what": _WORDS[done.kind], "of": of, "at": done.first.at, "reason": done.reason}
    return Row({**cells, "by": masked(done.first.actor_name)}, url=url)
