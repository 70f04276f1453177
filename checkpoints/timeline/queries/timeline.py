"""The timeline of one run or of several, in the order of the audit log.

The caller has checked and logged the read of each run. `templates/timeline/rows.html` shows it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.keys.encryption import Damaged
from audit.models import Entry
from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Wording, joined
from checkpoints.events import Event
from checkpoints.models import Review, Run
from checkpoints.timeline.folding import RowRange, initial_positions, with_gaps
from checkpoints.timeline.queries.action_rows import action_row, ledger_of
from checkpoints.timeline.queries.decision_changes import DecisionChange, decision_changes_of
from checkpoints.timeline.queries.event_rows import event_row, subjects_of
from checkpoints.timeline.queries.rows import Fold, Row
from checkpoints.timeline.queries.step_rows import Budget, step_rows
from checkpoints.visibility.masking import wording_of

VIEWS = {"": "Everything", "checkpoints": "Checkpoints", "actions": "Actions", "people": "People"}
STATE_BYTES = 2_000_000

_STEPS = {Event.CHECKPOINT_SAVED, Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK}
_ACTIONS = {Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN}
_EVENTS = {event for event in Event if event.icon}
_RESULTS = (Event.ACTION_DONE, Event.ACTION_FAILED)
_IN_AN_ACTIONS_ROW = (
    *(Event.REVIEW_ASKED, Event.REVIEW_APPROVED),
    *(Event.REVIEW_EDITED, Event.REVIEW_REJECTED),
)
# When a long timeline is folded, higher ranks stay in view. Other events rank as `_NOTABLE`.
_ROUTINE: dict[str, int] = {
    Event.CHECKPOINT_SAVED: 0,
    Event.ACTION_REPLAYED: 0,
    Event.RUN_RESUMED: 1,
    Event.ACTION_CLAIMED: 2,
    Event.ACTION_DRY_RUN: 2,
}
_NOTABLE = 3


@dataclass(frozen=True)
class Timeline:
    rows: list[Row | Fold]


def timeline_of(
    runs: Sequence[Run],
    *,
    view: str = "",
    row_range: RowRange | None = None,
    most: int | None = None,
    alone: bool = False,
    in_full: bool = False,
    revealed: Collection[UUID] = (),
    state_bytes: float = STATE_BYTES,
) -> Timeline:
    """The first `most` rows of `row_range`, or without a range all rows, folded if there are many.

    With `alone`, the folds stop at the row_range's ends. `revealed` holds ids of runs. For all of
    it, pass `RowRange(1, sys.maxsize)`, `in_full` and as many `state_bytes` as there is time for.
    """
    spine = list(_entries(runs, view).order_by("id").values_list("id", "event"))
    decisions = {run.id: decision_changes_of(run) for run in runs}
    within = RowRange(1, len(spine))
    if row_range:
        row_range = RowRange(max(row_range.first, 1), min(row_range.last, len(spine)))
        shown, within = list(row_range.positions[:most]), row_range if alone else within
    else:
        notable = {change.after.entry_id for each in decisions.values() for change in each}
        notable.update(_reviewed_claims(runs))
        shown = initial_positions(
            [_NOTABLE if id_ in notable else _ROUTINE.get(event, _NOTABLE) for id_, event in spine]
        )

    entries = Entry.objects.in_bulk([spine[position - 1][0] for position in shown])
    budget, rows = Budget(state_bytes), dict[int, Row]()
    for run in reversed(runs):
        own = [entry for entry in entries.values() if entry.stream_id == run.stream_id]
        wording = wording_of([run], reveal=run.id in revealed, in_full=in_full)
        rows.update(_rows(run, own, decisions[run.id], wording, budget))

    laid_out: list[Row | Fold] = []
    for place in with_gaps(shown, within):
        if isinstance(place, RowRange):
            laid_out.append(Fold(*place, _tally(spine[place.first - 1 : place.last])))
        elif row := rows.get(spine[place - 1][0]):
            row.position = place
            laid_out.append(row)
    return Timeline(laid_out)


def _entries(runs: Sequence[Run], view: str) -> QuerySet[Entry]:
    entries = Entry.objects.filter(stream__in=[run.stream_id for run in runs])
    if view in ("checkpoints", "actions"):
        return entries.filter(event__in=_STEPS if view == "checkpoints" else _ACTIONS)
    reviews = Review.objects.filter(run__in=runs).values("id")
    # A rollback asks for its own review, and an action's row holds the agent's own result.
    entries = entries.exclude(
        Q(event=Event.REVIEW_ASKED, subject_id__in=reviews.exclude(rollback=None))
        | Q(event__in=_RESULTS, actor_kind="agent")
    )
    if view == "people":
        return entries.filter(event__in=_EVENTS, actor_kind="person")
    return entries.filter(event__in=[*_EVENTS, *_STEPS, *_ACTIONS]).exclude(
        event__in=_IN_AN_ACTIONS_ROW, subject_id__in=reviews.exclude(action=None)
    )


def _reviewed_claims(runs: Sequence[Run]) -> Collection[int]:
    return Entry.objects.filter(
        stream__in=[run.stream_id for run in runs],
        event=Event.ACTION_CLAIMED,
        subject_id__in=Review.objects.filter(run__in=runs).values("action"),
    ).values_list("id", flat=True)


def _rows(
    run: Run,
    entries: list[Entry],
    decisions: list[DecisionChange],
    wording: Wording,
    budget: Budget,
) -> Iterator[tuple[int, Row]]:
    def ids(events: Collection[str]) -> list[UUID]:
        return [each.subject_id for each in entries if each.subject_id and each.event in events]

    steps = step_rows(run, ids(_STEPS), decisions, wording, budget)
    actions = ledger_of(run).in_bulk(ids(_ACTIONS))
    subjects = subjects_of(run, [entry for entry in entries if entry.event in _EVENTS])
    resumes = run.stream.entries.filter(event=Event.RUN_RESUMED)
    first_resume = resumes.order_by("seq").values_list("id", flat=True).first()
    for entry in entries:
        entry.stream = run.stream
        row: Row | None
        try:
            if entry.subject_id and entry.event in _STEPS:
                row = steps[entry.subject_id]
            elif entry.event in _ACTIONS:
                row = action_row(actions[entry.subject_id], wording)
            elif entry.id == first_resume and entry.content["seq"] <= 1:
                continue  # This is how a run starts.
            else:
                row = event_row(entry, subjects.get(entry.subject_id), run, wording)
        except (Damaged, KeyError):
            row = Row(f"Entry {entry.seq} is damaged, or what it logged is", "alert", "danger")
        if row:
            row.at, row.run = entry.at, run
            yield entry.id, row


def _tally(spine: list[tuple[int, str]]) -> str:
    events = Counter(event for _, event in spine)
    steps, actions = (sum(events[event] for event in kind) for kind in (_STEPS, _ACTIONS))
    numbers = {"checkpoint": steps, "action": actions, "event": len(spine) - steps - actions}
    return joined(count(number, noun) for noun, number in numbers.items() if number)
