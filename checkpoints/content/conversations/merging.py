"""Fold each checkpoint's messages into one conversation, in which no turn is lost or doubled.

A list is compared with the one before it by what its units say. A unit that was not there before
is, in this order: a streamed turn that grew, one that another track or an earlier list held, a
rewrite of the unit whose place it took, or new. `docs/conversations.md` has the rules in words.
"""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter

from checkpoints.content.conversations.holdings import MAIN, NO_CALL, QUEUE, Change, Holdings, Slot
from checkpoints.content.conversations.overlaps import Overlap, gaps, overlaps
from checkpoints.content.conversations.turn_history import Answer, Line, TurnHistory
from checkpoints.content.conversations.turn_store import TurnStore
from checkpoints.content.conversations.turns import Call, SavedResult, Turn
from checkpoints.content.conversations.units import (
    ASSISTANT,
    KIND,
    RESULT,
    SYSTEM,
    USER,
    Units,
    key_of,
    kind_of,
)
from checkpoints.content.parsing.values import Value, same_meaning

# How many turns back a result's call is looked for.
_CALL_REACH = 200
# A list this short that follows a wholly replaced one holds only the newest messages.
_FEW = 4
# So many units in a row that were held before have come back, and were not said again.
_RETURNING = 3
_ANNOUNCES_A_SUMMARY = re.compile(r"[^\n.?]{0,60}\bsummary\b[^\n.?]{0,60}[:\n\]>]", re.IGNORECASE)

_keys = attrgetter("key")


class Merger:
    """Adds to `turns` and `changes`. `line` must also hold for the checkpoints still to come."""

    def __init__(self, turns: TurnStore, changes: list[Change], line: Line) -> None:
        self.turns, self.line = turns, line
        self.holdings = Holdings(changes, line)
        # The keys of the units that were given to the agent, as of the checkpoint being merged.
        self.handed_in: Container[int] = ()

    def merge(self, seq: int, units: Units | None, queued: Units | None, track: str = MAIN) -> None:
        """A state without messages says nothing about those that it held before."""
        if units and units.keys:
            _Step(self, seq, track, units).merge()
        if track != MAIN:
            return
        if queued and queued.keys:
            _Step(self, seq, QUEUE, queued).merge_queue()
        elif units or queued:
            self.hold(seq, QUEUE, [])

    def start_afresh(self, seq: int) -> None:
        """The agent deleted its thread, so whatever follows is new."""
        self.hold(seq, MAIN, [])
        self.hold(seq, QUEUE, [])

    def hold(self, seq: int, track: str, slots: list[Slot], replaced_all: bool = False) -> None:
        """Make `slots` the track's list, and mark the turns that the agent thereby lost."""
        before = self.holdings.slots(track) if track in (MAIN, QUEUE) else []
        self.holdings.hold(seq, track, slots, replaced_all=replaced_all)
        if before != slots[: len(before)]:
            held = {*map(attrgetter("n"), chain(slots, self.holdings.slots(MAIN)))}
            for n in sorted({*map(attrgetter("n"), before)} - held):
                self.turns.to_change(n).held.append((seq, False))


