"""What a timeline is made of. Every text in a row is masked already, unless it was revealed."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal, NamedTuple

from checkpoints.content.display.sentences import Line
from checkpoints.models import Action, Run


class Badge(NamedTuple):
    words: str
    tone: str = ""


class Fact(NamedTuple):
    """One stage of an action: asked, approved, picked up or done."""

    title: str
    symbol: str
    tone: str = ""
    at: datetime | None = None
    detail: str = ""


class Passage(NamedTuple):
    """A whole text or value, unless it `is_left_out` of a screen for its length."""

    heading: str
    text: str
    is_left_out: bool = False


@dataclass
class Row:
    """A checkpoint if it has `seq`, a part of a conversation if it has `kind`, an action if it has
    `action`, and else an event."""

    is_fold: ClassVar[bool] = False

    title: str
    symbol: str = ""
    tone: str = ""
    by: str = ""
    badges: list[Badge] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    title_url: str = ""
    url: str = ""
    url_words: str = ""

    seq: int | None = None
    is_labelled: bool = False
    superseded: bool = False
    action: Action | None = None
    name: str = ""
    facts: list[Fact] = field(default_factory=list)

    kind: Literal["", "system", "user", "assistant", "inserted", "call", "action"] = ""
    turn: int = 0
    turn_seq: int = 0
    text: Passage | None = None
    # What a look-up asked for and got, for the line that it is folded to.
    about: str = ""
    outcome: str = ""
    passages: list[Passage] = field(default_factory=list)

    position: int = 0
    # Whether the row before has the same position, as a turn's calls do.
    is_sequel: bool = False
    at: datetime | None = None
    run: Run | None = None


@dataclass(frozen=True)
class Fold:
    """The rows from `first` to `last`, which were left out."""

    is_fold: ClassVar[bool] = True

    first: int
    last: int
    words: str
