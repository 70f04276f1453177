"""Where a state keeps its messages: `find_conversation(state)`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from checkpoints.content.conversations.reading import is_conversation, read_message
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.values import Value

_DEEPEST = 6
# These hold what tools returned or what a graph has yet to apply, and not the agent's history.
_NOT_HISTORY = {"lookups", "actions", "pending_writes", "sent_to_nodes", "paused", "new_messages"}
# These hold what a person or a model gave the agent, in whatever shape they chose.
_GIVEN = {"input", "steps", "answers", "result"}


@dataclass(frozen=True, slots=True)
class FoundConversation:
    path: Path
    messages: list[Value]
    queued: list[Value] = field(default_factory=list)
    """Messages that the client has received and the agent has not yet taken into `messages`."""
    is_given: bool = False
    """Whether it lies where a user or a model could have written all of it, roles included."""


@unfolding()
def find_conversation(state: Value) -> FoundConversation | None:
    """Of several, one named `messages` wins, then the least nested, then the longest."""
    if queued := _queued(state):
        history = state.get("messages") if isinstance(state, dict) else None
        return FoundConversation(
            ("messages",), history if isinstance(history, list) else [], queued
        )
    candidates = [*_candidates(state, ())]
    found = max(candidates, key=_rank, default=None)
    # It won by its name alone, over one that is more likely the agent's own.
    if found and any(len(each.path) < len(found.path) and not each.is_given for each in candidates):
        return replace(found, is_given=True)
    return found


def _rank(found: FoundConversation) -> tuple[bool, int, int]:
    return found.path[-1:] == ("messages",), -len(found.path), len(found.messages)


def _candidates(value: Value, path: Path, is_given: bool = False) -> Iterator[FoundConversation]:
    # Under any other name, JSON in a string may be what a user typed.
    is_named = bool(path) and str(path[-1]).lower().endswith(("messages", "history"))
    # A form's field can have such a name too, as `medical_history` does.
    is_given = is_given or (isinstance(value, str) and path != ("messages",))
    value = unfold(value) if is_named else value
    if isinstance(value, list) and is_conversation(value, is_expected=path[-1:] == ("messages",)):
        yield FoundConversation(path, value, is_given=is_given)
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for key, item in value.items():
            if key not in _NOT_HISTORY:
                yield from _candidates(item, (*path, key), is_given or key in _GIVEN)


def _queued(state: Value) -> list[Value]:
    """The client queues a message as it was given: text, a list of parts or whole messages."""
    if not isinstance(state, dict) or not isinstance(waiting := state.get("new_messages"), list):
        return []
    if "messages_digest" not in state and "input" not in state:
        return []
    queued: list[Value] = []
    for each in waiting:
        items = each if isinstance(each, list) else [each]
        queued += items if all(map(read_message, items)) else [{"role": "user", "content": each}]
    return queued
