"""What counts as a tool's result for a record condition, and when an action makes it stale."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from checkpoints.content.conversations.blocks import Piece
from checkpoints.content.conversations.messages import ToolResult
from checkpoints.content.conversations.results import is_error
from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.grounds.evidence import lookups_in
from checkpoints.content.grounds.parameters import Kind, kind_of, name_of
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Number, Value, canonical, load, same_meaning
from checkpoints.policy.conditions import NoRecord

# How `unfold` numbers a key that JSON text gives twice.
_REPEATED_KEY = re.compile(r"\(\d+\) ")
_NUMERAL = re.compile(r"[0-9]{1,100}(\.0+)?")
_LONGEST_PRINTED = 200_000


class LookedUp(NamedTuple):
    name: str
    arguments: Value
    # Parsed, where the tool returned it as text.
    result: "Value | NoRecord"


class Match(NamedTuple):
    """One pair of a condition's `match`, and the value of the action's parameter."""

    argument: str
    parameter: str
    value: Value

    def is_at(self, pointer: str, document: Value) -> bool | None:
        """None if nothing is there."""
        try:
            return same_meaning(pointers.resolve(document, pointer), self.value)
        except LookupError:
            return None


def lookups_of_turn(turn: Turn, tool: str | None = None) -> Iterator[tuple[int, LookedUp]]:
    """The calls that a tool answered, each after its result's checkpoint, the newest first."""
    if turn.role != "assistant" or turn.inserted:
        return
    for call in sorted(turn.calls, key=lambda each: each.result_seq)[::-1]:
        if call.answered and not call.handed_in and tool in (None, call.name):
            result = _result(call.result, call.error)
            if _is_ambiguous(call, turn):
                result = NoRecord.UNREADABLE
            yield call.result_seq, LookedUp(call.name, call.arguments, result)


def lookups_of_state(state: Value, tool: str | None = None) -> Iterator[tuple[str, LookedUp]]:
    """What `run.lookup` saved, each after its slot, the newest first."""
    for slot, saved in reversed(lookups_in(state).items()):
        if not isinstance(saved, dict) or "result" not in saved:
            continue
        name, result = saved.get("name"), saved["result"]
        if isinstance(name, str) and tool in (None, name):
            failed = is_error(ToolResult("", "", Piece(result, ())))
            yield slot, LookedUp(name, saved.get("arguments"), _result(result, failed))


def is_on_record(params: Value, matches: Sequence[Match]) -> bool:
    """Whether an action with these parameters may have changed the record.

    Tools name and spell one id in several ways, so it counts under any key and as any type.
    """
    named = {
        _loosely(value)
        for path, value in leaves(params)
        if kind_of(name_of(path), value) != Kind.AMOUNT
    }

    def names(match: Match) -> bool | None:
        if any(_loosely(value) in named for _, value in leaves(match.value)):
            return True
        return match.is_at(match.parameter, params)

    # An action on another of the same customer's accounts is not one on this account.
    outcomes = {*map(names, matches)}
    return not matches or (True in outcomes and False not in outcomes)


def _loosely(value: Value) -> str:
    """One text for 42, 42.0 and "42", and for "ab-1" and "AB-1"."""
    text = str(value).strip().casefold()
    return canonical(Number(text)) if _NUMERAL.fullmatch(text) else text


def _result(saved: Value, failed: bool) -> "Value | NoRecord":
    if failed:
        return NoRecord.FAILED
    result = unfold(saved)
    if isinstance(result, str):
        return _printed(result)
    return NoRecord.UNREADABLE if result is not saved and _repeats_a_key(result) else result


def _printed(text: str) -> Value:
    """The OpenAI Agents SDK gives the model a tool's dict as Python prints it."""
    if text.startswith(("{'", "[{'")) and len(text) <= _LONGEST_PRINTED:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return load(json.dumps(ast.literal_eval(text), allow_nan=False))
    return text


def _is_ambiguous(call: Call, turn: Turn) -> bool:
    """The model writes a call's id and arguments, and could make it pass for another call."""
    rivals = (each.id for each in turn.calls if each is not call and each.id)
    return not {call.id, call.name}.isdisjoint(rivals) or _repeats_a_key(call.arguments)


def _repeats_a_key(value: Value) -> bool:
    """Parsers differ on which of the two values counts."""
    keys = (key for path, _ in leaves(value) for key in path if isinstance(key, str))
    return any(map(_REPEATED_KEY.match, keys))
