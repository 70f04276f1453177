"""A chat's states without their messages, which a timeline shows as turns."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import cast

import msgspec

from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.graph_states import GraphState
from checkpoints.content.parsing.values import Value, dump, load
from checkpoints.models import Run
from checkpoints.runs.queries.rising_histories import RisingHistories
from checkpoints.runs.storage.states import read_states

_top_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
# The client's own account of the messages that it has received.
_QUEUE = ("new_messages", "messages_digest")


def states_without_messages(run: Run, seqs: Collection[int]) -> Iterator[tuple[int, Value, int]]:
    """Each state in rising order, with the bytes that it took to parse.

    Every state repeats the messages before it, so once their field is known it is not parsed.
    """
    graphs = {each.seq: each for each in run.checkpoints.filter(seq__in=seqs, framework__gt="")}
    known: Path = ()
    histories = RisingHistories()
    for seq, saved in read_states(run, seqs):
        state: Value
        if checkpoint := graphs.get(seq):
            graph = GraphState(saved)
            channel = known[0] if len(known) == 1 else None
            deltas = [name for name in graph.delta_channels if name != channel]
            graph.values.pop(str(channel), None)
            state = graph.channels(histories.of(checkpoint, graph, deltas))
            if len(known) > 1:
                state = cast(dict[str, Value], _without(state, known))
            if (given := _without_messages(state.pop("input", None))[0]) not in (None, {}):
                state["input"] = given
            size = len(dump(state))
        else:
            state, size = _parsed_without(saved, known)
        if not known:
            state, path = _without_messages(state)
            known = path if all(isinstance(key, str) for key in path) else ()
        if isinstance(state, dict) and "messages_digest" in state:
            state = {key: item for key, item in state.items() if key not in _QUEUE}
        yield seq, state, size


def _parsed_without(saved: bytes, path: Path) -> tuple[Value, int]:
    # msgspec refuses half an emoji in a name, and a state that is no object.
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        fields = {
            key: _parsed_without(bytes(raw), path[1:])
            if (key,) == path[:1]
            else (load(bytes(raw)), len(raw))
            for key, raw in _top_fields(saved).items()
            if (key,) != path
        }
        size = sum(size for _, size in fields.values())
        return {key: value for key, (value, _) in fields.items()}, size
    state = load(saved)
    return (_without(state, path) if path else state), len(saved)


def _without_messages(state: Value) -> tuple[Value, Path]:
    if isinstance(state, dict) and state.get("messages") == []:
        state = _without(state, ("messages",))
    found = find_conversation(state)
    return (_without(state, found.path), found.path) if found else (state, ())


def _without(value: Value, path: Path) -> Value:
    if not path:
        return {}
    if not isinstance(value, dict):
        return value
    return {
        key: _without(item, path[1:]) if key == path[0] else item
        for key, item in value.items()
        if (key,) != path
    }
