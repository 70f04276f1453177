"""Examine a claim against its run: `examine(Evidence(name, params, turns))`. Nothing is masked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.concerns import (
    LONGEST_QUOTED,
    Concern,
    after_failure,
    after_rejection,
    more_than_record,
    no_change,
    not_looked_up,
    other_owner,
    repeated_call,
    second_amount,
    unsourced,
)
from checkpoints.content.grounds.documents import TooMuchWork
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.mentions import other_amount, other_choice
from checkpoints.content.grounds.parameters import (
    MOST_VALUES,
    parameters_of,
    subject_of,
)
from checkpoints.content.grounds.records import records_for
from checkpoints.content.grounds.shown import Record, SourcedValue
from checkpoints.content.grounds.sources import SourceSearch
from checkpoints.content.parsing.embedded_json import unfolding
from checkpoints.content.parsing.parameters import leaves

_MOST_TURNS = 3


@dataclass(frozen=True, slots=True)
class Findings:
    """All that depends only on the run as it stood at the claim."""

    seq: int
    values: list[SourcedValue]
    records: list[Record]
    concerns: list[Concern]
    exchange: list[int]
    """The numbers of the turns."""
    quoted: dict[str, str]
    """By number, the text of each turn that is a source, to find the span in once it is masked."""
    is_chat: bool
    alike: list[str] = field(default_factory=list)
    """The ids of earlier claims of the same action, which only the database knows."""


@unfolding()
def examine(evidence: Evidence) -> Findings:
    parameters = parameters_of(evidence.name, evidence.params)
    subject = subject_of(evidence.name, parameters)
    records: list[Record] = []
    concerns = [
        *after_failure(subject, evidence),
        *after_rejection(subject, evidence),
        *repeated_call(evidence),
        *second_amount(parameters, evidence),
    ]
    # Records get half of the budget at most, so that sources are looked for in any case.
    reserved = evidence.budget.left // 2
    evidence.budget.left -= reserved
    is_complete = False
    with suppress(TooMuchWork):
        records = records_for(subject, parameters, evidence)
        concerns += not_looked_up(subject, parameters, evidence)
        concerns += other_owner(records, parameters, evidence)
        concerns += more_than_record(parameters, evidence)
        is_complete = True
    evidence.budget.left = max(evidence.budget.left, 0) + reserved
    values = SourceSearch(parameters, evidence, records).sourced()
    exchange = exchange_in(evidence.turns)
    last_said = [turn for turn in evidence.turns if turn.n in exchange]
    concerns += unsourced(values)
    concerns += other_amount(values, last_said)
    concerns += no_change(values, records, evidence)
    try:
        concerns += other_choice(values, records, last_said, evidence)
    except TooMuchWork:
        is_complete = False
    has_more = any(index == MOST_VALUES for index, _ in enumerate(leaves(evidence.params)))
    if has_more or not is_complete or any(not v.checked and v.kind.needs_source for v in values):
        concerns.append(Concern("not_checked"))
    sources = {each.place.turn for each in values if each.place and each.place.call is None}
    quoted = {
        str(turn.n): turn.text
        for turn in evidence.turns
        if turn.n in sources and len(turn.text) <= LONGEST_QUOTED
    }
    return Findings(evidence.seq, values, records, concerns, exchange, quoted, bool(evidence.turns))


def is_spoken(turn: Turn) -> bool:
    """Whether the user or the agent said something to the other."""
    return turn.role != "system" and not turn.inserted and bool(turn.text or turn.attachments)


def exchange_in(turns: Sequence[Turn]) -> list[int]:
    """The agent's last words to the user, the user's reply, and what the agent said after it."""
    spoken = [*filter(is_spoken, turns)]

    def take(role: str) -> list[int]:
        taken = []
        while spoken and spoken[-1].role == role:
            taken.append(spoken.pop().n)
        return taken

    after, reply, before = take("assistant"), take("user"), take("assistant")
    return sorted([*before[:1], *reply[:_MOST_TURNS], *after[:1]])
