"""A conversation as turns, each call with its result: `read_turns(messages)`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from checkpoints.content.conversations.messages import read_message
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.values import Value


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: Value
    """Parsed, where the format sends JSON in a string. None if only the result was saved."""
    result: Value = None
    """As it was saved, so a string stays a string."""
    error: bool = False
    answered: bool = False
    result_seq: int = 0
    """The checkpoint that first held the result."""
    result_position: int = field(default=0, compare=False)
    """The index of the result's message, in the list that it was read from."""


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
    position: int = field(default=0, compare=False)
    """The index of the turn's message, in the list that it was read from."""


def read_turns(messages: list[Value], earlier: Iterable[Turn] = ()) -> list[Turn]:
    """The turns in `messages`. A result that answers a call in `earlier` is put in that call."""
    waiting: dict[str, list[Call]] = defaultdict(list)
    for turn in earlier:
        for call in reversed(turn.calls):
            if not call.answered:
                waiting[call.id].append(call)
    turns = []
    for position, item in enumerate(messages):
        if (message := read_message(item)) is None:
            turns.append(Turn("system", other={"item": item}, position=position))
            continue
        turn = Turn("assistant", name=message.name, position=position)
        if message.role in ("system", "user"):
            turn.role = "user" if message.role == "user" else "system"
        texts = [each for each in message.content if isinstance(each.value, str)]
        turn.text = "\n\n".join(str(each.value) for each in texts if not each.is_reasoning)
        turn.reasoning = "\n\n".join(str(each.value) for each in texts if each.is_reasoning)
        turn.calls = [Call(c.call_id, c.name, unfold(c.arguments.value)) for c in message.calls]
        for call in reversed(turn.calls):
            waiting[call.id].append(call)
        for result in message.results:
            if waiting[result.call_id]:
                call = waiting[result.call_id].pop()
            else:
                call = Call(result.call_id, message.name, None)
                turns.append(Turn("assistant", calls=[call], position=position))
            call.result, call.answered, call.result_position = result.content.value, True, position
            call.error = result.failed or str(call.result).startswith("Error")
        if message.content or message.calls or not message.results:
            turns.append(turn)
    return turns
