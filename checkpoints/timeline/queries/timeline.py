"""The timeline of one run or of several, in the order of the audit log.

The caller has checked and logged the read of each run. `templates/timeline/rows.html` shows it.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Max, Sum
from django.urls import reverse

from audit.keys.encryption import Damaged
from audit.models import Entry
from checkpoints.content.display.sentences import Wording
from checkpoints.conversations.services.transcripts import Transcript, transcripts_of
from checkpoints.events import Event
from checkpoints.models import Review, Run
from checkpoints.timeline.folding import RowRange, initial_positions, with_gaps
from checkpoints.timeline.queries.action_calls import ActionCalls, action_calls
from checkpoints.timeline.queries.action_rows import action_row, ledger_of
from checkpoints.timeline.queries.decision_changes import DecisionChange, decision_changes_of
from checkpoints.timeline.queries.event_rows import event_row, subjects_of
from checkpoints.timeline.queries.parts import in_parts
from checkpoints.timeline.queries.places import (
    ACTIONS,
    EVENTS,
    STEPS,
    TURN,
    Chat,
    Place,
    chat_of,
    places_of,
    tally,
)
from checkpoints.timeline.queries.repeats import without_repeats
from checkpoints.timeline.queries.rows import Fold, Row
from checkpoints.timeline.queries.step_rows import Budget, step_rows
from checkpoints.timeline.queries.step_titles import name_after_turns
from checkpoints.timeline.queries.turn_rows import TurnRows
from checkpoints.visibility.masking import wording_of

_STATE_BYTES = 2_000_000
_STATE_BYTES_IN_FULL = 100_000_000

# When a long timeline is folded, higher ranks stay in view. Other events rank as `_NOTABLE`.
_ROUTINE: dict[str, int] = {
    TURN: 0,
    Event.CHECKPOINT_SAVED: 0,
    Event.ACTION_REPLAYED: 0,
    Event.ACTION_CLAIMED: 2,
    Event.ACTION_DRY_RUN: 2,
}
_NOTABLE = 3


@dataclass(frozen=True)
class Timeline:
    rows: list[Row | Fold]
    # Whether its runs are mostly talk, and whether these rows hold their turns.
    is_chat: bool
    has_turns: bool
    # The damaged checkpoints, whose messages may be missing.
    unreadable: list[int]


def timeline_of(
    runs: Sequence[Run],
    *,
    view: str = "",
    row_range: RowRange | None = None,
    most: int | None = None,
    alone: bool = False,
    in_full: bool = False,
    revealed: Collection[UUID] = (),
    turn: int | None = None,
) -> Timeline:
    """The first `most` rows of `row_range`, or without a range all rows, folded if there are many.

    With `alone`, the folds stop at the row_range's ends. `revealed` holds ids of runs. `turn` is
    not folded, and in full it is shown alone. For all of it, pass `EVERY_ROW` and `in_full`.
    """
    transcripts = transcripts_of(runs)
    talks = {
        run: chat_of(run, transcript)
        for run in runs
        if (transcript := transcripts.get(run.id)) and transcript.count
    }
    chats = {} if view else talks
    decisions = {run.id: decision_changes_of(run) for run in runs}
    notable = {change.after.entry_id for each in decisions.values() for change in each}
    places = places_of(runs, view, chats, keep=None if in_full else notable)
    within = RowRange(1, len(places))
    sought = next((at for at, place in enumerate(places, 1) if place.turn == turn), None)
    if in_full and sought:
        row_range = RowRange(sought, sought)
    if row_range:
        row_range = RowRange(max(row_range.first, 1), min(row_range.last, len(places)))
        shown, within = list(row_range.positions[:most]), row_range if alone else within
    else:
        notable.update(_reviewed_claims(runs))
        shown = initial_positions(
            [_importance(place, notable) for place in places],
            sought=sought,
            is_chat=bool(chats),
        )

    wanted = {places[position - 1] for position in shown}
    calls = {run: _action_calls(run, chat, wanted) for run, chat in chats.items()}
    if not row_range:
        # An action stands where its call does, so one that stays in view brings that turn along.
        wanted |= _turns_of_actions(chats, calls, wanted)
        shown = [position for position, place in enumerate(places, 1) if place in wanted]

    budget = Budget(_STATE_BYTES_IN_FULL if in_full else _STATE_BYTES)
    by_stream, rows = _by_stream(wanted), dict[Place, list[Row]]()
    for run in reversed(runs):
        wording = wording_of([run], reveal=run.id in revealed, in_full=in_full)
        writer = _Writer(run, wording, budget, chats.get(run), calls.get(run))
        rows.update(
            writer.rows(by_stream[run.stream_id], decisions[run.id], transcripts.get(run.id))
        )

    laid_out = _laid_out(places, shown, within, rows)
    return Timeline(
        list(laid_out if in_full else without_repeats(laid_out)),
        is_chat=bool(talks) and all(chat.is_mostly_talk for chat in talks.values()),
        has_turns=bool(chats),
        unreadable=[seq for chat in chats.values() for seq in chat.transcript.unreadable],
    )


def timeline_in_parts(
    run: Run, wording: Wording, *, every_step: bool = False
) -> tuple[Timeline, Iterator[Timeline]]:
    """A run's whole timeline: first without its rows, and then a few of them at a time."""
    transcript = transcripts_of([run]).get(run.id)
    chat = chat_of(run, transcript) if transcript and transcript.count else None
    whole = Timeline(
        [],
        is_chat=bool(chat and chat.is_mostly_talk),
        has_turns=bool(chat),
        unreadable=chat.transcript.unreadable if chat else [],
    )

    def parts() -> Iterator[Timeline]:
        decisions, budget = (
            decision_changes_of(run),
            Budget(math.inf if every_step else _STATE_BYTES_IN_FULL),
        )
        places = places_of([run], "", {run: chat} if chat else {}, keep=None)
        first = 1
        for part in in_parts(run, places):
            # A transcript keeps the turns that it has read, so each part takes a new one.
            own = chat and replace(chat, transcript=transcripts_of([run])[run.id])
            calls = _action_calls(run, own, set(part)) if own else None
            writer = _Writer(run, wording, budget, own, calls)
            rows = dict(writer.rows(_by_stream(set(part))[run.stream_id], decisions, transcript))
            within = RowRange(first, first + len(part) - 1)
            yield replace(whole, rows=list(_laid_out(places, [*within.positions], within, rows)))
            first += len(part)

    return whole, parts()


