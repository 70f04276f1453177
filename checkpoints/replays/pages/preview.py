"""What a replay of a selection would hold, and the steps that it could start from."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Min, QuerySet

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.models import Action, Checkpoint, ReplayCase, Run
from checkpoints.replays.queries.planning import plan_cases
from checkpoints.replays.services.starting import actions_by_run, sources_of
from checkpoints.search.queries.selections import Selection
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing
from tenants.models import Person

# Counting cases reads each run's conversation, so a larger selection is told only a bound.
MOST_PLANNED = 200
_MOST_STEPS = 100


class Preview(NamedTuple):
    cases: int = 0
    is_bound: bool = False
    # Each reason why a chat's case cannot run, with how many have it.
    cannot_run: Sequence[tuple[str, int]] = ()
    steps: Sequence[str] = ()
    likely_step: str = ""


def preview_of(selection: Selection, person: Person) -> Preview:
    selected = actions_by_run(selection)
    runs = list(sources_of(selection, person).select_related("stream")[:MOST_PLANNED])
    cases = [(run, case) for run in runs for case in plan_cases(run, selected.get(run.id, ()))]
    log_listing(runs, "the cases that a replay would have", actor=person)
    # Whether any other case can run depends on the step, which is yet to be chosen.
    turns = [case.start for _, case in cases if case.start.kind == ReplayCase.Kind.TURN]
    driven = {run: case for run, case in cases if case.start.kind != ReplayCase.Kind.TURN}
    preview = Preview(
        len(cases),
        cannot_run=Counter(start.why_not for start in turns if start.why_not).most_common(),
        steps=_steps_of(list(driven)),
        likely_step=next(
            (_step_before(it.action_ids[0]) for it in driven.values() if it.action_ids), ""
        ),
    )
    if len(selection.run_ids) == len(runs):
        return preview
    others = Action.objects.filter(run__in=selection.run_ids - selected.keys()).count()
    return preview._replace(cases=others + sum(map(len, selected.values())), is_bound=True)


def _named_steps() -> QuerySet[Checkpoint]:
    """A run's first checkpoint is none of them, since nothing lies before it."""
    saved = Checkpoint.objects.filter(kind=Checkpoint.Kind.SAVED, namespace="", seq__gt=1)
    return saved.exclude(label="")


def _steps_of(runs: list[Run]) -> list[str]:
    """In the order in which the runs took them. A name that masking would change is left out."""
    labels = _named_steps().filter(run__in=runs).values_list("label")
    firsts = labels.annotate(first=Min("seq")).order_by("first")[:_MOST_STEPS]
    masker = Masker(known=secrets_of(*runs))
    return [label for label, _ in firsts if visible(masker.mask_text(label)) == label]


def _step_before(action_id: UUID) -> str:
    """The last step before an action is most often the one that decided on it."""
    run_id, claimed_at = Action.objects.values_list("run", "claimed_at").get(id=action_id)
    earlier = _named_steps().filter(run=run_id, created_at__lte=claimed_at)
    return earlier.order_by("seq").values_list("label", flat=True).last() or ""
