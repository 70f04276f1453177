"""A state's messages as units, which are turns and results, each with a key for comparing it."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, compress, count, repeat
from operator import is_
from typing import Any, TypeAlias

from checkpoints.content.conversations.messages import Message
from checkpoints.content.conversations.overlaps import common_start
from checkpoints.content.conversations.reading import read_message
from checkpoints.content.conversations.turns import Call, Turn, read_turns
from checkpoints.content.parsing.values import Value, canonical

# A turn without its results, or an answered call that stands for its result.
Unit: TypeAlias = Turn | Call

# A key's two lowest bits say what kind of unit it is. They are 0 for a system message.
KIND = 0b11
SYSTEM, USER, ASSISTANT, RESULT = range(4)
_KINDS = {"system": SYSTEM, "user": USER, "assistant": ASSISTANT}
_UNREAD: Sequence[int] = [-1]


def kind_of(key: int) -> int:
    return key & KIND


def units_of(
    messages: list[Value], before: Sequence[Value] = (), read: Sequence[list[Message]] = ()
) -> list[Unit]:
    """Pass one message, or the chunks of a streamed one. They may answer calls made `before`."""
    earlier = read_turns([*before]) if before else []
    waiting = [call for turn in earlier for call in turn.calls if not call.answered]
    turns = read_turns(messages, earlier, read)
    units: list[Unit] = [call for call in waiting if call.answered]
    for turn in turns:
        asked = [Call(call.id, call.name, call.arguments) for call in turn.calls]
        only_results = all(call.answered and call.arguments is None for call in turn.calls)
        if turn.text or turn.reasoning or not (turn.calls and only_results):
            units.append(replace(turn, calls=asked))
        units += [call for call in turn.calls if call.answered]
    return units


def key_of(unit: Unit) -> int:
    """Equal for units that say the same, whatever ids and bookkeeping they have gained or lost."""
    said: list[Value]
    if isinstance(unit, Call):
        kind, said = RESULT, [unit.id, unit.result]
    else:
        calls: Value = [[call.name, call.arguments] for call in unit.calls]
        kind, said = _KINDS[unit.role], [unit.text, calls, [*unit.attachments]]
        if not any(said):
            said = [unit.reasoning or unit.other]
    digest = hashlib.blake2b(canonical(said).encode(), digest_size=8).digest()
    return int.from_bytes(digest) & ~KIND | kind


@dataclass(frozen=True)
class Messages:
    """A list of messages that have not been parsed. Each item is bytes, or a view of some."""

    items: Sequence[Any]
    parse: Callable[[bytes], Value]


@dataclass(frozen=True)
class Known:
    """Messages that were read before, and the keys of each one's units."""

    items: Sequence[Any] = ()
    keys: Sequence[Sequence[int]] = ()


class Units:
    """The units of a list of messages. It parses only the messages that are not `known`.

    The chunks of a streamed message are read together with the message after them, and the last of
    that group has all of its units.
    """

    def __init__(self, messages: Messages, known: Known | None = None) -> None:
        known = known or Known()
        self._messages = messages
        self._values: dict[int, tuple[Value, list[Message]]] = {}
        self._read: dict[int, list[Unit]] = {}
        same = common_start(known.items, messages.items)
        while same and not known.keys[same - 1]:
            same -= 1
        # Of the rest, those that have units of their own and end no group.
        alone = map(all, zip(known.keys[same:], chain([True], known.keys[same:]), strict=False))
        rest = zip(map(bytes, known.items[same:]), known.keys[same:], strict=True)
        moved = dict(compress(rest, alone))
        self._keys = [
            *known.keys[:same],
            *map(moved.get, map(bytes, messages.items[same:]), repeat(_UNREAD)),
        ]
        for at in compress(count(same), map(is_, self._keys[same:], repeat(_UNREAD))):
            if self._keys[at] is _UNREAD:
                self._read_group(at)
        self.known = Known(messages.items, self._keys)
        self.keys = [*chain.from_iterable(self._keys)]

    def __getitem__(self, at: int) -> Unit:
        message = bisect_right(self._starts, at) - 1
        if message not in self._read:
            self._read_group(message)
        return self._read[message][at - self._starts[message]]

    def was_read(self, at: int) -> bool:
        return bisect_right(self._starts, at) - 1 in self._read

    @cached_property
    def _starts(self) -> list[int]:
        return [*accumulate(map(len, self._keys), initial=0)]

    def _read_group(self, at: int) -> None:
        first = last = at
        while first and first - 1 not in self._read and self._is_chunk(first - 1):
            first -= 1
        while last + 1 < len(self._keys) and self._is_chunk(last):
            last += 1
        group, read = zip(*map(self._parsed, range(first, last + 1)), strict=True)
        # Some messages are a result only if the one before made a call.
        may_answer = first and any(each.may_answer for each in self._parsed(first)[1])
        before = [self._parsed(first - 1)[0]] if may_answer else []
        units = self._read[last] = units_of([*group], before, read)
        self._keys[first : last + 1] = [*[()] * (last - first), [*map(key_of, units)]]
        self._values.clear()

    def _is_chunk(self, at: int) -> bool:
        return any(each.stream is not None for each in self._parsed(at)[1])

    def _parsed(self, at: int) -> tuple[Value, list[Message]]:
        if at not in self._values:
            value = self._messages.parse(bytes(self._messages.items[at]))
            self._values[at] = value, read_message(value)
        return self._values[at]
