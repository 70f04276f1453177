"""The rules for warnings about an action that differs from what was talked about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.concerns import Concern
from checkpoints.content.grounds.documents import Document, Field, Result, part_at
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.parameters import Kind, amount_of, is_update, name_of
from checkpoints.content.grounds.shown import Place, Record, SourcedValue
from checkpoints.content.grounds.spellings import Spellings, amounts_in
from checkpoints.content.parsing.values import Value

_LONGEST_TEXT = 20_000
_MOST_IDENTIFIERS = 12
_MOST_CHOICES = 50
_COMMON = {"the", "and", "for", "with", "you", "your", "not", "yes", "new", "one", "all", "none"}
_TERM = re.compile(r"[^\W0-9_]{3,}|[0-9]{3,}|[^\x00-\u052f]")


def other_amount(values: list[SourcedValue], exchange: Sequence[Turn]) -> Iterator[Concern]:
    """The last messages name amounts, but none of the action's, nor their total."""
    amounts = {index: each for index, each in enumerate(values) if each.kind == Kind.AMOUNT}
    text = "\n".join(turn.text[:_LONGEST_TEXT] for turn in exchange)
    # An amount without any source has a warning already.
    if not amounts or any(each.lacks_source for each in amounts.values()):
        return
    stated = {*amounts_in(text)}
    total = sum(amount_of(name_of(each.path), each.value) or 0 for each in amounts.values())
    is_named = total in stated or any(_spellings(each).is_in(text) for each in amounts.values())
    if stated and not is_named:
        yield Concern("other_amount", min(amounts))


def other_choice(
    values: list[SourcedValue], records: list[Record], exchange: Sequence[Turn], evidence: Evidence
) -> Iterator[Concern]:
    """Of several things in a result, the last messages speak of one, and the agent took another."""
    chosen = [
        (index, each)
        for index, each in enumerate(values)
        if each.kind == Kind.IDENTIFIER and each.source == "tool"
        # What an update only carries over is no choice.
        if not (each.in_record and len(each.path) > 1 and is_update(evidence.name))
    ]
    if not chosen or not exchange:
        return
    text = "\n".join(turn.text for turn in evidence.turns if turn.role != "system")
    evidence.budget.spend(len(text))
    said = _terms(text)
    said_last = _terms("\n".join(turn.text for turn in exchange))
    main = next((each for each in records if each.relation == "subject"), None)
    for index, value in chosen[:_MOST_IDENTIFIERS]:
        identifier = _spellings(value)
        if evidence.budget.holds(text, identifier):
            continue
        own = Document(main.value if main else None, Place(), evidence.budget)
        is_subject = bool(main and main.identifier == value.value)
        # What the record itself holds, such as how it was paid, was chosen only among its own.
        lookups = [own] if not is_subject and own.whole_fields(identifier) else evidence.results
        named = {str(each.value) for each in values if name_of(each.path) == identifier.name}
        choices = [*islice(_choices(lookups, identifier, named), _MOST_IDENTIFIERS)]
        ours = {term for terms, _ in choices for term in terms}
        if is_subject:
            others = (each for each in evidence.results if _is_like_the_record(each, main))
            theirs = [_terms_in(each.value, evidence) for each in islice(others, _MOST_CHOICES)]
            ours |= _terms_in(own.value, evidence).difference(*theirs)
        is_other_spoken_of = any(not said_last.isdisjoint(terms) for _, terms in choices)
        if said.isdisjoint(ours) and is_other_spoken_of:
            yield Concern("other_choice", index)


def _is_like_the_record(result: Result, main: Record | None) -> bool:
    return main is not None and result.place.name == main.tool and result.value != main.value


def _choices(
    lookups: Sequence[Document], identifier: Spellings, named: set[str]
) -> Iterator[tuple[set[str], set[str]]]:
    """For each list that offers it, the terms that tell it from the rest, and theirs from it."""
    for lookup in lookups:
        for found in lookup.whole_fields(identifier)[:1]:
            if not (path := _item_of(found, lookup.value)):
                continue
            by_item: dict[str | int, list[Field]] = {}
            lookup.budget.spend(4 * len(lookup.fields))
            for each in lookup.fields:
                if each.path[: len(path) - 1] == path[:-1] and len(each.path) >= len(path):
                    by_item.setdefault(each.path[len(path) - 1], []).append(each)
            ours = _terms_of(by_item.pop(path[-1]), len(path))
            rest = [
                _terms_of(fields, len(path))
                for fields in islice(by_item.values(), _MOST_CHOICES)
                if named.isdisjoint(str(each.value) for each in fields)
            ]
            if rest:
                yield ours - set.intersection(*rest), set.union(*rest) - ours


def _item_of(found: Field, document: Value) -> tuple[str | int, ...]:
    """The path of the item that the field names, in a list or in an object of objects."""
    for path in filter(None, (found.path, found.path[:-1])):
        around = part_at(document, path[:-1])
        is_index = isinstance(around, dict) and all(isinstance(v, dict) for v in around.values())
        if isinstance(around, list) or (is_index and found.is_key):
            return path
    return ()


def _terms_of(fields: Iterable[Field], depth: int) -> set[str]:
    """Of an item's values, and of the key that it is filed under."""
    held = (each for each in fields if not each.is_key or len(each.path) == depth)
    return _terms(" ".join(each.lowered[:200] for each in held))


def _terms_in(value: Value, evidence: Evidence) -> set[str]:
    return _terms_of(Document(value, Place(), evidence.budget).fields, 0)


def _terms(text: str) -> set[str]:
    """Words, and numbers by their last four digits, as people say "ending in 4410"."""
    found = {*_TERM.findall(text.lower())}
    return {each[-4:] if each.isdigit() else each.removesuffix("s") for each in found - _COMMON}


def _spellings(value: SourcedValue) -> Spellings:
    return Spellings(name_of(value.path), value.value, value.kind)
