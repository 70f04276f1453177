"""Fold states in memory, as the product does, and show the turns in short."""

import json

from checkpoints.content.conversations.merging import Merger
from checkpoints.content.conversations.turn_store import TurnStore
from checkpoints.content.conversations.units import Units
from checkpoints.content.conversations.unparsed import find_in_json

ROLES = {"s": "system", "u": "user", "a": "assistant"}


def message(short):
    """ "u:Hello" is a user's message, "c:1" a call with that id and "r:1:Done" its result."""
    if not isinstance(short, str):
        return short
    kind, _, text = short.partition(":")
    if kind == "c":
        call_id, _, argument = text.partition(":")
        function = {"name": "look", "arguments": json.dumps({"at": argument})}
        return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}
    if kind == "r":
        call_id, _, result = text.partition(":")
        return {"role": "tool", "tool_call_id": call_id, "content": result}
    return {"role": ROLES[kind], "content": text}


def chat(messages):
    """Takes a list, or short forms with spaces between them."""
    return {
        "messages": [*map(message, messages.split() if isinstance(messages, str) else messages)]
    }


def short(turn):
    """Marks follow the text: > a rewrite, + inserted, - trimmed and ! undone."""
    said = f"{turn.role[0]}:{turn.text}"
    for call in turn.calls:
        said += f"({call.result or ''}{''.join(f'>{each.result}' for each in call.rewrites)})"
    said += "".join(f">{each.text}" for each in turn.rewrites)
    return said + "+" * turn.inserted + "-" * bool(turn.trimmed_seq) + "!" * turn.undone


def in_short(turns):
    return " ".join(map(short, turns))


class Folded:
    def __init__(self, *states):
        self.store, self.seq, self.known = TurnStore([], 0, None), 0, None
        self.merger = Merger(self.store, [], lambda seq: True)
        for state in states:
            self.save(state)

    def save(self, state, track=""):
        self.seq += 1
        found = find_in_json(json.dumps(state if isinstance(state, dict) else chat(state)).encode())
        units = found.messages and Units(found.messages, self.known)
        self.merger.merge(self.seq, units, found.queued and Units(found.queued), track)
        self.known = units.known if units else self.known
        return self

    def turns(self, seq=None):
        histories = [self.store[n] for n in range(1, self.store.count + 1)]
        line = (seq or self.seq).__ge__
        return [each.as_of(line) for each in histories if line(each.turn.seq)]

    def __str__(self):
        return in_short(self.turns())
