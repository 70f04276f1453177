"""What is held on one customer, beside the timelines of their runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Max, QuerySet

from audit.models import Entry
from checkpoints.content.display.sentences import Wording
from checkpoints.models import Run, RunTag
from records.events import Event
from records.reading.sentences import events_of


def references_in(runs: Sequence[Run], wording: Wording) -> list[tuple[str, str]]:
    """Each tag's name with all its values, masked."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    values["user_id"] = dict.fromkeys(run.user_id for run in runs)
    for name, value in RunTag.objects.filter(run__in=runs).values_list("name", "value"):
        values[name][value] = None
    return [(wording.text(name), wording.listing(list(values[name]))) for name in sorted(values)]


def readers_of(runs: Sequence[Run]) -> QuerySet[Entry, Any]:
    """The people who opened these runs. Making this report does not count."""
    reads = events_of("reads") - {Event.ACCESS_REPORTED}
    entries = Entry.objects.filter(
        stream__in=[run.stream_id for run in runs], event__in=reads, actor_kind="person"
    )
    return (
        entries.values("actor_name").annotate(times=Count("id"), last=Max("at")).order_by("-last")
    )
