"""A conversation as turns, each call with its result: `read_turns(messages)`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from checkpoints.content.conversations.blocks import Piece
from checkpoints.content.conversations.messages import Message, ToolResult, by_name
from checkpoints.content.conversations.reading import read_messages
from checkpoints.content.conversations.results import OpenCalls, is_error
from checkpoints.content.conversations.streams import with_chunks_joined
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import with_media_described, without_media
from checkpoints.content.parsing.values import Value


@dataclass(slots=True)
class SavedResult:
    """What a call's result said at a checkpoint."""

    seq: int
    result: Value
    error: bool
    other: dict[str, Value] = field(default_factory=dict)
    handed_in: bool = False


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: Value
    """Parsed, where the format sends JSON in a string. None if only the result was saved."""
    result: Value = None
    """As it was saved, so a string stays a string, but with a description for a file's data."""
    error: bool = False
    answered: bool = False
    result_seq: int = 0
    """The checkpoint that first held the result."""
    rewrites: list[SavedResult] = field(default_factory=list)
    """What the agent later put in the result's place. No tool returned these."""
    undone_results: list[SavedResult] = field(default_factory=list)
    """Results that a rollback undid, while the call itself stands."""
    result_position: int = field(default=0, compare=False)
    """The index of the result's message, in the list that it was read from."""
    other: dict[str, Value] = field(default_factory=dict)
    """What came with the result, such as LangChain's `artifact`."""
    handed_in: bool = field(default=False, compare=False)
    """The result came with an input or in a step's output, so no tool may have returned it."""


@dataclass(slots=True)
class Turn:
    role: Literal["system", "user", "assistant"]
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    """Descriptions such as "PNG image, 60 KB", and never the data."""
    other: dict[str, Value] = field(default_factory=dict)
    """Every other field that holds something, apart from ids, usage and the like."""
    name: str = ""
    n: int = 0
    """The turn's number in the whole run, from 1."""
    seq: int = 0
    """The checkpoint that first held the turn."""
    inserted: bool = False
    """The agent put it among earlier messages, as it does a summary. It is not the user's words."""
    rewrites: list["Turn"] = field(default_factory=list)
    """What the agent later put in its place, each with its `seq`. This turn is the original."""
    trimmed_seq: int = 0
    """The checkpoint from which the agent's state no longer held it, or 0."""
    undone: bool = False
    """The run went back to before it, by a rollback, a restore or time travel."""
    position: int = field(default=0, compare=False)
    """The index of the turn's message, in the list that it was read from."""


@unfolding()
def read_turns(
    messages: list[Value], earlier: Iterable[Turn] = (), read: Sequence[list[Message]] = ()
) -> list[Turn]:
    """The turns in `messages`. A result that answers a call in `earlier` is put in that call."""
    waiting: OpenCalls[Call] = OpenCalls()
    for turn in earlier:
        waiting.add([call for call in turn.calls if not call.answered])
    turns = []
    for message in with_chunks_joined(read_messages(messages, read)):
        waiting.recast(message)
        turn = _turn(message)
        waiting.add(turn.calls)
        for result in message.results:
            if (call := waiting.answered_by(result)) is None:
                call = Call(result.call_id, result.name, None)
                turns.append(Turn("assistant", calls=[call], position=message.position))
            _answer(call, result)
        if message.has_own_content or message.other or message.role == "user":
            turns.append(turn)
    return turns


def _turn(message: Message) -> Turn:
    return Turn(
        message.role if message.role in ("user", "assistant") else "system",
        text=_text(piece for piece in message.content if not piece.is_reasoning),
        reasoning=_text(piece for piece in message.content if piece.is_reasoning),
        calls=[
            Call(call.id, call.name, _arguments(call.arguments.value)) for call in message.calls
        ],
        attachments=message.attachments,
        other=_other(message.other),
        name=message.name,
        inserted=message.may_be_a_tools,
        position=message.position,
    )


def _answer(call: Call, result: ToolResult) -> None:
    call.result, call.other = without_media(result.content.value), _other(result.other)
    call.answered, call.error, call.result_position = True, is_error(result), result.position


def _arguments(saved: Value) -> Value:
    return {} if saved in (None, "") else unfold(saved)


def _text(pieces: Iterable[Piece]) -> str:
    return "\n\n".join(with_media_described(str(piece.value)) for piece in pieces)


def _other(pieces: list[Piece]) -> dict[str, Value]:
    return {name: without_media(piece.value) for name, piece in by_name(pieces).items()}
