"""What a bulk job is to do, or did, to each of its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.values import load
from checkpoints.control.queries.bulk import Filters, PlannedChange
from checkpoints.models import Action, Job, JobItem, Run, Source
from checkpoints.visibility.masking import secrets_of
from tenants.models import Person


@dataclass(frozen=True)
class Totals:
    runs: int
    rolled_back: int
    # Those with no step to go back to, and nothing left to stop.
    finished: int
    # The names of the actions that stay done, with how many there are of each.
    stay_done: list[tuple[str, int]]

    @property
    def only_stopped(self) -> int:
        return self.runs - self.rolled_back - self.finished

    @property
    def actions(self) -> int:
        return sum(number for _, number in self.stay_done)


def request_of(job: Job) -> tuple[Filters, Source | None]:
    given = cast(dict[str, str], load(job.request))
    source = Source(given.pop("source")) if "source" in given else None
    since, until = (
        datetime.fromisoformat(given.pop(name)) if name in given else None
        for name in ("since", "until")
    )
    return Filters(since=since, until=until, **given), source


def items_of(job: Job, person: Person) -> QuerySet[JobItem]:
    items = job.items_for(person).select_related("run__agent", "run__stream", "target")
    return items.defer("run__encrypted_plan", "target__encrypted_state", "target__encrypted_plan")


def planned_changes(
    job: Job, items: Sequence[JobItem]
) -> list[tuple[PlannedChange, JobItem.Outcome]]:
    """`items` are some of `items_of(job)`."""
    picked_up = defaultdict(list)
    for action in _picked_up(job, [item.run_id for item in items]).defer("encrypted_result"):
        picked_up[action.run_id].append(action)
    rows = []
    for item in items:
        if item.target:
            item.target.run = item.run
        stay_done = [each for each in picked_up[item.run_id] if _stays_done(each.id, item)]
        for action in stay_done:
            action.run = item.run
        rows.append(
            (PlannedChange(item.run, item.target, stay_done), JobItem.Outcome(item.outcome))
        )
    return rows


def totals_of_preview(runs: Sequence[PlannedChange]) -> Totals:
    names = (action.name for each in runs for action in each.stay_done)
    changes = [(bool(each.target), each.run.status == Run.Status.FINISHED) for each in runs]
    return _totals(changes, names, secrets_of(*(each.run for each in runs)))


def totals_of_job(job: Job, person: Person) -> Totals:
    seen = job.items_for(person)
    items = {item.run_id: item for item in seen}
    actions = _picked_up(job, seen.values_list("run", flat=True)).values_list("id", "run", "name")
    names = (name for action_id, run_id, name in actions if _stays_done(action_id, items[run_id]))
    finished = Q(outcome=JobItem.Outcome.FINISHED) | Q(
        outcome=JobItem.Outcome.PENDING, run__status=Run.Status.FINISHED
    )
    ended = set(seen.filter(finished).values_list("run", flat=True))
    changes = [(bool(item.target_id), run_id in ended) for run_id, item in items.items()]
    return _totals(changes, names, secrets_of(job))


def outcomes_of(job: Job, person: Person) -> list[tuple[JobItem.Outcome, int]]:
    found = dict(job.items_for(person).order_by().values_list("outcome").annotate(Count("id")))
    return [(outcome, found[outcome]) for outcome in JobItem.Outcome if outcome in found]


def _totals(
    changes: Sequence[tuple[bool, bool]], names: Iterable[str], known: frozenset[str]
) -> Totals:
    """`changes` says of each run whether it has a target, and whether it has finished."""
    counted = Counter(map(Masker(known=known).mask_text, names))
    rolled_back = sum(has_target for has_target, _ in changes)
    return Totals(len(changes), rolled_back, changes.count((False, True)), counted.most_common())


def _picked_up(job: Job, runs: Iterable[UUID]) -> QuerySet[Action]:
    if job.kind != Job.Kind.BULK_ROLLBACK:
        return Action.objects.none()
    return (
        Action.objects.brief().filter(run__in=runs, released_at__isnull=False).order_by("position")
    )


def _stays_done(action_id: UUID, item: JobItem) -> bool:
    """A run without a target goes back past nothing, so all that it did stays done."""
    return not item.target_id or str(action_id) in item.acknowledged
