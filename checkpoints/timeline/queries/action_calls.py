"""Which of a conversation's tool calls asked for which action. The agent does not say."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.models import Action, Run
from checkpoints.models.documents import Document
from checkpoints.timeline.queries.action_rows import ledger_of
from checkpoints.timeline.queries.places import ACTIONS, Chat

_FEWEST_BEFORE = 2
_FARTHEST = 200


@dataclass
class ActionCalls:
    turns: dict[int, Turn]
    # By a turn's number and the index of its call: the claim's entry and its action.
    actions: dict[tuple[int, int], tuple[int, Action]] = field(default_factory=dict)

    @property
    def turn_of_entry(self) -> dict[int, int]:
        return {entry: n for (n, _), (entry, _) in self.actions.items()}


def action_calls(
    run: Run, chat: Chat, turns: Collection[int], entries: Collection[int]
) -> ActionCalls:
    """Joins what lies near these turns and these entries, so the rest of a chat is not read."""
    logged = run.stream.entries.filter(event__in=ACTIONS).order_by("seq")
    every_claim = [
        (entry, action_id, _turns_near(chat, entry))
        for entry, action_id in logged.values_list("id", "subject_id")
    ]
    # Claims that could take the same call are joined together, so that every part of a timeline
    # agrees on which one did.
    turns = {*turns, *(n for entry, _, near in every_claim if entry in entries for n in near)}
    claims = [claim for claim in every_claim if not turns.isdisjoint(claim[2])]
    found = ActionCalls(chat.transcript.numbered({*turns, *(n for *_, ns in claims for n in ns)}))
    ledger = ledger_of(run).in_bulk([action_id for _, action_id, _ in claims])
    # An exact match goes first, so that a looser one cannot take its call.
    for is_exact in (True, False):
        taken = found.turn_of_entry
        for entry, action_id, near in claims:
            if entry in taken or not (action := ledger.get(action_id)):
                continue
            params = action.document("claimed_params")
            for place, call in _calls(found, near):
                # A call that was answered before the claim is not what the action came from.
                is_open = not call.answered or chat.entry_of.get(call.result_seq, 0) > entry
                if is_open and _asks_for(call, action, params, is_exact=is_exact):
                    found.actions[place] = entry, action
                    break
    return found


def _turns_near(chat: Chat, entry: int) -> list[int]:
    """Those of the last save before the claim, newest first, and then those of the next."""
    ids = chat.entry_ids
    said = bisect_left(ids, entry)
    first = min(bisect_left(ids, ids[said - 1]), said - _FEWEST_BEFORE) if said else 0
    last = bisect_right(ids, ids[said]) if said < len(ids) else said
    before = range(said, max(first, said - _FARTHEST, 0), -1)
    return [*before, *range(said + 1, min(last, said + _FARTHEST) + 1)]


def _calls(found: ActionCalls, near: list[int]) -> Iterator[tuple[tuple[int, int], Call]]:
    for n in near:
        for index, call in enumerate(found.turns[n].calls):
            if (n, index) not in found.actions:
                yield (n, index), call


def _asks_for(call: Call, action: Action, params: Document, *, is_exact: bool) -> bool:
    """A tool may claim under another name, or with parameters that it made from its arguments."""
    is_alike = params.equals(call.arguments)
    if is_exact:
        return is_alike and call.name == action.name
    return call.name == action.name or (is_alike and bool(params.value))
