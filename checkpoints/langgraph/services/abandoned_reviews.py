"""Void the reviews of a step once its LangGraph thread has moved on from that step."""

from uuid import UUID

from django.db.models import Q, QuerySet

from audit.actors import Actor
from audit.statements import prepared
from checkpoints.content.parsing.graph_states import source_of
from checkpoints.gate.services.reviews import NEW_MESSAGE, void_attempt, void_review
from checkpoints.models import Action, Review, Run

_WHY = {
    "input": NEW_MESSAGE,
    "update": "the app changed the agent's state",
}


def void_reviews_of_previous_step(
    run: Run, state: bytes, parent_id: str, *, actor: Actor, has_lease: bool
) -> None:
    """Call it before a step of the main graph is appended to the locked run."""
    if not _left_open(run.id):
        return
    steps = run.checkpoints.filter(namespace="", framework_id__gt="").order_by("-seq")
    last, source = steps.first(), source_of(state)
    if last and last.framework_id != parent_id:
        why = "the agent went back to an earlier state"
    elif source == "fork":
        # LangGraph copies the last step when it is told by its id to go on from there.
        return
    else:
        why = _WHY.get(source, "the agent went on without it")
    # A caller without a lease cannot claim actions, so the run is woken for a worker to continue.
    void_left_open(run, actor=actor, why=why, wake=not has_lease)


def void_left_open(run: Run, *, actor: Actor, why: str, wake: bool) -> None:
    for left in _left_open(run.id):
        review = run.reviews.get(id=left.id)
        if review.action:
            review.action.run = run
            void_attempt(review.action, actor=actor, why=why)
        else:
            void_review(review, actor=actor, why=why)
    run.wake(only_if=wake)


def left_open(run_id: UUID) -> QuerySet[Review]:
    """Pending reviews of actions, unused approvals, and the questions of the graph's nodes."""
    actions = Q(action__status__in=[Action.Status.WAITING, Action.Status.APPROVED])
    questions = Q(status=Review.Status.PENDING) & ~Q(key="")
    return Review.objects.filter(actions | questions, run_id=run_id).only("id")


_left_open = prepared(left_open)
