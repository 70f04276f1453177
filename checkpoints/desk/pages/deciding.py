"""What stands between a person and a decision, and where a decision leads."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from audit.refusals import Refusal
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import Value
from checkpoints.desk.pages.queue_filters import onward_from, query_of
from checkpoints.desk.queries import REVIEW_KINDS, Queue
from checkpoints.gate.services import decisions
from checkpoints.gate.services.hidden_parameters import require_sight
from checkpoints.gate.services.reviews import refuse_if_assigned_elsewhere, require_pending
from checkpoints.models import Review, Run
from checkpoints.visibility.masking import lens_of
from tenants.access import Right, require
from tenants.models import Person
from tenants.pages.current import signed_in

_LOOK_AHEAD = 100


@dataclass(frozen=True)
class Obstacles:
    """Why the person may not decide, in the words of the guard that would refuse. Else empty."""

    review: Review
    person: Person

    @property
    def to_any(self) -> str:
        review, person = self.review, self.person
        return _refusal_of(
            lambda: require(person, Right.DECIDE, review.run.tenant_id),
            lambda: require_pending(review),
            lambda: refuse_if_assigned_elsewhere(review, person),
            lambda: decisions.require_rollback_done(review),
        )

    @property
    def to_approving(self) -> str:
        return _refusal_of(lambda: decisions.require_other_eyes(self.review, self.person))

    @property
    def to_editing(self) -> str:
        review, person = self.review, self.person
        return _refusal_of(lambda: decisions.require_other_eyes(review, person, editing=True))


def hidden_from(person: Person, review: Review, params: Value, lens: Lens) -> str:
    """As `Obstacles`, for a page that has read the review's content."""
    return _refusal_of(lambda: require_sight(review, params, lens, person))


def _refusal_of(*guards: Callable[[], None]) -> str:
    try:
        for guard in guards:
            guard()
    except Refusal as refusal:
        return refusal.detail
    return ""


def posted_decision(request: HttpRequest, run: Run) -> QueryDict | None:
    """What a form sent, if one did. Someone who may not decide gets no form back."""
    if request.method != "POST":
        return None
    require(signed_in(request), Right.DECIDE, run.tenant_id, stream=run.stream)
    return request.POST


def next_address(request: HttpRequest, queue: Queue, review: Review) -> str:
    """The next review that this person can approve, or else the queue. Ask before deciding."""
    query = query_of(request, queue)
    onward = [item for item in onward_from(queue, review.id) if item.kind in REVIEW_KINDS]
    subjects = queue.subjects(onward[:_LOOK_AHEAD])
    for item in onward[:_LOOK_AHEAD]:
        if isinstance(other := subjects.get(item.id), Review):
            obstacles = Obstacles(other, queue.person)
            if not (obstacles.to_approving or obstacles.to_any):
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
