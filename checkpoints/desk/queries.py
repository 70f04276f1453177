"""A person's queue, most urgent first. It is computed from other tables, and never stored."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple, TypeAlias, cast
from uuid import UUID

from cachetools import LRUCache, cached
from django.db import connection, models
from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Coalesce
from django.utils import timezone

from audit.models import Stream
from checkpoints.gate.queries.listing import brief_reviews
from checkpoints.gate.services.deciders import decidable_by
from checkpoints.grounds.queries.other_actions import statuses_around
from checkpoints.models import Action, ActionDraw, Job, JobItem, Review, Route, Run
from checkpoints.models.action import ActionQuerySet
from checkpoints.models.run import is_quiet, quiet_timeout, visible_runs
from checkpoints.visibility.lookups import actions_for, jobs_for, runs_for
from tenants.access import Right, may
from tenants.models import Person, Tenant

# Only reviews have a stored deadline. These give the other items one to sort by.
TIME_FOR_AN_OUTCOME = timedelta(hours=1)
TIME_FOR_A_RUN = timedelta(days=1)
TIME_FOR_A_CHECK = timedelta(days=7)
SOON = timedelta(hours=1)

Subject: TypeAlias = Review | Action | Run | Job


class Kind(models.TextChoices):
    ACTIONS = "actions", "Actions"
    RESUMES = "resumes", "Resumes"
    QUESTIONS = "questions", "Questions"
    OUTCOMES = "outcomes", "Outcomes to check"
    RUNS = "runs", "Stalled runs"
    JOBS = "jobs", "Jobs"
    CHECKS = "checks", "Quality checks"


class Assignee(models.TextChoices):
    ME = "me", "Me"
    NOBODY = "nobody", "Nobody"


SHOW_ALL = "all"
REVIEW_KINDS = (Kind.ACTIONS, Kind.RESUMES, Kind.QUESTIONS)


class Item(NamedTuple):
    id: UUID
    kind: str
    due: datetime


class Versions(NamedTuple):
    # Which items there are. An edit makes a review another one.
    items: list[str]
    # Values of which one changes whenever an item's row could.
    details: list[object]


class Tally(NamedTuple):
    total: int
    overdue: int
    soon: int

    @property
    def later(self) -> int:
        return self.total - self.overdue - self.soon


@dataclass(frozen=True)
class Queue:
    """One person's view of a tenant's queue. An empty filter means "any".

    Unless `show` is `SHOW_ALL`, a reviewer gets only what they can decide.
    """

    person: Person
    tenant: Tenant
    kind: str = ""
    agent: str = ""
    rule: str = ""
    assignee: str = ""
    team: str = ""
    show: str = ""

    @property
    def is_own(self) -> bool:
        return self.show != SHOW_ALL and may(self.person, Right.DECIDE, self.tenant.id)

    def count(self) -> int:
        """The queue's size. Every page shows it, so it does not split reviews by kind."""
        if self.kind:
            return self._sources()[self.kind].count()
        sql, params, written_for = self._listing()
        then, now = map(
            connection.ops.adapt_datetimefield_value,
            (written_for, timezone.now() - quiet_timeout()),
        )
        with connection.cursor() as cursor:
            counting = f"SELECT COUNT(*) FROM ({sql}) AS items"  # noqa: S608 (the ORM wrote it)
            cursor.execute(counting, [now if each == then else each for each in params])
            return int(cursor.fetchall()[0][0])

    def _shape(self) -> Hashable:
        """All that the queue's queries take from Python, but for the time."""
        roles = frozenset((tenant, *sorted(held)) for tenant, held in self.person.roles.items())
        filters = (self.agent, self.rule, self.assignee, self.team, self.show)
        return self.person.id, roles, self.tenant.id, self.tenant.four_eyes, filters

    @cached(LRUCache(maxsize=500), key=_shape, lock=Lock())
    def _listing(self) -> tuple[str, Sequence[Any], datetime]:
        """The SQL for the items' ids, its parameters, and the one time among them.

        Writing it takes the ORM a quarter of a page's time, so it is kept. Its answer never is.
        """
        long_ago = timezone.now() - quiet_timeout()
        sources = (self._chosen_reviews(), *self._other_sources(long_ago).values())
        first, *rest = (rows.values("id") for rows in sources)
        return *first.union(*rest, all=True).query.sql_with_params(), long_ago

    def items(self, start: int, stop: int) -> list[Item]:
        first, *rest = (
            rows.annotate(tab=Value(kind)).values_list("id", "tab", "due", "rank")
            for kind, rows in self._sources().items()
        )
        ordered = first.union(*rest, all=True).order_by("rank", "due", "id")
        return [Item(*row[:3]) for row in ordered[start:stop]]

    def tallies(self) -> dict[str, Tally]:
        """The counts for every kind, ignoring the `kind` filter."""
        now = timezone.now()
        counts = {
            "total": Count("id"),
            "overdue": Count("id", filter=Q(due__lte=now)),
            "soon": Count("id", filter=Q(due__gt=now, due__lte=now + SOON)),
        }
        sources = replace(self, kind="")._sources()
        return {kind: Tally(**rows.aggregate(**counts)) for kind, rows in sources.items()}

    def rules(self) -> list[str]:
        """The rules that pending reviews name."""
        named = set(self._reviews().values_list("action__rule", flat=True).distinct())
        return sorted(filter(None, named))

    def teams(self) -> list[str]:
        """The teams that pending reviews are routed to."""
        routes = Route.objects.filter(review__in=self._reviews()).order_by()
        return sorted(routes.values_list("team", flat=True).distinct())

    def subjects(self, items: Sequence[Item]) -> dict[UUID, Subject]:
        """The items' model instances by id. One that the person can no longer see is left out."""

        def among(rows: QuerySet[Any], *kinds: Kind) -> dict[UUID, Subject]:
            return rows.in_bulk([item.id for item in items if item.kind in kinds])

        actions = cast(ActionQuerySet, actions_for(self.person)).brief()
        return (
            among(brief_reviews(self.person), *REVIEW_KINDS)
            | among(actions.defer("run__encrypted_plan"), Kind.OUTCOMES, Kind.CHECKS)
            | among(runs_for(self.person).defer("encrypted_plan"), Kind.RUNS)
            | among(jobs_for(self.person), Kind.JOBS)
        )

    def versions(self, items: Sequence[Item]) -> Versions:
        """What a poll compares, to tell that these items read as before. It reads no content."""

        def among(model: Any, *kinds: Kind) -> QuerySet[Any]:
            ids = [item.id for item in items if item.kind in kinds]
            rows: QuerySet[Any] = model.objects.filter(id__in=ids).order_by("id")
            return rows

        # Whatever happens to a run adds to its stream, and so does each secret that it learns.
        own = ("stream__length", "origin__stream__length")
        of_run = [f"run__{name}" for name in own]
        reviews = among(Review, *REVIEW_KINDS)
        asked = list(reviews.values_list("digest", "action", *of_run))
        actions = Action.objects.filter(id__in=[action for _, action, *_ in asked if action])
        others = [
            *among(Action, Kind.OUTCOMES, Kind.CHECKS).values_list("id", *of_run),
            *among(Run, Kind.RUNS).values_list("id", *own),
            *among(Job, Kind.JOBS).values_list("id", "status", *of_run),
        ]
        jobs_runs = JobItem.objects.filter(job__in=among(Job, Kind.JOBS))
        return Versions(
            sorted(str(first) for first, *_ in (*asked, *others)),
            [
                *asked,
                *others,
                # A job's reason is masked as its runs are.
                jobs_runs.aggregate(Sum("run__stream__length")),
                statuses_around(actions, self.person),
                # Its stream has the changes to teams.
                Stream.objects.filter(id=self.tenant.stream_id).values_list("length").get(),
            ],
        )

    def _sources(self) -> dict[str, QuerySet[Any]]:
        """Each kind's rows, with their `rank` and when they are `due`."""
        escalated_first = Case(When(escalated_at=None, then=1), default=0)
        reviews = self._chosen_reviews().annotate(due=F("due_at"), rank=escalated_first)
        resumes = reviews.filter(kind=Review.Kind.RESUME)
        sources: dict[str, QuerySet[Any]] = {
            Kind.ACTIONS.value: reviews.filter(kind=Review.Kind.ACTION),
            Kind.RESUMES.value: resumes.filter(encrypted_question=b""),
            Kind.QUESTIONS.value: resumes.exclude(encrypted_question=b""),
        }
        for kind, rows in self._other_sources().items():
            sources[kind.value] = rows.annotate(rank=Value(1))
        return {self.kind: sources[self.kind]} if self.kind else sources

    @cached_property
    def _shows_run(self) -> Q:
        of_the_agent = Q(agent__name=self.agent) if self.agent else Q()
        return visible_runs(self.person) & Q(tenant=self.tenant) & of_the_agent

    @cached_property
    def _of_a_visible_run(self) -> Subquery:
        """A filter for rows whose run is visible, as a subquery by the run's primary key.

        Given a join or an EXISTS, either database may go through all the tenant's runs instead.
        """
        run = Run.objects.filter(id=OuterRef("run"))
        return Subquery(run.values(shown=self._shows_run))

    def _reviews(self) -> QuerySet[Review]:
        reviews = Review.objects.pending().filter(self._of_a_visible_run)
        return reviews.filter(decidable_by(self.person, self.tenant)) if self.is_own else reviews

    def _chosen_reviews(self) -> QuerySet[Review]:
        reviews = self._reviews()
        if self.rule:
            reviews = reviews.filter(action__rule=self.rule)
        if self.team:
            routes = Route.objects.filter(review=OuterRef("pk"), team=self.team)
            reviews = reviews.filter(Exists(routes))
        if self.assignee:
            reviews = reviews.filter(assignee=self.person if self.assignee == Assignee.ME else None)
        return reviews

    def _other_sources(self, long_ago: datetime | None = None) -> dict[Kind, QuerySet[Any]]:
        # The actions, and then the runs, are two queries each, so that each has its own index.
        unsettled = Action.objects.filter(
            status__in=[Action.Status.APPROVED, Action.Status.RELEASED]
        )
        disputed = Action.objects.filter(disputed_at__isnull=False)
        candidates = unsettled.values("id").union(disputed.values("id"), all=True)
        actions = Action.objects.needing_a_person(long_ago).filter(
            self._of_a_visible_run, id__in=candidates
        )
        last_moved = Coalesce("disputed_at", "released_at", "approved_at")
        quiet, failed = (
            runs.filter(self._shows_run).values("id")
            for runs in (Run.objects.filter(is_quiet(long_ago)), Run.objects.failed_not_dismissed())
        )
        stalled = Run.objects.filter(id__in=quiet.union(failed, all=True))
        jobs = Job.objects.visible_to(self.person).filter(
            tenant=self.tenant, status=Job.Status.AWAITING_APPROVAL
        )
        # An outcome is settled before it is checked, so no action is in the queue twice.
        checks = Action.objects.filter(
            self._of_a_visible_run,
            ~Q(status=Action.Status.RELEASED),
            id__in=ActionDraw.objects.filter(tenant=self.tenant, awaits_check=True).values("id"),
            disputed_at=None,
        )
        if self.is_own and self.tenant.four_eyes:
            jobs = jobs.exclude(Q(asked_by=self.person) | Q(asked_by__merged_into=self.person))
            jobs = jobs.exclude(draft__author=self.person)
        if self.agent:
            jobs = jobs.filter(self._of_a_visible_run)
        if self.rule:
            actions, stalled, jobs = actions.filter(rule=self.rule), stalled.none(), jobs.none()
            checks = checks.filter(rule=self.rule)
        if self.team or self.assignee == Assignee.ME:
            actions, stalled, jobs = actions.none(), stalled.none(), jobs.none()
            checks = checks.none()
        return {
            Kind.OUTCOMES: actions.annotate(due=last_moved + TIME_FOR_AN_OUTCOME),
            Kind.RUNS: stalled.annotate(due=F("last_call_at") + TIME_FOR_A_RUN),
            Kind.JOBS: jobs.annotate(due=F("created_at") + Job.TIME_TO_APPROVE),
            Kind.CHECKS: checks.annotate(due=F("claimed_at") + TIME_FOR_A_CHECK),
        }
