"""What the other sections lack because it was erased. The log keeps each entry's event and time."""

from django.db.models import Count, Q

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.models.run import permitted_runs
from records.report.periods import Period
from records.report.structure import Cells, Column, Scope, Section

_FIGURES = (
    Column("runs", "Runs", "Runs with an action, a decision or a stop in the period."),
    Column("actions", "Actions", "The actions that they asked for in the period."),
    Column("decisions", "Decisions", "The decisions that reviewers made on them in the period."),
    Column("stops", "Stops and rollbacks", "Times that they were stopped in the period."),
)
_EVENTS = {
    "actions": [Event.ACTION_CLAIMED],
    "decisions": [
        *(Event.REVIEW_APPROVED, Event.REVIEW_EDITED),
        *(Event.REVIEW_REJECTED, Event.REVIEW_ANSWERED),
    ],
    "stops": [Event.RUN_STOPPED],
}


def erased_section(scope: Scope) -> Section:
    about = "What erased runs held is gone, so the figures above lack these."
    section = Section("erased", "Erased since", about)
    section.compare(_FIGURES, *(_erased(scope, period) for period in scope.periods))
    return section


def _erased(scope: Scope, period: Period) -> Cells:
    runs = Run.objects.filter(
        permitted_runs(scope.person),
        tenant=scope.tenant,
        origin=None,
        created_at__lt=period.end,
        tombstone__erased_at__gte=period.start,
    )
    entries = Entry.objects.filter(
        period.holds("at"),
        stream__in=runs.values("stream"),
        event__in=[event for events in _EVENTS.values() for event in events],
    )
    counts = {key: Count("id", filter=Q(event__in=events)) for key, events in _EVENTS.items()}
    return entries.aggregate(runs=Count("stream", distinct=True), **counts)