class _Step:
    """One list of one checkpoint. `placed` gets a slot for each of its units."""

    def __init__(self, merger: Merger, seq: int, track: str, units: Units) -> None:
        self.merger, self.seq, self.track, self.units = merger, seq, track, units
        self.turns, self.holdings, self.line = merger.turns, merger.holdings, merger.line
        source = self.holdings.source_of(track)
        self.old = [*self.holdings.slots(source)]
        # What a graph hands to a subgraph is a choice from its messages, and no change to them.
        self.is_handed_over = source != track and bool(self.old)
        self.keys = units.keys
        self.placed: list[Slot | None] = [None] * len(self.keys)
        # The position of the last unit that was kept, not counting system messages.
        self.last_kept = -1
        self.lost: list[Slot] = []
        self._open_calls: dict[int, dict[str, deque[int]]] = {}
        self._results: dict[int, dict[int, Value]] = {}

    def merge(self) -> None:
        kept = len(self.old)
        if self.keys[:kept] != [*map(_keys, self.old)]:
            self._follow_stream()
        if self.keys[:kept] == [*map(_keys, self.old)]:
            self.placed[:kept] = self.old
            new: Sequence[int] = range(kept, len(self.keys))
            replaced_all = False
            self._refresh(kept - 1)
        else:
            self._compare()
            new = [at for at, slot in enumerate(self.placed) if slot is None]
            replaced_all = self.last_kept < 0 and any(kind_of(s.key) for s in self.lost)
            self._refresh(self.last_kept)
        self._place_new(new)
        self.merger.hold(self.seq, self.track, [*filter(None, self.placed)], replaced_all)

    def merge_queue(self) -> None:
        """A caller may send its whole history again, of which only the end is waiting."""
        held = {*map(_keys, self.holdings.slots(MAIN))}
        replies = [at for at, key in enumerate(self.keys) if kind_of(key) >= ASSISTANT]
        start = replies[-1] + 1 if replies and self.keys[replies[-1]] in held else 0
        waiting = [
            at
            for at, key in enumerate(self.keys[start:], start)
            if kind_of(key) != SYSTEM or key not in held
        ]
        if [self.keys[at] for at in waiting[: len(self.old)]] == [*map(_keys, self.old)]:
            for at, slot in zip(waiting, self.old, strict=False):
                self.placed[at] = slot
        for at in waiting:
            self.placed[at] = self.placed[at] or self._add(at)
        self.merger.hold(self.seq, QUEUE, [*filter(None, self.placed)])

    def _follow_stream(self) -> None:
        """If the newest turn has grown where it stood, give its slot the new key."""
        spoken = (at for at in reversed(range(len(self.old))) if self.old[at].call == NO_CALL)
        last = next(spoken, None)
        if last is None or kind_of(self.old[last].key) != ASSISTANT or self.is_handed_over:
            return
        slot, follows = self.old[last], self.old[last - 1].key if last else None
        history = self.turns[slot.n]
        if key_of(history.turn) != slot.key or self.keys[last : last + 1] == [slot.key]:
            return
        for at in reversed(range(len(self.keys))):
            before = self.keys[at - 1] if at else SYSTEM
            if self.keys[at] == slot.key:
                return
            if kind_of(self.keys[at]) == ASSISTANT and (before == follows or not kind_of(before)):
                unit = self.units[at]
                if isinstance(unit, Turn) and history.grows_into(unit):
                    self.turns.to_change(slot.n).grow(unit, self.seq)
                    self.old[last] = Slot(self.keys[at], slot.n)
                    return

    def _refresh(self, last: int) -> None:
        """The newest kept turn may have gained ids, reasoning or other fields."""
        while last >= 0 and kind_of(self.keys[last]) == RESULT:
            last -= 1
        if last >= 0 and (slot := self.placed[last]) and self.units.was_read(last):
            unit, own = self.units[last], self.turns[slot.n].turn
            if isinstance(unit, Turn) and key_of(own) == slot.key:
                self.turns.to_change(slot.n).grow(unit, self.seq)

    def _compare(self) -> None:
        """System messages come and go by rules of their own, so they are compared apart."""
        old = [slot for slot in self.old if slot.key & KIND]
        places = [at for at, key in enumerate(self.keys) if key & KIND]
        found = overlaps([*map(_keys, old)], [*map(self.keys.__getitem__, places)])
        last = self.holdings.last_change(self.track)
        if last and last.replaced_all and len(old) <= _FEW:
            found = [each for each in found if each == Overlap(len(old) - each.size, 0, each.size)]
        for i, j, size in found:
            for at, slot in zip(places[j : j + size], old[i : i + size], strict=True):
                self.placed[at] = slot
            self.last_kept = places[j + size - 1]
        between = [
            (old[gone.start : gone.stop], places[come.start : come.stop])
            for gone, come in gaps(found, len(old), len(places))
        ]
        self.lost = [slot for gone, _ in between for slot in gone]
        for gone, come in between if found and not self.is_handed_over else ():
            self._place_rewrites(gone, come, is_at_end=not come or come[0] > self.last_kept)
        unplaced = [at for _, come in between for at in come if not self.placed[at]]
        if self.last_kept >= 0:
            self._place_returning([at for at in unplaced if at < self.last_kept], least=1)
        elif self.lost:
            self._place_returning(unplaced, least=_RETURNING)
        self._place_system_messages()

    def _place_rewrites(self, gone: list[Slot], come: list[int], *, is_at_end: bool) -> None:
        """Units are rewrites if they took the places of units of the same kinds, one for one."""
        if is_at_end:
            # Several turns that gave way to others at the end were trimmed, and the others are new.
            come = come[: len(gone)] if sum(slot.call == NO_CALL for slot in gone) <= 1 else []
        if [kind_of(slot.key) for slot in gone] != [kind_of(self.keys[at]) for at in come]:
            return
        for slot, at in zip(gone, come, strict=True):
            unit, history = self.units[at], self.turns[slot.n]
            if slot.key == self.keys[at]:
                self.placed[at] = slot
            elif isinstance(unit, Call):
                if unit.id == history.turn.calls[slot.call].id:
                    self.placed[at] = self._answer(at, unit, slot.n, slot.call)
            elif self._asks_anew(history, unit):
                return
            elif not any(each.key == self.keys[at] and each.n == slot.n for each in self._offered):
                self.turns.to_change(slot.n, unit.text).rewrite(unit, self.seq)
                self.placed[at] = Slot(self.keys[at], slot.n)

    def _asks_anew(self, history: TurnHistory, unit: Turn) -> bool:
        """A result must never be put beside arguments that the tool did not get."""
        calls = history.as_of(self.line).calls
        same = {(call.id, call.name): call for call in calls}
        return not all(
            (own := same.get((call.id, call.name)))
            and (own.answered or same_meaning(own.arguments, call.arguments))
            for call in unit.calls
        )

    def _place_returning(self, come: list[int], *, least: int) -> None:
        """Place what the track lost for a while or moved, if `least` of it come in a row."""
        if len(come) < least:
            return
        taken = {slot[1:] for slot in self.placed if slot}
        gone = [
            slot
            for slot in dict.fromkeys(self.holdings.ever_held(self.track))
            if slot.key & KIND and slot[1:] not in taken
        ]
        found = overlaps([*map(_keys, gone)], [self.keys[at] for at in come])
        if all(each.size < least for each in found):
            return
        for i, j, size in found:
            for slot, at in zip(gone[i : i + size], come[j : j + size], strict=True):
                self._bring_back(at, slot)

    def _bring_back(self, at: int, slot: Slot) -> None:
        self.placed[at] = slot
        if self.track == MAIN and self.turns[slot.n].held:
            self.turns.to_change(slot.n).held.append((self.seq, True))

    def _place_system_messages(self) -> None:
        gone = [slot for slot in self.old if not slot.key & KIND]
        same = _by_key(gone)
        changed = []
        for at in [at for at, key in enumerate(self.keys) if not key & KIND]:
            if same[self.keys[at]]:
                self.placed[at] = same[self.keys[at]].popleft()
            else:
                changed.append(at)
        left = {*chain.from_iterable(same.values())}
        # A summary that gives way to the next one is trimmed with the rest, and not rewritten.
        replaced = deque(
            slot
            for slot in ([] if self.is_handed_over else gone)
            if slot in left and not (self.lost and self.turns[slot.n].turn.inserted)
        )
        offered = {*map(_keys, self._offered)} if changed else set()
        for at in changed:
            unit = self.units[at]
            if self.keys[at] in offered or not isinstance(unit, Turn):
                continue
            if replaced:
                n = replaced.popleft().n
                self.turns.to_change(n).rewrite(unit, self.seq)
                self.placed[at] = Slot(self.keys[at], n)
            elif slot := self._lost_system_messages.pop(self.keys[at], None):
                self._bring_back(at, slot)

    @cached_property
    def _lost_system_messages(self) -> dict[int, Slot]:
        held = {slot.n for slot in self.old}
        earlier = self.holdings.ever_held(self.track)
        return {slot.key: slot for slot in earlier if not slot.key & KIND and slot.n not in held}

    @cached_property
    def _offered(self) -> list[Slot]:
        offered = self.holdings.offered_to(self.track)
        held = set(self.old) if offered else set()
        return [slot for slot in offered if slot not in held]

    def _place_new(self, new: Sequence[int]) -> None:
        offered = _by_key(self._offered if new else [])
        for at in new:
            if self.placed[at]:
                continue
            if same := offered[self.keys[at]]:
                self.placed[at] = same.popleft()
            else:
                self.placed[at] = self._joined_from_queue(at) or self._add(at)

    def _joined_from_queue(self, at: int) -> Slot | None:
        """A framework may take all the waiting messages as one, or put them in its own form."""
        if kind_of(self.keys[at]) != USER or not self._offered:
            return None
        unit, queue = self.units[at], self.holdings.slots(QUEUE)
        waiting = [slot for slot in queue if kind_of(slot.key) == USER and slot not in self.placed]
        words = [word for slot in waiting for word in self.turns[slot.n].turn.text.split()]
        if not (waiting and isinstance(unit, Turn) and unit.text.split() == words):
            return None
        taken = {slot.n for slot in waiting}
        self.holdings.hold(self.seq, QUEUE, [slot for slot in queue if slot.n not in taken])
        return Slot(self.keys[at], waiting[0].n)

    def _add(self, at: int) -> Slot:
        unit = self.units[at]
        if isinstance(unit, Call):
            return self._answer(at, unit, *self._call_for(at, unit))
        inserted = at < self.last_kept or (unit.role == "user" and self._is_agents_own(at, unit))
        n = self.turns.add(TurnHistory(replace(unit, seq=self.seq, inserted=inserted)))
        return Slot(self.keys[at], n)

    def _is_agents_own(self, at: int, turn: Turn) -> bool:
        """Whether a "user" message is a tool's, a subgraph's task, or a summary of the rest."""
        if self.is_handed_over or turn.inserted:
            return True
        is_first = bool(self.lost) and not any(key & KIND for key in islice(self.keys, at))
        return is_first and bool(_ANNOUNCES_A_SUMMARY.match(turn.text))

    def _call_for(self, at: int, result: Call) -> tuple[int, int]:
        """The call in the nearest turn that has one of this id, which is added if there is none."""
        for n in islice(self._turns_before(at), _CALL_REACH):
            if numbers := self._calls_of(n).get(result.id or result.name):
                return n, numbers.popleft() if len(numbers) > 1 else numbers[0]
        turn = Turn("assistant", calls=[Call(result.id, result.name, None)], seq=self.seq)
        return self.turns.add(TurnHistory(turn)), 0

    def _turns_before(self, at: int) -> Iterator[int]:
        """Those in the list, and then those that the agent has trimmed from it."""
        for place in reversed(range(bisect_left(self._replies, at))):
            if slot := self.placed[self._replies[place]]:
                yield slot.n
        for history in islice(self.turns.newest_first(), _CALL_REACH):
            if self.line(history.turn.seq) and any(
                c.arguments is not None for c in history.turn.calls
            ):
                yield history.turn.n

    @cached_property
    def _replies(self) -> list[int]:
        return [at for at, key in enumerate(self.keys) if key & KIND == ASSISTANT]

    def _calls_of(self, n: int) -> dict[str, deque[int]]:
        """By id and by name, the places of a turn's calls, with the unanswered ones first."""
        if n not in self._open_calls:
            calls = self.turns[n].as_of(self.line).calls
            found = self._open_calls[n] = defaultdict(deque)
            for number, call in sorted(enumerate(calls), key=lambda each: each[1].answered):
                for name in {call.id, call.name} | ({""} if not call.id else set()):
                    found[name].append(number)
        return self._open_calls[n]

    def _answer(self, at: int, result: Call, n: int, number: int) -> Slot:
        if n not in self._results:
            on_line = (each for each in self.turns[n].answers if self.line(each.saved.seq))
            self._results[n] = {each.call: each.saved.result for each in on_line}
        given = self._results[n]
        if number not in given or not same_meaning(given[number], result.result):
            handed_in = self.keys[at] in self.merger.handed_in
            saved = SavedResult(self.seq, result.result, result.error, result.other, handed_in)
            # No tool answers before words that the user had written already.
            answer = Answer(number, saved, number in given or at < self._last_kept_user)
            given[number] = result.result
            self.turns.to_change(n, result.result).answers.append(answer)
        return Slot(self.keys[at], n, number)

    @cached_property
    def _last_kept_user(self) -> int:
        kept = (at for at in range(self.last_kept, -1, -1) if self.placed[at])
        return next((at for at in kept if kind_of(self.keys[at]) == USER), -1)


def _by_key(slots: list[Slot]) -> dict[int, deque[Slot]]:
    found: dict[int, deque[Slot]] = defaultdict(deque)
    for slot in slots:
        found[slot.key].append(slot)
    return found
