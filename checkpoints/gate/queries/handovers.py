"""Who handed a review to its assignee, and with what note. Only the log holds that."""

from collections.abc import Iterable
from uuid import UUID

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Review


def handovers(reviews: Iterable[Review]) -> dict[UUID | None, Entry]:
    """By the review's id, for those whose assignee did not take them."""
    if not (assigned := [review for review in reviews if review.assignee_id]):
        return {}
    entries = Entry.objects.filter(
        stream__in=[review.run.stream_id for review in assigned],
        subject_id__in=[review.id for review in assigned],
        event__in=[Event.REVIEW_TAKEN, Event.REVIEW_HANDED],
    )
    last = {entry.subject_id: entry for entry in entries.order_by("seq")}
    return {key: entry for key, entry in last.items() if entry.event == Event.REVIEW_HANDED}
