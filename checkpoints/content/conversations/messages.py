"""One shape for the chat messages of every format. `reading` fills it, through `formats`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from checkpoints.content.conversations.blocks import Block, Piece
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.values import same_meaning

Role = Literal["system", "user", "assistant", "tool", "other"]


@dataclass(slots=True)
class ToolResult:
    call_id: str
    name: str
    content: Piece
    is_flagged: bool = False
    """Whether the format marks it as an error. See `results.is_error`."""
    other: list[Piece] = field(default_factory=list)
    position: int = 0
    paired: bool = False


@dataclass(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Piece
    index: str = ""
    """In a chunk of a stream, the call that these arguments continue."""
    result: ToolResult | None = None


@dataclass(slots=True)
class Message:
    role: Role
    name: str = ""
    content: list[Piece] = field(default_factory=list)
    """Texts: what was said, and the reasoning."""
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    other: list[Piece] = field(default_factory=list)
    position: int = 0
    """The index of the saved message. One that holds several turns is read as several."""
    stream: str | None = None
    """For a chunk, what it has in common with the other chunks of its message."""
    is_preview: bool = False
    """Whether it is a chunk of a stream that ends by sending the whole message again."""
    is_doubtful: bool = False
    """Whether ordinary data could have this shape, so that it alone makes no conversation."""
    may_be_a_tools: bool = False
    """Whether it is a "user" message in a place where the format also saves what tools add."""
    may_answer: str = ""
    """The id of a call whose result this text is, if such a call is waiting."""

    @property
    def has_own_content(self) -> bool:
        return bool(self.content or self.calls or self.attachments)

    def say(self, piece: Piece | None, *, is_reasoning: bool = False) -> None:
        if piece and isinstance(piece.value, str):
            self.content.append(Piece(piece.value, piece.path, is_reasoning))
        elif piece:
            self.other.append(piece)

    def add_listed_calls(self, listed: list[ToolCall]) -> None:
        """Add calls that may repeat earlier ones. The later spelling is the one that is run."""
        places: dict[str, list[int]] = {}
        for at, call in reversed(list(enumerate(self.calls))):
            places.setdefault(call.id or call.name, []).append(at)
        for call in listed:
            if not (same := places.get(call.id or call.name) or places.get(call.name)):
                self.calls.append(call)
                continue
            at = same.pop()
            was, self.calls[at] = self.calls[at].arguments, call
            arguments = unfold(was.value)
            if arguments and not same_meaning(arguments, unfold(call.arguments.value)):
                self.other.append(was)


Envelope = tuple[Block, Message]
"""The object that holds a message's parts, and the message as far as it is known without them."""


def by_name(pieces: list[Piece]) -> dict[str, Piece]:
    """Fields under their keys and parts under their types. A repeated name is numbered."""
    named: dict[str, Piece] = {}
    uses: Counter[str] = Counter()
    for piece in pieces:
        key = piece.path[-1] if piece.path else None
        if not isinstance(key, str):
            kind = (
                Block(piece.value).text("type", "part_kind")
                if isinstance(piece.value, dict)
                else ""
            )
            key = kind or "part"
        name = key
        # The number goes in front, because the masker knows a secret by the end of its name.
        while name in named:
            uses[key] += 1
            name = f"({uses[key] + 1}) {key}"
        named[name] = piece
    return named
