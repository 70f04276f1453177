"""When each person last did anything, as the log has it."""

from datetime import datetime
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from audit.models import Entry
from tenants.events import Event
from tenants.models import Person

# These name the person, who was away or did not get in.
_NO_USE = (Event.TIMED_OUT, Event.CODE_FAILED, Event.LOCKED_OUT)


def last_uses(people: QuerySet[Person], log_id: UUID) -> dict[UUID, datetime]:
    """Decisions and reads are in each run's own stream, so the whole log counts."""
    own = Entry.objects.filter(actor_kind="person", actor_id=OuterRef("id"), log=log_id)
    newest = Subquery(own.exclude(event__in=_NO_USE).order_by("-at").values("at")[:1])
    return {person: at for person, at in people.values_list("id", newest) if at}
