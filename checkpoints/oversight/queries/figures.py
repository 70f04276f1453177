"""The oversight figures, computed from the reviews that a person may see."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, Subquery

from audit.models import Entry
from checkpoints.content.masking.masker import mask_text
from checkpoints.events import Event
from checkpoints.models import Decision, JobItem, Review, Run
from checkpoints.models.run import visible_runs
from checkpoints.visibility.masking import secrets_by_run
from tenants.models import Person, Tenant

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


@dataclass(frozen=True)
class Tally:
    name: str
    approved: int
    edited: int
    rejected: int
    answered: int
    quick: int
    median_wait: timedelta | None

    @property
    def total(self) -> int:
        return self.approved + self.edited + self.rejected + self.answered


@dataclass(frozen=True)
class BacklogInterval:
    start: datetime
    asked: int
    closed: int
    most_waiting: int
    waiting_at_end: int


def decisions_between(
    person: Person, tenant: Tenant, start: datetime, end: datetime
) -> list[DecisionRow]:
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
        visible_runs(person, "review__run__"),
        ~Exists(in_bulk),
        review__run__tenant=tenant,
        created_at__gte=start,
        created_at__lt=end,
    )
    rows = decisions.order_by("-created_at").values_list(
        *("review", "kind", "created_at", "review__created_at"),
        Subquery(openings.order_by("seq").values("at")[:1]),
        *("person__username", "review__run__agent__name", "review__run__name"),
        *("review__action__name", "review__action__rule"),
        "review__run",
    )
    secrets = secrets_by_run(Run.objects.filter(id__in=decisions.values("review__run")))
    return [_masked(DecisionRow(*row), secrets.get(run_id)) for *row, run_id in rows]


def _masked(decided: DecisionRow, known: frozenset[str] | None) -> DecisionRow:
    if not known:
        return decided
    action = decided.action and mask_text(decided.action, known=known)
    return decided._replace(run=mask_text(decided.run, known=known), action=action)


def backlog(person: Person, tenant: Tenant, edges: Sequence[datetime]) -> list[BacklogInterval]:
    """How many reviews waited between each two `edges`."""
    reviews = Review.objects.visible_to(person).filter(
        Q(closed_at__gte=edges[0]) | Q(status=Review.Status.PENDING),
        run__tenant=tenant,
        created_at__lt=edges[-1],
    )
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


def missed_deadlines(person: Person, tenant: Tenant, start: datetime, end: datetime) -> int:
    """Reviews that were still waiting when they fell due in this time, which must have passed."""
    late = Q(status=Review.Status.PENDING) | Q(closed_at__gte=start, closed_at__gt=F("due_at"))
    reviews = Review.objects.visible_to(person).filter(late, run__tenant=tenant)
    return reviews.filter(due_at__gte=start, due_at__lt=end).count()


def waits(decisions: Sequence[DecisionRow]) -> list[tuple[str, int]]:
    limits = list(_WAITS.values())
    counts = Counter(bisect_right(limits, each.wait) for each in decisions)
    return [(words, counts[place]) for place, words in enumerate(_WAITS)]


def wait_within(decisions: Sequence[DecisionRow], share: float) -> timedelta | None:
    """The time within which that share of the decisions was made."""
    ordered = sorted(each.wait for each in decisions)
    return ordered[math.ceil(len(ordered) * share) - 1] if ordered else None


def tally(name: str, decisions: Sequence[DecisionRow]) -> Tally:
    kinds = Counter(each.kind for each in decisions)
    return Tally(
        name=name,
        approved=kinds[Decision.Kind.APPROVE],
        edited=kinds[Decision.Kind.EDIT],
        rejected=kinds[Decision.Kind.REJECT],
        answered=kinds[Decision.Kind.RESPOND],
        quick=sum(each.is_quick for each in decisions),
        median_wait=wait_within(decisions, 0.5),
    )


def tallies(decisions: Sequence[DecisionRow], by: Callable[[DecisionRow], str]) -> list[Tally]:
    groups = defaultdict(list)
    for each in decisions:
        groups[by(each)].append(each)
    found = [tally(name, group) for name, group in groups.items()]
    return sorted(found, key=lambda each: (-each.total, each.name))


def rule_of(decided: DecisionRow) -> str:
    if decided.action is None:
        return "(Resumes and questions)"
    return decided.rule or "(No rule)"
