"""What a state added to the one before it, apart from the messages that its transcript holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from checkpoints.content.conversations import unparsed
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.masking.secret_names import secrecy_of
from checkpoints.content.masking.secret_search import secrecy_of_field, secret_items
from checkpoints.content.parsing.graph_states import GraphState
from checkpoints.content.parsing.media import without_media
from checkpoints.content.parsing.values import Value, load
from checkpoints.content.search.passages import Speaker

_SPEAKERS = {"lookups": Speaker.TOOL} | dict.fromkeys(
    ("system", "system_prompt", "system_message", "system_instruction", "instructions"),
    Speaker.SYSTEM,
)
_INPUT = "__start__"
# A graph sends its nodes copies of its channels, messages and all.
_SENT_TO_NODES = "__pregel_tasks"


@dataclass(frozen=True)
class OtherValues:
    value: Value = None
    is_chat: bool = False
    # A graph's channels that are stored as writes, other than that of its messages.
    delta_channels: tuple[str, ...] = ()

    @classmethod
    def of(cls, state: bytes | GraphState, found: unparsed.Found | None = None) -> Self:
        """`found` has the state's messages, if they were already looked for."""
        if isinstance(state, bytes):
            return cls._of_json(state, found or unparsed.find_in_json(state))
        # What delta channels hold is not in this state, so the messages found there do not count.
        if found is None or state.delta_channels:
            found = unparsed.find_in_graph(state.values, {})
        return cls._of_graph(state, found)

    @classmethod
    def _of_json(cls, state: bytes, found: unparsed.Found) -> Self:
        if found.path is None or found.path == ():
            return cls(load(state) if found.path is None else None)
        taken = {"new_messages"} if found.queued and found.queued.items else set()
        taken |= {str(found.path[0])} if len(found.path) == 1 else set()
        if isinstance(parts := unparsed.split_json(state), dict):
            value = {key: load(bytes(each)) for key, each in parts.items() if key not in taken}
        else:
            whole: Any = load(state)
            value = {key: each for key, each in whole.items() if key not in taken}
        return cls(_without(value, found.path), is_chat=True)

    @classmethod
    def _of_graph(cls, graph: GraphState, found: unparsed.Found) -> Self:
        deltas = tuple(name for name in graph.delta_channels if name != "messages")
        path = found.path or ()
        taken = {_SENT_TO_NODES, _INPUT} if found.queued else {_SENT_TO_NODES}
        taken |= {str(path[0])} if len(path) == 1 else set()
        return cls(_without(graph.without(taken).view(), path), bool(path), deltas)

    def added_to(self, before: "OtherValues") -> Iterator[tuple[Speaker, Value]]:
        added = without_media(_added(self.value, before.value))
        if isinstance(added, dict):
            for key in [key for key in added if key in _SPEAKERS]:
                # Where there are no messages, `system` may well name a computer.
                if self.is_chat or key not in ("system", "instructions"):
                    yield _SPEAKERS[key], {key: added.pop(key)}
        if added not in (None, {}, [], ""):
            yield Speaker.NOBODY, added


def _without(value: Value, path: Path) -> Value:
    if not path or not isinstance(value, dict):
        return value
    key, *rest = map(str, path)
    if rest and key in value:
        return value | {key: _without(value[key], tuple(rest))}
    return {name: item for name, item in value.items() if name != key}


def _added(new: Value, old: Value) -> Value:
    """`new` without what `old` has in the same place. None if that leaves nothing."""
    if new == old:
        return None
    if isinstance(new, dict) and isinstance(old, dict):
        changed = [key for key in new if key not in old or new[key] != old[key]]
        # A value that is a secret because of what stands beside it must stay beside that.
        if any(secrecy_of_field(key, new) != secrecy_of(key) for key in changed):
            return new
        return {key: _added(new[key], old.get(key)) for key in changed}
    if isinstance(new, list) and isinstance(old, list) and not secret_items(new):
        pairs = [(item, was) for item, was in zip(new, old, strict=False) if item != was]
        # Each item is in a list of its own, so that none is read as the name of the next.
        return [*([_added(*pair)] for pair in pairs), *([item] for item in new[len(old) :])]
    return new
