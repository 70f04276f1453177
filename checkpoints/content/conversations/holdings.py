"""Which turns and results an agent's state held at each checkpoint.

A run has several lists of messages, called tracks: the main one, each subgraph's, and the queue of
those that the agent has received and not yet taken. Each is kept as the changes that made it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from cachetools import LRUCache

from checkpoints.content.conversations.overlaps import gaps, overlaps
from checkpoints.content.conversations.turn_history import Line

MAIN = ""
# No namespace holds a NUL.
QUEUE = "\0"
NO_CALL = -1
_TRACKS_KEPT = 16


class Slot(NamedTuple):
    """A unit in a list: its key, its turn and, for a result, its call's place in that turn."""

    key: int
    n: int
    call: int = NO_CALL


class Change(NamedTuple):
    seq: int
    track: str
    # Each replaces the slots from a start to an end. The last in the list comes first.
    splices: list[tuple[int, int, list[Slot]]]
    # Whether nothing of the conversation was kept, but for system messages.
    replaced_all: bool
    # In a subgraph's first change, the track whose list it started from.
    copied_from: str | None


class Holdings:
    """The tracks on one line of history."""

    def __init__(self, changes: list[Change], line: Line) -> None:
        self._all = changes
        self._on_line: list[Change] = []
        self._places: dict[str, list[int]] = defaultdict(list)
        self._lists: LRUCache[str, list[Slot]] = LRUCache(_TRACKS_KEPT)
        for change in changes:
            if line(change.seq):
                self._note(change)

    def last_change(self, track: str) -> Change | None:
        places = self._places.get(track)
        return self._on_line[places[-1]] if places else None

    def source_of(self, track: str) -> str:
        """The track itself or, for a subgraph that has just started, the graph around it."""
        while track not in (MAIN, QUEUE) and not self._places.get(track):
            track = track.rpartition("|")[0]
        return track

    def slots(self, track: str) -> list[Slot]:
        if track not in self._lists:
            self._lists[track] = self._replayed(track, len(self._on_line))
        return self._lists[track]

    def hold(self, seq: int, track: str, slots: list[Slot], *, replaced_all: bool = False) -> None:
        source = self.source_of(track)
        before = self.slots(source)
        found = gaps(overlaps(before, slots), len(before), len(slots))
        splices = [(old.start, old.stop, slots[new.start : new.stop]) for old, new in found]
        if splices or source != track:
            copied_from = None if source == track else source
            self._all.append(Change(seq, track, splices[::-1], replaced_all, copied_from))
            self._note(self._all[-1])
            self._lists[track] = slots

    def ever_held(self, track: str) -> Iterator[Slot]:
        for place in self._places.get(track, ()):
            yield from _added(self._on_line[place])

    def offered_to(self, track: str) -> list[Slot]:
        """What the queue holds, and what graphs inside or around this one gained meanwhile."""
        last = self.last_change(track)
        # A subgraph that has just started holds what its parent does, so nothing else is for it.
        newest_first = reversed(self._on_line if last or track == MAIN else [])
        since = takewhile(lambda each: each is not last, newest_first)
        related = [each for each in since if _are_nested(each.track, track)]
        offered = [slot for change in reversed(related) for slot in _added(change)]
        return [*dict.fromkeys([*self.slots(QUEUE), *offered])]

    def _note(self, change: Change) -> None:
        self._places[change.track].append(len(self._on_line))
        self._on_line.append(change)

    def _replayed(self, track: str, until: int) -> list[Slot]:
        slots: list[Slot] = []
        for place in takewhile(until.__gt__, self._places.get(track, ())):
            change = self._on_line[place]
            if change.copied_from is not None:
                slots = self._replayed(change.copied_from, place)
            for start, end, added in change.splices:
                slots[start:end] = added
        return slots


def _added(change: Change) -> Iterator[Slot]:
    return (slot for _, _, added in reversed(change.splices) for slot in added)


def _are_nested(first: str, second: str) -> bool:
    outer, inner = sorted([first, second])
    return inner != QUEUE != outer and (outer == MAIN or inner.startswith(f"{outer}|"))
