"""Examine a claim against its run: `examine(Evidence(name, params, turns))`. Nothing is masked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.documents import Document, TooMuchWork
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.parameters import (
    MOST_VALUES,
    Kind,
    Parameter,
    amount_of,
    is_email,
    kind_of,
    parameters_of,
    same_name,
    subject_of,
    words_of,
)
from checkpoints.content.grounds.records import readings_of, records_for
from checkpoints.content.grounds.shown import Place, Record, SourcedValue
from checkpoints.content.grounds.sources import SourceSearch
from checkpoints.content.grounds.spellings import Spellings
from checkpoints.content.parsing.embedded_json import unfolding
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value

_OWNERS = {"user", "customer", "owner", "client", "member", "holder"}
_SETS_A_VALUE = {"update", "set", "change", "modify", "edit", "adjust", "raise", "increase"}
_MAKES_A_RECORD = {"create", "open", "register", "new"}
_MOST_TURNS = 3
_LONGEST_QUOTED = 10_000


@dataclass(frozen=True, slots=True)
class Concern:
    """A warning before it is masked and put into words."""

    code: str
    index: int | None = None
    """Of the value that it is about."""
    fact: dict[str, Value] = field(default_factory=dict)
    """The one field that it quotes, under its own name so that it is masked as it was there."""
    action_id: str = ""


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
    concerns = list(_after_failure(evidence))
    # Records get half of the budget at most, so that sources are looked for in any case.
    reserved = evidence.budget.left // 2
    evidence.budget.left -= reserved
    is_complete = False
    with suppress(TooMuchWork):
        records = records_for(subject, parameters, evidence)
        concerns += _not_looked_up(subject, parameters, evidence)
        concerns += _other_owner(records, parameters, evidence)
        concerns += _more_than_record(parameters, evidence)
        is_complete = True
    evidence.budget.left = max(evidence.budget.left, 0) + reserved
    values = SourceSearch(parameters, evidence, records).sourced()
    concerns += _unsourced(values)
    has_more = any(index == MOST_VALUES for index, _ in enumerate(leaves(evidence.params)))
    if has_more or not is_complete or any(not v.checked and v.kind.needs_source for v in values):
        concerns.append(Concern("not_checked"))
    sources = {each.place.turn for each in values if each.place and each.place.call is None}
    quoted = {
        str(turn.n): turn.text
        for turn in evidence.turns
        if turn.n in sources and len(turn.text) <= _LONGEST_QUOTED
    }
    exchange = exchange_in(evidence.turns)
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


def _unsourced(values: list[SourcedValue]) -> Iterator[Concern]:
    for index, each in enumerate(values):
        if each.lacks_source:
            yield Concern("no_source", index)
        # Turning "next Friday" into a date is the agent's job, and so is adding up prices.
        is_derived = each.kind == Kind.DATE or each.arithmetic
        if each.source == "agent" and each.kind.needs_source and not is_derived:
            yield Concern("only_agent_said", index)


def _after_failure(evidence: Evidence) -> Iterator[Concern]:
    attempts = [each for each in evidence.attempts if each.name == evidence.name]
    calls = [call for _, call in evidence.calls if call.name == evidence.name]
    if attempts and attempts[-1].error is not None:
        yield Concern("after_failure", None, _error(attempts[-1].error), attempts[-1].id)
    elif calls and calls[-1].error:
        yield Concern("after_failure", None, _error(calls[-1].result))


def _error(error: Value) -> dict[str, Value]:
    is_quotable = isinstance(error, str) and len(error) <= _LONGEST_QUOTED
    return {"error": error} if error and is_quotable else {}


def _not_looked_up(
    subject: Parameter | None, parameters: list[Parameter], evidence: Evidence
) -> Iterator[Concern]:
    """The action's own record, and any other that one of the agent's tools is known to read."""
    if not evidence.shows_lookups:
        return
    verb, *nouns = words_of(evidence.name) or [""]
    asked_by = {
        name
        for result in evidence.results
        if isinstance(result.arguments, dict) and not result.is_action
        for name in result.arguments
    }
    for each in parameters:
        is_new = verb in _MAKES_A_RECORD and set(words_of(each.name)) <= {*nouns, "id"}
        if each.kind != Kind.IDENTIFIER or is_email(each.value) or is_new:
            continue
        identifier = Spellings.of(each)
        # A task's input often names things, such as its customer, that the agent has no tool for.
        is_assigned = not evidence.turns and any(
            given.whole_fields(identifier) for given in evidence.inputs
        )
        has_tool = len(each.path) == 1 and each.name in asked_by
        is_expected = has_tool or (each is subject and not is_assigned)
        if is_expected and not _was_read(identifier, evidence):
            yield Concern("not_looked_up", each.index)


def _was_read(identifier: Spellings, evidence: Evidence) -> bool:
    """It also counts if a query returned the record without its id, or a tool described it."""
    if readings_of(identifier, evidence):
        return True
    for result in evidence.results:
        is_prose = isinstance(result.value, str) and result.find(identifier) is not None
        is_rows = isinstance(result.value, list) and result.asked.find(identifier) is not None
        if is_prose or (is_rows and result.says_something):
            return True
    return False


def _other_owner(
    records: list[Record], parameters: list[Parameter], evidence: Evidence
) -> Iterator[Concern]:
    """The record names its owner, and the user or the input gave another under that name."""
    main = next((each.value for each in records if each.relation == "subject"), None)
    for name, owner in main.items() if isinstance(main, dict) else ():
        if _OWNERS.isdisjoint(words_of(name)) or kind_of(name, owner) != Kind.IDENTIFIER:
            continue
        named = [each.value for each in parameters if same_name(each.name, name)]
        for asked in (each.arguments for each in evidence.results):
            if isinstance(asked, dict) and name in asked:
                named.append(asked[name])
        spellings = Spellings(name, owner, Kind.IDENTIFIER)
        said = Document(
            [t.text for t in evidence.turns if t.role == "user"], Place(), evidence.budget
        )
        is_known = any(spellings.is_field((), each) for each in (*named, evidence.user_id))
        if named and not is_known and said.find(spellings) is None:
            yield Concern("other_owner", None, {name: owner})
            return


def _more_than_record(parameters: list[Parameter], evidence: Evidence) -> Iterator[Concern]:
    """An amount is above the field of its name in the record of the identifier beside it."""
    if not _SETS_A_VALUE.isdisjoint(words_of(evidence.name)[:1]):
        return
    identifiers: dict[Path, list[Parameter]] = {}
    for each in parameters:
        if each.kind == Kind.IDENTIFIER:
            identifiers.setdefault(each.path[:-1], []).append(each)
    for each in (each for each in parameters if each.kind == Kind.AMOUNT):
        for beside in identifiers.get(each.path[:-1], [])[:3]:
            found = readings_of(Spellings.of(beside), evidence)
            # A line of a history also holds an id and an amount, but sets no bound.
            for reading in found[:1]:
                is_line = any(isinstance(key, int) for key in reading.path)
                if isinstance(reading.value, dict) and reading.closeness and not is_line:
                    held = reading.value.get(each.name)
                    bound, asked = amount_of(each.name, held), amount_of(each.name, each.value)
                    if bound is not None and asked is not None and asked > bound:
                        yield Concern("more_than_record", each.index, {each.name: held})
