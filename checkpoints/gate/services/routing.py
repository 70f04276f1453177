"""Keep a review's routes in step with the policy's verdict and with the approvals given."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from checkpoints.models import Review, Route
from checkpoints.policy import verdicts


def add_routes(review: Review, routes: Sequence[verdicts.Route]) -> None:
    Route.objects.bulk_create(
        Route(review=review, team=team, escalate_to=escalate_to)
        for team, escalate_to in routes
        if team
    )


def route_afresh(review: Review, verdict: verdicts.Verdict) -> None:
    """After an edit. The caller saves the review."""
    before = set(review.routes.values_list("team", "escalate_to"))
    review.routes.all().delete()
    add_routes(review, verdict.routes)
    # A team that is new to the review gets the rule's whole time. Otherwise a late edit would
    # hand its authority straight to the team that it escalates to.
    if {route for route in verdict.routes if route.team} - before:
        review.due_at = timezone.now() + timedelta(minutes=verdict.deadline_minutes)
        review.escalated_at = None


def meet_routes(routes: Iterable[Route]) -> None:
    Route.objects.filter(id__in=[route.id for route in routes]).update(met=True)


def routes_as_logged(review: Review) -> list[list[object]]:
    return [[route.team, route.escalate_to, route.met] for route in review.routes.all()]
