"""The oversight figures, from the reviews of the runs that a condition lets through."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from audit.models import Entry
from checkpoints.content.masking.masker import mask_text
from checkpoints.events import Event
from checkpoints.models import Decision, JobItem, Review, Route, Run
from checkpoints.visibility.masking import secrets_by_run

QUICK = timedelta(seconds=10)
_WAITS = {
    "< 1 min": timedelta(minutes=1),
    "< 15 min": timedelta(minutes=15),
    "< 1 h": timedelta(hours=1),
    "< 4 h": timedelta(hours=4),
    "< 1 day": timedelta(days=1),
    "Longer": timedelta.max,
}


class DecisionRow(NamedTuple):
    review_id: UUID
    kind: str
    at: datetime
    asked_at: datetime
    # When this reviewer first opened the review, if they did.
    opened_at: datetime | None
    reviewer: str
    agent: str
    run: str
    action: str | None
    rule: str | None
    run_id: UUID

    @property
    def wait(self) -> timedelta:
        return self.at - self.asked_at

    @property
    def look(self) -> timedelta:
        """The longest that the reviewer can have had it in front of them."""
        return self.at - (self.opened_at or self.asked_at)

    @property
    def is_quick(self) -> bool:
        return self.kind == Decision.Kind.APPROVE and self.look < QUICK


class BacklogInterval(NamedTuple):
    start: datetime
    asked: int
    closed: int
    most_waiting: int
    waiting_at_end: int


def decisions_between(of_runs: Q, start: datetime, end: datetime) -> list[DecisionRow]:
    """Newest first. Resumes that were all approved at once by a bulk rollback are left out."""
    openings = Entry.objects.filter(
        stream=OuterRef("review__run__stream"),
        event=Event.REVIEW_READ,
        subject_id=OuterRef("review"),
        actor_id=OuterRef("person"),
        at__lte=OuterRef("created_at"),
    )
    in_bulk = JobItem.objects.filter(
        job=OuterRef("review__rollback__job"),
        run=OuterRef("review__run"),
        outcome=JobItem.Outcome.RESUMED,
    )
    decisions = Decision.objects.filter(
        of_runs, ~Exists(in_bulk), created_at__gte=start, created_at__lt=end
    )
    rows = decisions.order_by("-created_at").values_list(
        *("review", "kind", "created_at", "review__created_at"),
        Subquery(openings.order_by("seq").values("at")[:1]),
        *("person__username", "review__run__agent__name", "review__run__name"),
        *("review__action__name", "review__action__rule"),
        "review__run",
    )
    secrets = secrets_by_run(Run.objects.filter(id__in=decisions.values("review__run")))
    decided = map(DecisionRow._make, rows.iterator(500))
    return [_masked(each, secrets.get(each.run_id, frozenset())) for each in decided]


def _masked(decided: DecisionRow, known: frozenset[str]) -> DecisionRow:
    action, rule = (
        each and mask_text(each, known=known) for each in (decided.action, decided.rule)
    )
    return decided._replace(run=mask_text(decided.run, known=known), action=action, rule=rule)


def waiting_at(of_runs: Q, moment: datetime) -> int:
    return _open_between(of_runs, moment, moment).count()


def _open_between(of_runs: Q, start: datetime, end: datetime) -> QuerySet[Review]:
    open_then = Q(closed_at__gte=start) | Q(status=Review.Status.PENDING)
    return Review.objects.filter(of_runs, open_then, created_at__lt=end)


def backlog(of_runs: Q, edges: Sequence[datetime]) -> list[BacklogInterval]:
    """How many reviews waited between each two `edges`."""
    reviews = _open_between(of_runs, edges[0], edges[-1])
    spans = list(reviews.values_list("created_at", "closed_at"))
    asked = sorted(start for start, _ in spans)
    closed = sorted(max(start, end) for start, end in spans if end)
    intervals = []
    for start, end in pairwise(edges):
        first, last = bisect_left(asked, start), bisect_left(asked, end)
        gone_before, gone = bisect_left(closed, start), bisect_left(closed, end)
        # The backlog rises only when a review is asked for.
        peaks = [place + 1 - bisect_right(closed, asked[place]) for place in range(first, last)]
        most = max([first - gone_before, *peaks])
        intervals.append(
            BacklogInterval(start, last - first, gone - gone_before, most, last - gone)
        )
    return intervals


def missed_deadlines(of_runs: Q, start: datetime, end: datetime) -> QuerySet[Review]:
    """Reviews that were still waiting when they fell due in this time, which must have passed."""
    late = Q(status=Review.Status.PENDING) | Q(closed_at__gte=start, closed_at__gt=F("due_at"))
    return Review.objects.filter(of_runs, late, due_at__gte=start, due_at__lt=end)


def teams_by_review(reviews: QuerySet[Review]) -> dict[UUID, set[str]]:
    """For the reviews that are routed to any team."""
    teams = defaultdict(set)
    for review_id, team in Route.objects.filter(review__in=reviews).values_list("review", "team"):
        teams[review_id].add(team)
    return dict(teams)


def waits(decisions: Sequence[DecisionRow]) -> list[tuple[str, int]]:
    limits = list(_WAITS.values())
    counts = Counter(bisect_right(limits, each.wait) for each in decisions)
    return [(words, counts[place]) for place, words in enumerate(_WAITS)]


def wait_within(decisions: Sequence[DecisionRow], percent: int) -> timedelta | None:
    """The time within which that share of the decisions was made."""
    ordered = sorted(each.wait for each in decisions)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] if ordered else None


def rule_of(decided: DecisionRow) -> str:
    if decided.action is None:
        return "(Resumes and questions)"
    return decided.rule or "(No rule)"
