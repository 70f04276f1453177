"""Where a decision leads."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from audit.refusals import why_not
from checkpoints.content.display.phrases import humanise
from checkpoints.desk.pages.queue_filters import items_after, query_of
from checkpoints.desk.queries import REVIEW_KINDS, Queue
from checkpoints.gate.services.deciders import awaited_in_words, require_may_decide
from checkpoints.models import Review
from checkpoints.visibility.masking import lens_of

_LOOK_AHEAD = 100


def next_review_url(request: HttpRequest, queue: Queue, review: Review) -> str:
    """The URL of the next review that the person can approve, or of the queue. Call it first."""
    query = query_of(request, queue)
    onward = [item for item in items_after(queue, review.id) if item.kind in REVIEW_KINDS]
    subjects = queue.subjects(onward[:_LOOK_AHEAD])
    for item in onward[:_LOOK_AHEAD]:
        other = subjects.get(item.id)
        if isinstance(other, Review) and not why_not(require_may_decide, other, queue.person):
            return other.get_absolute_url() + query
    return reverse("queue") + query


def redirect_after_decision(request: HttpRequest, decided: Review, address: str) -> HttpResponse:
    """Flash the decision and redirect. The session is not encrypted, so no content is named."""
    mask = lens_of(decided).text
    what = "the question" if decided.question else "the resume"
    name = f"“{humanise(mask(decided.action.name))}”" if decided.action else what
    title = f"{name} in {mask(decided.run.name)}"
    if decided.status == Review.Status.PENDING and decided.unmet_routes:
        given = "approval" if decided.approvals else "edit"
        words = f"Your {given} of {title} is recorded. It waits for {awaited_in_words(decided)}."
    elif decided.status == Review.Status.PENDING:
        words = f"Your approval of {title} is recorded. It needs a second reviewer's too."
    elif decided.status == Review.Status.REJECTED:
        words = f"You rejected {title}."
    else:
        words = f"You {'answered' if decided.question else 'approved'} {title}."
    messages.success(request, words)
    return redirect(address)
