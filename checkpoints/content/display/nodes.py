"""What `document.document` returns. A template tells nodes apart by `node.kind`, and recurses.

Every text here has been through `visible`, and still has to be escaped like any other.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from checkpoints.content.display.page_pointers import More


@dataclass(frozen=True, slots=True)
class Text:
    """One value. The type `word` marks text that Waypost chose: yes, no, none or empty."""

    kind: ClassVar[str] = "text"
    text: str
    type: Literal["string", "number", "word"]
    more: More | None = None


@dataclass(frozen=True, slots=True)
class Folded:
    """A collapsed value, which the page fetches later with `document(state, pointer)`."""

    kind: ClassVar[str] = "folded"
    summary: str
    pointer: str


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    key: str
    """The key as the agent wrote it. `name` is its readable form."""
    node: "Node"


@dataclass(frozen=True, slots=True)
class Fields:
    """An object, or with `is_list` a list whose fields are named by their number."""

    kind: ClassVar[str] = "fields"
    fields: tuple[Field, ...]
    is_list: bool
    more: More | None


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    key: str
    is_numeric: bool


@dataclass(frozen=True, slots=True)
class Record:
    number: int
    cells: "tuple[Node | None, ...]"
    """None where this record lacks the column's key."""


@dataclass(frozen=True, slots=True)
class Table:
    kind: ClassVar[str] = "table"
    columns: tuple[Column, ...]
    records: tuple[Record, ...]
    total: int
    more: More | None


@dataclass(frozen=True, slots=True)
class Passage:
    node: "Node"
    is_reasoning: bool


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: "Node | None"
    """None if the state holds only the result."""
    result: "Node | None"
    """None if the state holds no result for this call."""
    failed: bool
    result_number: int = 0
    result_pointer: str = ""
    """Opens the result's message as it was saved, if that is another than the call's."""
    other: Fields | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    number: int
    role: str
    """system, user, assistant, tool or other."""
    speaker: str
    passages: tuple[Passage, ...]
    calls: tuple[Call, ...]
    pointer: str
    """Opens the message as it was saved, with all its fields."""
    attachments: tuple[str, ...] = ()
    other: Fields | None = None
    """The fields and parts that hold something else, apart from ids, usage and the like."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """A tool's result is shown with its call, so turn numbers can skip."""

    kind: ClassVar[str] = "conversation"
    turns: tuple[Turn, ...]
    total: int
    more: More | None


Node: TypeAlias = Text | Folded | Fields | Table | Conversation