def may_skip_steps(run: Run) -> bool:
    """Whether `timeline_in_parts` may give only the size of some steps, and not their changes."""
    sizes = run.checkpoints.aggregate(total=Sum("size", default=0), most=Max("size", default=0))
    budget = Budget(_STATE_BYTES_IN_FULL)
    # A step is charged its own size or that of the step before it.
    return bool(2 * sizes["total"] > budget.total or sizes["most"] > budget.largest)


def _importance(place: Place, notable: Collection[int]) -> int:
    is_notable = place.entry_id in notable and not place.turn
    return _NOTABLE if is_notable else _ROUTINE.get(place.event, _NOTABLE)


def _reviewed_claims(runs: Sequence[Run]) -> Collection[int]:
    return Entry.objects.filter(
        stream__in=[run.stream_id for run in runs],
        event=Event.ACTION_CLAIMED,
        subject_id__in=Review.objects.filter(run__in=runs).values("action"),
    ).values_list("id", flat=True)


def _action_calls(run: Run, chat: Chat, wanted: set[Place]) -> ActionCalls:
    own = set(chat.entry_ids)
    turns = {place.turn for place in wanted if place.turn and place.entry_id in own}
    return action_calls(run, chat, turns, {place.entry_id for place in wanted})


def _turns_of_actions(
    chats: dict[Run, Chat], calls: dict[Run, ActionCalls], wanted: set[Place]
) -> set[Place]:
    entries = {place.entry_id for place in wanted}
    return {
        Place(chat.entry_ids[n - 1], TURN, n)
        for run, chat in chats.items()
        for entry, n in calls[run].turn_of_entry.items()
        if entry in entries
    }


def _by_stream(places: set[Place]) -> dict[object, dict[Place, Entry]]:
    entries = Entry.objects.in_bulk({place.entry_id for place in places})
    found: dict[object, dict[Place, Entry]] = defaultdict(dict)
    for place in sorted(places, key=lambda place: (place.entry_id, place.turn), reverse=True):
        if entry := entries.get(place.entry_id):
            found[entry.stream_id][place] = entry
    return found


def _laid_out(
    places: list[Place], shown: list[int], within: RowRange, rows: dict[Place, list[Row]]
) -> Iterator[Row | Fold]:
    for position in with_gaps(shown, within):
        if isinstance(position, RowRange):
            yield Fold(*position, tally(places[position.first - 1 : position.last]))
            continue
        for index, row in enumerate(rows.get(places[position - 1], ())):
            row.position, row.is_sequel = position, index > 0
            yield row


@dataclass
class _Writer:
    """Makes one run's rows. `chat` and `calls` are given if its turns are shown."""

    run: Run
    wording: Wording
    budget: Budget
    chat: Chat | None
    calls: ActionCalls | None

    def rows(
        self,
        entries: dict[Place, Entry],
        decisions: list[DecisionChange],
        transcript: Transcript | None,
    ) -> Iterator[tuple[Place, list[Row]]]:
        def ids(events: Collection[str]) -> list[UUID]:
            of_kind = (entry for place, entry in entries.items() if place.event in events)
            return [entry.subject_id for entry in of_kind if entry.subject_id]

        run, wording = self.run, self.wording
        steps = step_rows(run, ids(STEPS), decisions, wording, self.budget, self.chat)
        if transcript and transcript.count and not self.chat:
            name_after_turns(steps.values(), transcript, wording)
        actions = ledger_of(run).in_bulk(ids(ACTIONS))
        subjects = subjects_of(run, [entry for entry in entries.values() if entry.event in EVENTS])
        turns = self.calls and TurnRows(self.calls, wording, run.user_id)
        joined = self.calls.turn_of_entry if self.calls else {}
        for place, entry in entries.items():
            entry.stream = run.stream
            rows: Sequence[Row | None]
            try:
                if turns and place.turn:
                    rows = turns.of(place.turn, reverse("checkpoint", args=[entry.subject_id]))
                elif entry.subject_id and entry.event in STEPS:
                    rows = [steps[entry.subject_id]]
                elif entry.id in joined:
                    continue
                elif entry.event in ACTIONS:
                    action = actions[entry.subject_id]
                    rows = [turns.action(action) if turns else action_row(action, wording)]
                else:
                    rows = [event_row(entry, subjects.get(entry.subject_id), run, wording)]
            except (Damaged, KeyError):
                rows = [
                    Row(f"Entry {entry.seq} is damaged, or what it logged is", "alert", "danger")
                ]
            kept = [row for row in rows if row]
            for row in kept:
                row.at, row.run = row.action.claimed_at if row.action else entry.at, run
            yield place, kept
