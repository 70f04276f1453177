"""Where a decision leads."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from audit.refusals import why_not
from checkpoints.desk.pages.queue_filters import onward_from, query_of
from checkpoints.desk.queries import REVIEW_KINDS, Queue
from checkpoints.gate.services.deciders import require_may_decide
from checkpoints.models import Review
from checkpoints.visibility.masking import lens_of

_LOOK_AHEAD = 100


def next_address(request: HttpRequest, queue: Queue, review: Review) -> str:
    """The next review that this person can approve, or else the queue. Ask before deciding."""
    query = query_of(request, queue)
    onward = [item for item in onward_from(queue, review.id) if item.kind in REVIEW_KINDS]
    subjects = queue.subjects(onward[:_LOOK_AHEAD])
    for item in onward[:_LOOK_AHEAD]:
        other = subjects.get(item.id)
        if isinstance(other, Review) and not why_not(require_may_decide, other, queue.person):
            return other.get_absolute_url() + query
    return reverse("queue") + query


def move_on(request: HttpRequest, decided: Review, address: str) -> HttpResponse:
    """Say what was decided. The session is not encrypted, so this names references only."""
    what = "the question" if decided.question else "the resume"
    name = decided.action.name if decided.action else what
    title = lens_of(decided).text(f"{name} in {decided.run.name}")
    if decided.status == Review.Status.PENDING:
        words = f"Your approval of {title} is recorded. It needs a second reviewer's too."
    elif decided.status == Review.Status.REJECTED:
        words = f"You rejected {title}."
    else:
        words = f"You {'answered' if decided.question else 'approved'} {title}."
    messages.success(request, words)
    return redirect(address)
