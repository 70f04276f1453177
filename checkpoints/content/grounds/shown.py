"""The grounds as a person is shown them. Everything here is masked."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.parameters import Kind
from checkpoints.content.grounds.spellings import Span
from checkpoints.content.parsing.values import Value

Source: TypeAlias = Literal["user", "tool", "input", "step", "agent", "none"]
Relation: TypeAlias = Literal["subject", "named", "linked"]


@dataclass(frozen=True, slots=True)
class Place:
    """A turn's text, a call's result, an earlier action's result, or a path in a state."""

    turn: int = 0
    span: Span | None = None
    """In the turn's masked text."""
    call: int | None = None
    """The index among the turn's calls."""
    name: str = ""
    """Of the tool, the action or the step."""
    action_id: str = ""
    seq: int = 0
    path: Path = ()
    """In the state of checkpoint `seq` if there is no turn or action, and else in the result."""


@dataclass(frozen=True, slots=True)
class Change:
    """A parameter that differs from the record's field of the same name."""

    path: Path
    field: Path
    before: Value
    after: Value


@dataclass(frozen=True, slots=True)
class Record:
    tool: str
    value: Value
    place: Place
    relation: Relation
    """It is what the action is about, another thing that it names, or linked to one of those."""
    identifier: Value
    changes: list[Change] = field(default_factory=list)
    acted_on_since: str = ""
    """The name of an action on this record that was released after the look-up."""
    is_shortened: bool = False


@dataclass(frozen=True, slots=True)
class SourcedValue:
    path: Path
    value: Value
    kind: Kind
    source: Source
    place: Place | None = None
    in_record: bool = False
    """The record that the action is about holds it under the same name."""
    arithmetic: str = ""
    """Such as "123 + 167", for an amount that follows from amounts with a source."""
    edited: bool = False
    checked: bool = True
    """False if it was edited, or if the run was too large to search to the end."""

    @property
    def lacks_source(self) -> bool:
        return self.checked and self.source == "none" and self.kind.needs_source


@dataclass(frozen=True, slots=True)
class ActionWarning:
    code: str
    detail: str
    path: str | None = None
    """A JSON Pointer into the parameters."""
    action_id: str = ""
    """The earlier action that it speaks of."""

    @property
    def label(self) -> str:
        return LABELS[self.code]


@dataclass(frozen=True, slots=True)
class Said:
    turn: Turn
    marks: list[Span]
    """Where the text holds the action's values, in order and without overlaps."""
    since_claim: bool


LABELS = {
    "user_wrote_since": "The user wrote since",
    "no_source": "No source",
    "only_agent_said": "Only the agent said it",
    "other_amount": "Another amount was named",
    "other_choice": "Another one was named",
    "other_owner": "Someone else's record",
    "more_than_record": "More than the record",
    "not_looked_up": "Not looked up",
    "no_change": "Changes nothing",
    "repeat": "Repeat",
    "second_amount": "A second amount",
    "after_rejection": "After a rejection",
    "after_failure": "After a failure",
    "not_checked": "Not all checked",
}
"""Each warning's code and its short name, in the order in which warnings are listed."""
