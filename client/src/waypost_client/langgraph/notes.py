"""Links a tool call to its action, so that the call can be answered if a new message interrupts."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from langgraph.checkpoint.base import PendingWrite

# No graph has this channel, and no task the id under which it is written, so LangGraph ignores it.
CHANNEL = "waypost:tool_call"


@dataclass(frozen=True)
class Note:
    """`asked` is the JSON of the parameters, and `namespace` that of the graph with the call."""

    tool: str
    call_id: str
    returns_pair: bool
    action_id: str
    asked: str
    namespace: str

    def as_write(self) -> tuple[str, dict[str, object]]:
        return CHANNEL, dataclasses.asdict(self)


def notes_in(writes: Sequence[PendingWrite]) -> set[Note]:
    return {Note(**value) for _, channel, value in writes if channel == CHANNEL}
