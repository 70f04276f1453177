"""Where each of an action's values came from."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations, islice, zip_longest

from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.documents import Document, TooMuchWork
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.parameters import Kind, Parameter, amount_of
from checkpoints.content.grounds.records import field_for
from checkpoints.content.grounds.shown import Place, Record, Source, SourcedValue
from checkpoints.content.grounds.spellings import Spellings, amounts_in
from checkpoints.content.parsing.values import Number, dump

# With more operands than this, almost any amount is some sum of them by chance.
_MOST_OPERANDS = 8
_MOST_TURNS = 10

Origin = tuple[Source, Place | None]


class SourceSearch:
    def __init__(
        self, parameters: list[Parameter], evidence: Evidence, records: list[Record]
    ) -> None:
        self._parameters, self._evidence, self._records = parameters, evidence, records
        identifiers = [each for each in parameters if each.kind == Kind.IDENTIFIER]
        self._named = [*map(Spellings.of, identifiers)]
        self._found: dict[tuple[str, bytes], Origin] = {}

    def sourced(self) -> list[SourcedValue]:
        # If the budget runs out, it is the values that matter least that go unchecked.
        urgent_first = sorted(self._parameters, key=lambda each: not each.kind.needs_source)
        values = {each.index: self._sourced(each) for each in urgent_first}
        return [values[each.index] for each in self._parameters]

    def _sourced(self, parameter: Parameter) -> SourcedValue:
        value = SourcedValue(parameter.path, parameter.value, parameter.kind, "none")
        try:
            source, place = self._origin(Spellings.of(parameter))
            field = self._main and field_for(parameter, self._evidence.params, self._main)
            if self._main and field and source in ("tool", "step", "agent", "none"):
                source, place = "tool", _within(self._main, field)
            value = replace(value, source=source, place=place, in_record=field is not None)
            if parameter.kind == Kind.AMOUNT and source == "agent":
                value = replace(value, arithmetic=self._arithmetic(Spellings.of(parameter)))
        except TooMuchWork:
            return replace(value, checked=False)
        return value

    @cached_property
    def _main(self) -> Document | None:
        for record in self._records[:1]:
            if record.relation == "subject":
                return Document(record.value, record.place, self._evidence.budget)
        return None

    @cached_property
    def _turns(self) -> dict[str, list[tuple[Turn, str]]]:
        """By role, the newest first."""
        by_role: dict[str, list[tuple[Turn, str]]] = {"user": [], "system": [], "assistant": []}
        for turn in reversed(self._evidence.turns):
            if turn.text:
                by_role[turn.role].append((turn, turn.text.lower()))
        return by_role

    def _origin(self, spellings: Spellings) -> Origin:
        key = spellings.name, dump(spellings.value)
        if key not in self._found:
            self._found[key] = next(self._origins(spellings), ("none", None))
        return self._found[key]

    def _origins(self, spellings: Spellings) -> Iterator[Origin]:
        """The most telling first."""
        evidence = self._evidence
        yield from self._said("user", "user", spellings)
        yield from _held("input", evidence.inputs, spellings)
        if spellings.kind != Kind.ORDINARY:
            for result in evidence.results:
                if (path := result.find(spellings, self._named)) is not None:
                    yield "tool", _within(result, path)
        if spellings.kind == Kind.IDENTIFIER and spellings.is_field((), evidence.user_id):
            yield "input", Place(name="user_id")
        yield from self._said("input", "system", spellings)
        yield from _held("step", evidence.steps, spellings)
        yield from self._said("agent", "assistant", spellings)

    def _said(self, source: Source, role: str, spellings: Spellings) -> Iterator[Origin]:
        budget = self._evidence.budget
        for turn, lowered in self._turns[role] if spellings.anchors else ():
            if budget.may_hold(lowered, spellings) and budget.holds(turn.text, spellings):
                yield source, Place(turn.n, seq=turn.seq)

    def _arithmetic(self, total: Spellings) -> str:
        """How the amount follows from sourced ones that the agent gave with it, or just before."""
        beside = [amount_of(p.name, p.value) for p in self._parameters if p.kind == Kind.AMOUNT]
        counts = _counts(self._parameters)
        texts = [turn.text[:20_000] for turn, _ in self._turns["assistant"][:_MOST_TURNS]]
        for text, before in zip_longest(texts, texts[1:], fillvalue=""):
            if not self._evidence.budget.holds(text, total):
                continue
            stated = [*islice(amounts_in(text), 30), *beside, *islice(amounts_in(before), 30)]
            others = (each for each in dict.fromkeys(stated) if each and each != total.amount)
            operands = [*islice(filter(self._has_source, others), _MOST_OPERANDS)]
            for result, words in _sums(operands, counts):
                if result == total.amount:
                    return words
        return ""

    def _has_source(self, amount: Decimal) -> bool:
        source, _ = self._origin(Spellings("amount", Number(str(amount)), Kind.AMOUNT))
        return source not in ("agent", "none")


def _held(source: Source, documents: list[Document], spellings: Spellings) -> Iterator[Origin]:
    for document in documents:
        if (path := document.find(spellings)) is not None:
            yield source, _within(document, path)


def _within(document: Document, path: tuple[str | int, ...]) -> Place:
    return replace(document.place, path=(*document.place.path, *path))


def _counts(parameters: list[Parameter]) -> list[int]:
    """What a price may be multiplied by: a small number in the parameters, or a list's length."""
    lengths = {each.path[0]: each.path[1] for each in parameters if len(each.path) > 1}
    numbers = [str(each.value) for each in parameters if each.kind == Kind.ORDINARY]
    counts = {last + 1 for last in lengths.values() if isinstance(last, int)}
    return sorted((counts | {int(each) for each in numbers if each.isdecimal()}) - {0, 1})


def _sums(operands: list[Decimal], counts: list[int]) -> Iterator[tuple[Decimal, str]]:
    for low, high in combinations(sorted(operands), 2):
        yield low + high, f"{high} + {low}"
        yield high - low, f"{high} − {low}"
    for three in combinations(operands, 3):
        yield sum(three, Decimal()), " + ".join(map(str, three))
    for count in counts:
        for one in operands:
            yield count * one, f"{count} × {one}"
        for first, second in combinations(operands, 2):
            yield count * (first + second), f"{count} × ({first} + {second})"
