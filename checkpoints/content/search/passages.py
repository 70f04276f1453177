"""The pieces of a run that are searched, each with who said it and where."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, Self

from checkpoints.content.conversations.turn_history import TurnHistory
from checkpoints.content.parsing.embedded_json import Unfolder
from checkpoints.content.parsing.values import Value
from checkpoints.content.search.words import BREAK, fold

_DEEPEST_UNFOLDING = 200


class Speaker(IntEnum):
    """The numbers are stored."""

    NOBODY = 0
    USER = 1
    AGENT = 2
    TOOL = 3
    SYSTEM = 4


class Place(StrEnum):
    """The values are stored."""

    MESSAGE = "message"
    CHECKPOINT = "checkpoint"
    LABEL = "label"
    REFERENCE = "reference"
    ACTION = "action"
    REVIEW = "review"
    NOTE = "note"
    TIMELINE = "timeline"


@dataclass
class Passage:
    """Its value is not masked, and keeps the structure that masking goes by."""

    place: Place
    speaker: Speaker
    value: Value
    # The first checkpoint that held it, or that can have followed an action. Otherwise 0.
    seq: int = 0
    # A message's number, or the id of a checkpoint, an action or a review.
    key: str = ""

    @property
    def is_reference(self) -> bool:
        return self.place in (Place.REFERENCE, Place.LABEL)

    @property
    def text(self) -> str:
        return BREAK.join(texts_of(self.value))

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    def may_hold(self, words: Iterable[str]) -> bool:
        """A quick look, which spares taking most of the JSON in strings apart."""
        return all(word in self._letters for word in words)

    @cached_property
    def _letters(self) -> str:
        is_plain = isinstance(self.value, str) and self.value.isascii() and "\\u" not in self.value
        return str(self.value).lower() if is_plain else self.folded

    def packed(self) -> list[Any]:
        return [self.place.value, self.speaker.value, self.value, self.seq, self.key]

    @classmethod
    def unpacked(cls, packed: Any) -> Self:
        place, speaker, value, seq, key = packed
        return cls(Place(place), Speaker(int(speaker.text)), value, int(seq.text), key)


def texts_of(value: Value) -> Iterator[str]:
    """Each single value as text, after its key if it has one. JSON in a string is taken apart."""
    unfold = Unfolder()
    waiting: list[tuple[str, Value, int]] = [("", value, 0)]
    while waiting:
        key, value, depth = waiting.pop()
        if isinstance(value, str) and depth < _DEEPEST_UNFOLDING:
            value = unfold(value)
        if isinstance(value, dict):
            waiting += [(name, item, depth + 1) for name, item in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [("", item, depth + 1) for item in reversed(value)]
        elif value is not None and value != "":
            text = str(value).lower() if isinstance(value, bool) else str(value)
            yield f"{key}: {text}" if key else text
            continue
        if key:
            yield key


def passages_of_turn(history: TurnHistory) -> Iterator[Passage]:
    """With all that was rewritten or undone. What the agent wrote for another is its own."""
    first = history.turn

    def said(speaker: Speaker, seq: int, *values: Value) -> Iterator[Passage]:
        return (Passage(Place.MESSAGE, speaker, each, seq, str(first.n)) for each in values if each)

    for turn in (first, *history.rewrites):
        speaker = Speaker.SYSTEM if turn.role == "system" else Speaker.AGENT
        if turn is first and turn.role == "user" and not turn.inserted:
            speaker = Speaker.USER
        yield from said(speaker, turn.seq, turn.text, turn.reasoning, turn.name, turn.other)
        yield from said(speaker, turn.seq, *turn.attachments)
        for call in turn.calls:
            yield from said(Speaker.AGENT, turn.seq, call.name, call.arguments)
    for number, saved, is_rewrite in history.answers:
        speaker = Speaker.AGENT if is_rewrite else Speaker.TOOL
        yield from said(speaker, saved.seq, saved.result, saved.other, first.calls[number].name)
