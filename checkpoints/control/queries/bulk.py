"""Which runs a bulk job's filters select, and what the job would do to each run."""

from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from audit.models import Entry
from audit.refusals import Invalid
from checkpoints.models import Action, Checkpoint, Run, RunTag
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.search.queries.selections import Match, Scope, Selection
from tenants.access import Caller
from tenants.models import Tenant

Tags = set[tuple[str, str]]


@dataclass(frozen=True)
class Filters:
    agent: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    model: str | None = None
    version: str | None = None
    rule: str | None = None

    @property
    def given(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def tags(self) -> Tags:
        given = {"model": self.model, "version": self.version, "rule": self.rule}
        return {(name, value) for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class PlannedChange:
    """What a bulk job will do to one run. Without a `target`, the run is only stopped."""

    run: Run
    target: Checkpoint | None = None
    stay_done: list[Action] = field(default_factory=list)
    why: str = ""
    is_left_out: bool = False


def select_filtered(
    tenant: Tenant, actor: Caller, filters: Filters, *, as_of: datetime, finished_too: bool
) -> Selection:
    """The runs that matched at `as_of`, so that a request takes what its preview listed."""
    runs = filter_runs(
        Run.objects.visible_to(actor).filter(tenant=tenant, created_at__lte=as_of),
        actor,
        agent=filters.agent,
        since=filters.since,
        until=filters.until,
        **dict(filters.tags),  # type: ignore[arg-type]
    )
    runs = _tagged_by(runs, filters.tags, as_of)
    if filters.since:
        runs = _active_by(runs, filters.since, as_of)
    if not finished_too:
        runs = runs.exclude(status=Run.Status.FINISHED)
    if (count := runs.count()) > settings.MAX_BULK_RUNS:
        limit = f"one job takes up to {settings.MAX_BULK_RUNS:,}"
        raise Invalid.field("filters", f"They match {count:,} runs, and {limit}. Narrow the dates.")
    return Selection(tenant, Scope("filters"), [*map(Match, runs.values_list("id", flat=True))])


def _tagged_by(runs: QuerySet[Run], tags: Tags, as_of: datetime) -> QuerySet[Run]:
    """Leave out the runs that first carried one of `tags` after `as_of`."""
    came_later = Checkpoint.objects.filter(
        run=OuterRef("run"), seq=OuterRef("first_seq"), created_at__gt=as_of
    )
    for name, value in tags:
        carried = RunTag.objects.filter(run=OuterRef("pk"), name=name, value=value)
        runs = runs.exclude(Exists(carried.filter(Exists(came_later))))
    return runs


def _active_by(runs: QuerySet[Run], since: datetime, as_of: datetime) -> QuerySet[Run]:
    """Leave out the runs that were idle from `since` on, and woke only after `as_of`."""
    calls = Entry.objects.filter(
        stream=OuterRef("stream"), actor_kind="agent", at__range=(since, as_of)
    )
    return runs.filter(Q(last_call_at__lte=as_of) | Exists(calls))


def planned_stops(runs: list[Run]) -> list[PlannedChange]:
    return [
        PlannedChange(run, why="It has finished.", is_left_out=True)
        if run.status == Run.Status.FINISHED
        else PlannedChange(run)
        for run in runs
    ]
