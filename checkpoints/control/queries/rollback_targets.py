"""Where a bulk rollback takes each run: to before a tag, or to before a match."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeAlias
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from audit.models import Entry
from checkpoints.content.parsing.tags import tag_values
from checkpoints.control.queries.bulk import PlannedChange, Tags
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Job, Rollback, Run
from checkpoints.search.queries.selections import Match

_ACTIONS_AT_ONCE = 1_000


class Target(NamedTuple):
    checkpoint: Checkpoint | None
    why: str
    is_left_out: bool = False


# It is given a run's id, and its checkpoints that are not superseded, in order.
FindTarget: TypeAlias = Callable[[UUID, list[Checkpoint]], Target]


def planned_rollbacks(
    runs: QuerySet[Run], find: FindTarget, as_of: datetime
) -> Iterator[PlannedChange]:
    steps = Checkpoint.objects.filter(run__in=runs, superseded_by=None, created_at__lte=as_of)
    steps = steps.only("run", "seq", "label", "tags", "namespace", "kind", "framework")
    targets = {
        run_id: find(run_id, list(group))
        for run_id, group in groupby(steps.order_by("run", "seq").iterator(), attrgetter("run_id"))
    }
    picked_up = defaultdict(list)
    released = Action.objects.brief().filter(run__in=runs, released_at__lte=as_of)
    for action in released.order_by("position"):
        picked_up[action.run_id].append(action)
    for run in runs:
        target, why, is_left_out = targets.get(run.id) or find(run.id, [])
        first_seq = target.seq if target else 0
        actions = [] if is_left_out else picked_up[run.id]
        stay_done = [each for each in actions if (each.released_at_seq or 0) >= first_seq]
        if target:
            target.run = run
        for action in stay_done:
            action.run = run
        yield PlannedChange(run, target, stay_done, why, is_left_out)


def before_tags(runs: QuerySet[Run], tags: Tags) -> FindTarget:
    """The last step before a run had carried all of `tags`, or its input if that carried them."""
    pairs = lru_cache(maxsize=256)(_pairs)
    restarts = Rollback.objects.filter(run__in=runs, job__kind=Job.Kind.BULK_ROLLBACK)
    restarted = set(restarts.filter(target__seq=1).values_list("result", flat=True))

    def find(run_id: UUID, steps: list[Checkpoint]) -> Target:
        before, missing = None, set(tags)
        if steps and _is_input(steps[0]) and tags <= pairs(steps[0].tags):
            if len(steps) == 1 or steps[1].id not in restarted:
                return Target(steps[0], "Its input, which carried the tag.")
            # A job has restored the input already, and such a copy repeats the input's tags.
            before = steps[1]
            steps = [step for step in steps[2:] if step.kind != Checkpoint.Kind.ROLLED_BACK]
        for step in steps:
            missing -= pairs(step.tags)
            if not missing:
                said = f"The tag is first in checkpoint {step.seq}"
                return Target(before, f"{said}." if before else f"{said}, with no step before it.")
            if not step.namespace:
                before = step
        return Target(None, "It never carried the tag, or was rolled back past it already.", True)

    return find


def _is_input(first: Checkpoint) -> bool:
    """A graph's first checkpoint holds its input, though it is saved like any other step."""
    is_graphs = bool(first.framework) and first.kind == Checkpoint.Kind.SAVED
    return first.kind == Checkpoint.Kind.INPUT or is_graphs


def _pairs(tags: str) -> frozenset[tuple[str, str]]:
    return frozenset((name, value) for name, values in tag_values(tags).items() for value in values)


def before_matches(runs: QuerySet[Run], matches: Sequence[Match]) -> FindTarget:
    """The main graph's last step before a run's first match that no rollback has undone."""
    places: dict[UUID, list[tuple[int, str]]] = defaultdict(list)
    for match in matches:
        if match.seq:
            places[match.run_id].append(
                (match.seq, f"The match is first in checkpoint {match.seq}")
            )
    for run_id, seq in _claims([match.action_id for match in matches if match.action_id]):
        when = f"after checkpoint {seq}" if seq else "at its start"
        places[run_id].append((seq + 1, f"The action was claimed {when}"))
    undone = defaultdict(list)
    rollbacks = Rollback.objects.filter(run__in=runs).exclude(result=None)
    for run_id, target, result in rollbacks.values_list("run", "target__seq", "result__seq"):
        undone[run_id].append(range(target + 1, result + 1))

    def find(run_id: UUID, steps: list[Checkpoint]) -> Target:
        if not places[run_id]:
            return Target(None, "What matched is in none of its checkpoints.", True)
        for seq, said in sorted(places[run_id]):
            if not any(seq in span for span in undone[run_id]):
                if earlier := [step for step in steps if step.seq < seq and not step.namespace]:
                    return Target(earlier[-1], f"{said}.")
                return Target(None, f"{said}, with no step before it.")
        return Target(None, "It was rolled back past the match already.", True)

    return find


def _claims(action_ids: list[UUID]) -> Iterable[tuple[UUID, int]]:
    """Each action's run, and the newest checkpoint at its claim, by the order of the log."""
    claim = Entry.objects.filter(
        stream=OuterRef(OuterRef("run__stream")),
        subject_id=OuterRef(OuterRef("id")),
        event__in=[Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN],
    )
    before = Checkpoint.objects.filter(
        run=OuterRef("run"), entry_id__lt=Subquery(claim.order_by("seq").values("id")[:1])
    )
    newest = Subquery(before.order_by("-seq").values("seq")[:1])
    for start in range(0, len(action_ids), _ACTIONS_AT_ONCE):
        actions = Action.objects.filter(id__in=action_ids[start : start + _ACTIONS_AT_ONCE])
        yield from ((run_id, seq or 0) for run_id, seq in actions.values_list("run", newest))
