"""A state's messages as pieces, which are turns and results, each with a key for comparing it."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, TypeAlias

from checkpoints.content.conversations.overlaps import common_start
from checkpoints.content.conversations.turns import Call, Turn, read_turns
from checkpoints.content.parsing.values import Value, canonical

# A turn without its results, or an answered call that stands for its result.
Piece: TypeAlias = Turn | Call

# A key's two lowest bits say what kind of piece it is.
SYSTEM, USER, ASSISTANT, RESULT = range(4)
_KINDS = {"system": SYSTEM, "user": USER, "assistant": ASSISTANT}


def kind_of(key: int) -> int:
    return key & 3


def pieces_of(message: Value) -> list[Piece]:
    pieces: list[Piece] = []
    for turn in read_turns([message]):
        asked = [Call(call.id, call.name, call.arguments) for call in turn.calls]
        only_results = all(call.answered and call.arguments is None for call in turn.calls)
        if turn.text or turn.reasoning or not (turn.calls and only_results):
            pieces.append(replace(turn, calls=asked))
        pieces += [call for call in turn.calls if call.answered]
    return pieces


def key_of(piece: Piece) -> int:
    """Equal for pieces that say the same, whatever ids and bookkeeping they have gained or lost."""
    said: list[Value]
    if isinstance(piece, Call):
        kind, said = RESULT, [piece.id, piece.result]
    else:
        calls: Value = [[call.name, call.arguments] for call in piece.calls]
        kind, said = _KINDS[piece.role], [piece.text, calls, [*piece.attachments]]
        if not any(said):
            said = [piece.reasoning or piece.other]
    digest = hashlib.blake2b(canonical(said).encode(), digest_size=8).digest()
    return int.from_bytes(digest) & ~3 | kind


@dataclass(frozen=True)
class Messages:
    """A list of messages that have not been parsed. Each item is bytes, or a view of some."""

    items: Sequence[Any]
    parse: Callable[[bytes], Value]


@dataclass(frozen=True)
class Known:
    """Messages that were read before, and the keys of each one's pieces."""

    items: Sequence[Any] = ()
    keys: Sequence[Sequence[int]] = ()


class Pieces:
    """The pieces of a list of messages. It parses only the messages that are not `known`."""

    def __init__(self, messages: Messages, known: Known | None = None) -> None:
        known = known or Known()
        self._messages = messages
        self._parsed: dict[int, list[Piece]] = {}
        same = common_start(known.items, messages.items)
        moved = dict(zip(map(bytes, known.items[same:]), known.keys[same:], strict=True))
        by_message = [*known.keys[:same]]
        for at, keys in enumerate(map(moved.get, map(bytes, messages.items[same:])), same):
            by_message.append([*map(key_of, self._of_message(at))] if keys is None else keys)
        self.known = Known(messages.items, by_message)
        self.keys = [*chain.from_iterable(by_message)]

    def __getitem__(self, at: int) -> Piece:
        message = bisect_right(self._starts, at) - 1
        return self._of_message(message)[at - self._starts[message]]

    def was_parsed(self, at: int) -> bool:
        return bisect_right(self._starts, at) - 1 in self._parsed

    @cached_property
    def _starts(self) -> list[int]:
        return [*accumulate(map(len, self.known.keys), initial=0)]

    def _of_message(self, at: int) -> list[Piece]:
        if at not in self._parsed:
            self._parsed[at] = pieces_of(self._messages.parse(bytes(self._messages.items[at])))
        return self._parsed[at]
