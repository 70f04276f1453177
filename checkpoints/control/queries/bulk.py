"""What a bulk job would do to each run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from django.db.models import Exists, OuterRef, QuerySet

from checkpoints.content.parsing.tags import tag_values
from checkpoints.models import Action, Checkpoint, Run, RunTag


@dataclass(frozen=True)
class Selection:
    agent: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    model: str | None = None
    version: str | None = None
    rule: str | None = None

    @property
    def filters(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def tags(self) -> set[tuple[str, str]]:
        given = {"model": self.model, "version": self.version, "rule": self.rule}
        return {(name, value) for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class PlannedChange:
    """What a bulk job will do to one run. Without a `target`, the run is only stopped."""

    run: Run
    target: Checkpoint | None = None
    stay_done: list[Action] = field(default_factory=list)


def tagged_by(runs: QuerySet[Run], tags: set[tuple[str, str]], as_of: datetime) -> QuerySet[Run]:
    """Leave out the runs that first carried one of `tags` after `as_of`."""
    came_later = Checkpoint.objects.filter(
        run=OuterRef("run"), seq=OuterRef("first_seq"), created_at__gt=as_of
    )
    for name, value in tags:
        carried = RunTag.objects.filter(run=OuterRef("pk"), name=name, value=value)
        runs = runs.exclude(Exists(carried.filter(Exists(came_later))))
    return runs


def planned_rollbacks(
    runs: QuerySet[Run], tags: set[tuple[str, str]], as_of: datetime
) -> Iterator[PlannedChange]:
    """Each run goes back to the last step before it had carried all of `tags`.

    Superseded steps do not count, so a run that was rolled back already is left out.
    """
    by_id = {run.id: run for run in runs}
    picked_up = Action.objects.filter(run__in=runs, released_at__lte=as_of)
    actions = {
        run_id: list(group)
        for run_id, group in groupby(picked_up.order_by("run", "position"), attrgetter("run_id"))
    }
    steps = Checkpoint.objects.filter(run__in=runs, superseded_by=None, created_at__lte=as_of)
    in_order = (
        steps.order_by("run", "seq").only("run", "seq", "label", "tags", "namespace").iterator()
    )
    pairs = lru_cache(maxsize=256)(_pairs)
    for run_id, checkpoints in groupby(in_order, attrgetter("run_id")):
        carried, target = _before_carrying(checkpoints, tags, pairs)
        if not carried or run_id not in by_id:
            continue
        stay_done = [
            action
            for action in actions.get(run_id, [])
            if target and (action.released_at_seq or 0) >= target.seq
        ]
        if target:
            target.run = by_id[run_id]
        for action in stay_done:
            action.run = by_id[run_id]
        yield PlannedChange(by_id[run_id], target, stay_done)


def _before_carrying(
    checkpoints: Iterable[Checkpoint],
    tags: set[tuple[str, str]],
    pairs: Callable[[str], frozenset[tuple[str, str]]],
) -> tuple[bool, Checkpoint | None]:
    before, missing = None, set(tags)
    for checkpoint in checkpoints:
        missing -= pairs(checkpoint.tags)
        if not missing:
            return True, before
        if not checkpoint.namespace:
            before = checkpoint
    return False, None


def _pairs(tags: str) -> frozenset[tuple[str, str]]:
    return frozenset((name, value) for name, values in tag_values(tags).items() for value in values)
