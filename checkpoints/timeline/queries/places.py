"""What a timeline holds, in order, before anything is read: log entries, and a chat's turns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet

from audit.models import Entry
from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import joined
from checkpoints.conversations.services.transcripts import Transcript
from checkpoints.events import Event
from checkpoints.models import Review, Run

STEPS = {Event.CHECKPOINT_SAVED, Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK}
ACTIONS = {Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN}
EVENTS = {event for event in Event if event.icon}
TURN = "turn"

_GOING_BACK = (Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK)
_RESULTS = (Event.ACTION_DONE, Event.ACTION_FAILED)
_IN_AN_ACTIONS_ROW = (
    *(Event.REVIEW_ASKED, Event.REVIEW_APPROVED),
    *(Event.REVIEW_EDITED, Event.REVIEW_REJECTED),
)
# A run is mostly other work unless more than one checkpoint in this many adds a turn.
_STEPS_TO_A_MESSAGE = 3


class Place(NamedTuple):
    """An entry, or with `turn` a turn that the entry's checkpoint was the first to hold."""

    entry_id: int
    event: str
    turn: int = 0


@dataclass(frozen=True)
class Chat:
    transcript: Transcript
    # For each turn in order, the entry of the checkpoint that first held it.
    entry_ids: list[int]
    # Each checkpoint's entry, by its seq.
    entry_of: dict[int, int]
    # If so, a checkpoint that only added messages has no row.
    is_mostly_talk: bool


def chat_of(run: Run, transcript: Transcript) -> Chat:
    entry_of = dict(run.checkpoints.values_list("seq", "entry_id"))
    entry_ids = [entry_of.get(seq, 0) for seq in transcript.seqs]
    is_mostly_talk = len(set(entry_ids)) * _STEPS_TO_A_MESSAGE > len(entry_of)
    return Chat(transcript, entry_ids, entry_of, is_mostly_talk)


def places_of(
    runs: Sequence[Run], view: str, chats: dict[Run, Chat], *, keep: Collection[int] | None
) -> list[Place]:
    """Of a chat's saved checkpoints, those in `keep` and those that stand out; with None, all."""
    entries, places = _entries(runs, view), []
    for run, chat in chats.items():
        places += [Place(entry, TURN, n) for n, entry in enumerate(chat.entry_ids, 1)]
        if chat.is_mostly_talk and keep is not None:
            saved = Q(stream=run.stream_id, event=Event.CHECKPOINT_SAVED)
            entries = entries.exclude(saved & ~Q(id__in=[*keep, *_uncommon_steps(run)]))
    places += _without_idle_replays(entries)
    return sorted(places, key=lambda place: (place.entry_id, place.turn))


def _without_idle_replays(entries: QuerySet[Entry]) -> Iterator[Place]:
    """A worker fetches an action's recorded result each time that it comes past it.

    That is news only once after the run has gone back, or in a fork, which has no row for it.
    """
    told: dict[UUID, set[UUID | None]] = defaultdict(set)
    rows = sorted(entries.values_list("id", "event", "stream", "subject_id"))
    for entry_id, event, stream, subject in rows:
        if event in _GOING_BACK:
            told[stream].clear()
        elif event == Event.ACTION_REPLAYED and subject in told[stream]:
            continue
        elif event in (Event.ACTION_CLAIMED, Event.ACTION_REPLAYED):
            told[stream].add(subject)
        yield Place(entry_id, event)


def _uncommon_steps(run: Run) -> list[int]:
    """The entries of checkpoints with a label or tags, unless the agent saves those routinely."""
    kinds = run.checkpoints.exclude(label="", tags="").values("label", "tags")
    kinds = kinds.annotate(times=Count("id"), first=Min("entry_id"), last=Max("entry_id"))
    return [
        entry for ends in kinds.filter(times__lte=2).values_list("first", "last") for entry in ends
    ]


def _entries(runs: Sequence[Run], view: str) -> QuerySet[Entry]:
    entries = Entry.objects.filter(stream__in=[run.stream_id for run in runs])
    if view in ("checkpoints", "actions"):
        return entries.filter(event__in=STEPS if view == "checkpoints" else ACTIONS)
    reviews = Review.objects.filter(run__in=runs).values("id")
    # A rollback asks for its own review, and an action's row holds the agent's own result.
    entries = entries.exclude(
        Q(event=Event.REVIEW_ASKED, subject_id__in=reviews.exclude(rollback=None))
        | Q(event__in=_RESULTS, actor_kind="agent")
    )
    if view == "people":
        return entries.filter(event__in=EVENTS, actor_kind="person")
    return entries.filter(event__in=[*EVENTS, *STEPS, *ACTIONS]).exclude(
        event__in=_IN_AN_ACTIONS_ROW, subject_id__in=reviews.exclude(action=None)
    )


def has_rows(runs: Sequence[Run], view: str) -> bool:
    return _entries(runs, view).exists()


def tally(places: Sequence[Place]) -> str:
    events = Counter(place.event for place in places)
    steps, actions = (sum(events[event] for event in kind) for kind in (STEPS, ACTIONS))
    numbers = {"message": events[TURN], "checkpoint": steps, "action": actions}
    numbers["event"] = len(places) - sum(numbers.values())
    return joined(count(number, noun) for noun, number in numbers.items() if number)
