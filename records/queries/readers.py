"""Who has looked at some runs, and how often, for the customer's access report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from audit.models import Entry
from checkpoints.models import Run
from records.events import Event
from records.reading.sentences import events_of
from tenants.models import Person

# One look leaves many entries, as parts load and the reader filters, pages and downloads. Those of
# the first release do not say which was the opening, so it is a pause that tells visits apart.
PAUSE = timedelta(minutes=30)


@dataclass
class Reader:
    actor_name: str
    times: int
    last: datetime


def readers_of(runs: Sequence[Run], maker: Person) -> list[Reader]:
    """The latest first. The report that `maker` is making does not count, but earlier ones do."""
    making = Q(event=Event.ACCESS_REPORTED, actor_id=maker.id, at__gt=timezone.now() - PAUSE)
    entries = Entry.objects.filter(
        ~making,
        stream__in=[run.stream_id for run in runs],
        event__in=events_of("reads"),
        actor_kind="person",
    )
    readers: dict[str, Reader] = {}
    for name, at in entries.order_by("at").values_list("actor_name", "at").iterator():
        reader = readers.setdefault(name, Reader(name, 1, at))
        reader.times += at - reader.last > PAUSE
        reader.last = at
    return sorted(readers.values(), key=lambda reader: reader.last, reverse=True)
