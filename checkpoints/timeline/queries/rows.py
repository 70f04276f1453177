"""What a timeline is made of. Every text in a row is masked already, unless it was revealed."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, NamedTuple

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


@dataclass
class Row:
    """A checkpoint if it has `seq`, an action if it has `action`, and else an event."""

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
    superseded: bool = False
    action: Action | None = None
    name: str = ""
    facts: list[Fact] = field(default_factory=list)

    position: int = 0
    at: datetime | None = None
    run: Run | None = None


@dataclass(frozen=True)
class Fold:
    """The rows from `first` to `last`, which were left out."""

    is_fold: ClassVar[bool] = True

    first: int
    last: int
    words: str
