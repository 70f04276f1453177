"""What a bulk job is to do, or did, to each of its runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from django.db.models import Count, QuerySet

from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.values import load
from checkpoints.control.queries.bulk import PlannedChange, Selection
from checkpoints.models import Action, Job, JobItem
from checkpoints.visibility.masking import secrets_of


@dataclass(frozen=True)
class Totals:
    runs: int
    rolled_back: int
    # The names of the actions that stay done, with how many there are of each.
    stay_done: list[tuple[str, int]]

    @property
    def only_stopped(self) -> int:
        return self.runs - self.rolled_back

    @property
    def actions(self) -> int:
        return sum(number for _, number in self.stay_done)


def selection_of(job: Job) -> Selection:
    filters = cast(dict[str, str], load(job.request))
    since, until = (
        datetime.fromisoformat(filters.pop(name)) if name in filters else None
        for name in ("since", "until")
    )
    return Selection(since=since, until=until, **filters)


def items_of(job: Job) -> QuerySet[JobItem]:
    items = job.items.select_related("run__agent", "run__stream", "target").order_by("id")
    return items.defer("run__encrypted_plan", "target__encrypted_state", "target__encrypted_plan")


def planned_changes(
    job: Job, items: Sequence[JobItem]
) -> list[tuple[PlannedChange, JobItem.Outcome]]:
    """`items` are some of `items_of(job)`, in that order."""
    if not items:
        return []
    picked_up = _picked_up(job, run__job_items__id__range=(items[0].id, items[-1].id))
    actions = {str(action.id): action for action in picked_up.defer("encrypted_result")}
    rows = []
    for item in items:
        if item.target:
            item.target.run = item.run
        stay_done = [actions[action_id] for action_id in item.acknowledged if action_id in actions]
        for action in stay_done:
            action.run = item.run
        rows.append(
            (PlannedChange(item.run, item.target, stay_done), JobItem.Outcome(item.outcome))
        )
    return rows


def totals_of_preview(runs: Sequence[PlannedChange]) -> Totals:
    names = (action.name for each in runs for action in each.stay_done)
    return _totals([each.target for each in runs], names, secrets_of(*(each.run for each in runs)))


def totals_of_job(job: Job) -> Totals:
    items = list(job.items.values_list("target", "acknowledged"))
    acknowledged = {action_id for _, ids in items for action_id in ids}
    actions = _picked_up(job).values_list("id", "name")
    names = (name for action_id, name in actions if str(action_id) in acknowledged)
    return _totals([target for target, _ in items], names, secrets_of(job))


def outcomes_of(job: Job) -> list[tuple[JobItem.Outcome, int]]:
    found = dict(job.items.values_list("outcome").annotate(Count("id")))
    return [(outcome, found[outcome]) for outcome in JobItem.Outcome if outcome in found]


def _totals(targets: Sequence[object], names: Iterable[str], known: frozenset[str]) -> Totals:
    counted = Counter(map(Masker(known=known).mask_text, names))
    return Totals(len(targets), sum(map(bool, targets)), counted.most_common())


def _picked_up(job: Job, **narrower: object) -> QuerySet[Action]:
    return Action.objects.filter(
        run__job_items__job=job,
        run__job_items__target__isnull=False,
        released_at__isnull=False,
        **narrower,
    )
