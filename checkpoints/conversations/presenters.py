"""Turns as the API gives them."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict
from uuid import UUID

from checkpoints.content.conversations.turns import Call, SavedResult, Turn
from checkpoints.content.masking.lens import Lens
from checkpoints.models import Run
from checkpoints.visibility.masking import lens_of


class ResultData(TypedDict):
    checkpoint_id: UUID
    result: Any
    error: bool


class CallData(TypedDict):
    name: str
    arguments: Any
    result: Any
    error: bool
    answered: bool
    other: Any
    rewrites: list[ResultData]
    undone_results: list[ResultData]


class MessageData(TypedDict):
    text: str
    reasoning: str
    checkpoint_id: UUID
    calls: list[CallData]
    attachments: list[str]
    name: str
    other: Any


class TurnData(MessageData):
    n: int
    role: Literal["system", "user", "assistant"]
    inserted: bool
    trimmed: bool
    undone: bool
    rewrites: list[MessageData]


def turns_data(run: Run, turns: Sequence[Turn]) -> list[TurnData]:
    """The turns, masked."""
    messages = [each for turn in turns for each in (turn, *turn.rewrites)]
    calls = [call for each in messages for call in each.calls]
    results = [each for call in calls for each in (*call.rewrites, *call.undone_results)]
    seqs = {each.seq for each in messages} | {each.seq for each in results}
    ids = dict(run.checkpoints.filter(seq__in=seqs).values_list("seq", "id"))
    lens = lens_of(
        run,
        [[each.text, each.reasoning, each.other] for each in messages],
        [[call.arguments, call.result, call.other] for call in calls],
        [each.result for each in results],
    )
    return [
        TurnData(
            n=turn.n,
            role=turn.role,
            **_message(turn, lens, ids),
            inserted=turn.inserted,
            trimmed=bool(turn.trimmed_seq),
            undone=turn.undone,
            rewrites=[_message(each, lens, ids) for each in turn.rewrites],
        )
        for turn in turns
    ]


def _message(turn: Turn, lens: Lens, ids: dict[int, UUID]) -> MessageData:
    return MessageData(
        text=lens.mask(turn.text),
        reasoning=lens.mask(turn.reasoning),
        checkpoint_id=ids[turn.seq],
        calls=[_call(call, lens, ids) for call in turn.calls],
        attachments=[*map(lens.mask, turn.attachments)],
        name=lens.mask(turn.name),
        other=lens.value(turn.other),
    )


def _call(call: Call, lens: Lens, ids: dict[int, UUID]) -> CallData:
    def result(saved: SavedResult) -> ResultData:
        shown = lens.value(saved.result)
        return ResultData(checkpoint_id=ids[saved.seq], result=shown, error=saved.error)

    return CallData(
        name=lens.mask(call.name),
        arguments=lens.value(call.arguments),
        result=lens.value(call.result),
        error=call.error,
        answered=call.answered,
        other=lens.value(call.other),
        rewrites=[*map(result, call.rewrites)],
        undone_results=[*map(result, call.undone_results)],
    )
