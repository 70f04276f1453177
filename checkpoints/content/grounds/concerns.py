"""The rules for warnings about an action's values, its record and what came before it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.documents import Document
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.parameters import (
    Kind,
    Parameter,
    amount_of,
    is_contact_detail,
    is_elsewhere,
    is_update,
    kind_of,
    parameters_of,
    same_name,
    subject_of,
    words_of,
)
from checkpoints.content.grounds.records import changes_to, readings_of
from checkpoints.content.grounds.shown import Place, Record, SourcedValue
from checkpoints.content.grounds.spellings import Spellings
from checkpoints.content.parsing.values import Value, same_meaning

LONGEST_QUOTED = 10_000
_MOST_COMPARED = 20
_OWNERS = {"user", "customer", "owner", "client", "member", "holder"}
_MAKES_A_RECORD = {"create", "open", "register", "new"}


@dataclass(frozen=True, slots=True)
class Concern:
    """A warning before it is masked and put into words."""

    code: str
    index: int | None = None
    """Of the value that it is about."""
    fact: dict[str, Value] = field(default_factory=dict)
    """The one field that it quotes, under its own name so that it is masked as it was there."""
    action_id: str = ""


def unsourced(values: list[SourcedValue]) -> Iterator[Concern]:
    for index, each in enumerate(values):
        if each.lacks_source:
            yield Concern("no_source", index)
        # Turning "next Friday" into a date is the agent's job, and so is adding up prices.
        is_derived = each.kind == Kind.DATE or each.arithmetic
        if each.source == "agent" and each.kind.needs_source and not is_derived:
            yield Concern("only_agent_said", index)


def after_failure(subject: Parameter | None, evidence: Evidence) -> Iterator[Concern]:
    attempts = [each for each in evidence.attempts if each.name == evidence.name]
    calls = [call for _, call in evidence.calls if call.name == evidence.name]
    if attempts and attempts[-1].error is not None:
        yield Concern("after_failure", None, _error(attempts[-1].error), attempts[-1].id)
    elif calls and calls[-1].error:
        yield Concern("after_failure", None, _error(calls[-1].result))
    elif subject:
        for attempt in evidence.attempts[::-1][:_MOST_COMPARED]:
            theirs = parameters_of(attempt.name, attempt.params)
            if any(each.name == subject.name and each.value == subject.value for each in theirs):
                if attempt.error is not None:
                    yield Concern("after_failure", subject.index, _error(attempt.error), attempt.id)
                return


def _error(error: Value) -> dict[str, Value]:
    is_quotable = isinstance(error, str) and len(error) <= LONGEST_QUOTED
    return {"error": error} if error and is_quotable else {}


def not_looked_up(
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
        if each.kind != Kind.IDENTIFIER or is_contact_detail(each) or is_new:
            continue
        identifier = Spellings.of(each)
        # A task's input often names things, such as its customer, that the agent has no tool for.
        is_assigned = not evidence.turns and any(
            given.whole_fields(identifier) for given in evidence.inputs
        )
        has_tool = len(each.path) == 1 and each.name in asked_by
        is_expected = has_tool or (each is subject and not is_assigned and not is_elsewhere(each))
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


def other_owner(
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


def more_than_record(parameters: list[Parameter], evidence: Evidence) -> Iterator[Concern]:
    """An amount is above the field of its name in the record of the identifier beside it."""
    if is_update(evidence.name):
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


def no_change(
    values: list[SourcedValue], records: list[Record], evidence: Evidence
) -> Iterator[Concern]:
    main = next((each for each in records if each.relation == "subject"), None)
    if not main or main.acted_on_since or main.is_shortened or not is_update(evidence.name):
        return
    given = [each for each in values if each.value != main.identifier]
    is_held = all(each.in_record for each in given)
    # Of identifiers alone, the record may hold one in a history, and not as its present value.
    sets_a_field = any(each.kind != Kind.IDENTIFIER for each in given)
    if is_held and sets_a_field and not any(changes_to(main.value, evidence.params)):
        yield Concern("no_change")


def repeated_call(evidence: Evidence) -> Iterator[Concern]:
    """A call that was made without a claim is known only from the conversation."""
    claimed = [each.params for each in evidence.attempts if each.name == evidence.name]
    if any(same_meaning(each, evidence.params) for each in (*claimed, *evidence.unreleased)):
        return
    if any(evidence.is_like(call.name, call.arguments) for _, call in evidence.calls):
        yield Concern("repeat")


def second_amount(parameters: list[Parameter], evidence: Evidence) -> Iterator[Concern]:
    """Such as a second refund of one order. An update sets an amount, and adds none."""

    def identifiers(some: list[Parameter]) -> dict[Path, str]:
        return {each.path: str(each.value) for each in some if each.kind == Kind.IDENTIFIER}

    def amounts(some: list[Parameter]) -> list[object]:
        return [amount_of(each.name, each.value) for each in some if each.kind == Kind.AMOUNT]

    named = identifiers(parameters)
    if not named or is_update(evidence.name):
        return
    done = [each for each in evidence.attempts if each.name == evidence.name and each.is_done]
    for attempt in done[::-1][:_MOST_COMPARED]:
        theirs = parameters_of(attempt.name, attempt.params)
        if identifiers(theirs) == named and amounts(theirs) != amounts(parameters):
            yield Concern("second_amount", action_id=attempt.id)
            return


def _value_of(parameter: Parameter | None) -> Value:
    return parameter.value if parameter else None


def after_rejection(subject: Parameter | None, evidence: Evidence) -> Iterator[Concern]:
    """With the very same values it is a repeat, which says so."""
    for action_id, params in evidence.rejected.items():
        theirs = subject_of(evidence.name, parameters_of(evidence.name, params))
        is_about_the_same = _value_of(theirs) == _value_of(subject)
        if is_about_the_same and not same_meaning(params, evidence.params):
            yield Concern("after_rejection", action_id=action_id)
            return
