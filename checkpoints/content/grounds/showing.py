"""Findings as a person sees them: masked, with any edit, and with the warnings in words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.phrases import humanise
from checkpoints.content.grounds.concerns import Concern
from checkpoints.content.grounds.findings import Findings
from checkpoints.content.grounds.parameters import MOST_VALUES, Kind, kind_of, name_of
from checkpoints.content.grounds.records import changes_to
from checkpoints.content.grounds.shown import ActionWarning, Place, Record, Said, SourcedValue
from checkpoints.content.grounds.spellings import Span, Spellings
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, same_meaning

_MOST_OF_A_CODE = 5
_MOST_MARKED = 40
_ABOUT_ALL_VALUES = ("no_change", "second_amount", "repeat")
_LONGEST_MARKED = 10_000

_SENTENCES = {
    "no_source": "{value} was not written by the user, returned by a tool or given in the input.",
    "only_agent_said": "{value} comes only from the agent's own words.",
    "not_looked_up": "The agent did not look up {value_inside}.",
    "other_owner": "The record has {field} {fact}, and this run is about someone else.",
    "more_than_record": "{value} is more than the {fact} in the record that was looked up.",
    "after_failure": "The last attempt at this kind of action failed{quote}",
    "after_rejection": "A person rejected an action like this one in this run, with other values.",
    "other_amount": "{value} is not among the amounts in the last messages.",
    "other_choice": "Nobody mentioned {value_inside}, but the last messages mention another one.",
    "no_change": "The record that was looked up already holds every one of these values.",
    "repeat": "The agent made the same call earlier in this conversation.",
    "second_amount": "The same was already done in this run, for another amount.",
    "not_checked": "There was too much to search, so not every value was checked.",
}
_FAILED_ON_THE_RECORD = "The last action on {value_inside} failed{quote}"
# Without a conversation, Waypost cannot know what the user wrote.
_NOT_IN_THE_STATE = "{value} is not in the run's input, in a step or in a tool's result."


class Showing:
    """`params` are those that would be released, which a reviewer may have edited."""

    def __init__(
        self, findings: Findings, name: str, params: Value, lens: Lens, *, is_edited: bool = False
    ) -> None:
        self._is_edited = is_edited
        self._findings, self._name, self._params, self._lens = findings, name, params, lens
        self._masked = lens.masker.lazily(params) if lens.masker else params

    @cached_property
    def _values(self) -> list[tuple[int | None, SourcedValue]]:
        """Each value, masked, after its index among the claimed ones if it is unedited."""
        claimed = {each.path: (index, each) for index, each in enumerate(self._findings.values)}
        pairs = islice(zip(leaves(self._params), leaves(self._masked), strict=True), MOST_VALUES)
        values: list[tuple[int | None, SourcedValue]] = []
        for (path, value), (shown_path, shown) in pairs:
            index, found = claimed.get(path, (None, None))
            if found and not self._is_edited:
                values.append((index, replace(found, path=shown_path, value=shown)))
            elif found and same_meaning(self._under(path, found.value), shown):
                # Saying whether a hidden value is still the claimed one would confirm a guess.
                unknown = SourcedValue(shown_path, shown, found.kind, "none", checked=False)
                kept = replace(found, path=shown_path, value=shown)
                values.append((index, kept if shown == value else unknown))
            else:
                kind = kind_of(name_of(shown_path), shown, self._name)
                edited = SourcedValue(shown_path, shown, kind, "none", edited=True, checked=False)
                values.append((None, edited))
        return values

    def values(self) -> list[SourcedValue]:
        return [
            replace(
                each,
                place=each.place and self._place(each.place, each),
                arithmetic=self._lens.mask(each.arithmetic),
            )
            for _, each in self._values
        ]

    def _place(self, place: Place, value: SourcedValue | None = None) -> Place:
        """A span is found anew in masked text, where it tells nothing about what is hidden."""
        span = None
        if value and place.call is None and (text := self._findings.quoted.get(str(place.turn))):
            span = next(_spellings(value).spans(self._lens.mask(text)), None)
        path = tuple(self._lens.mask(key) if isinstance(key, str) else key for key in place.path)
        return replace(place, span=span, name=self._lens.mask(place.name), path=path)

    def records(self) -> list[Record]:
        return [self._record(each) for each in self._findings.records]

    def _record(self, record: Record) -> Record:
        value = self._under(record.place.path, record.value)
        # Masked values are compared, or an edit could test a guess at a hidden one.
        changes = changes_to(value, self._masked) if record.relation == "subject" else ()
        return replace(
            record,
            tool=self._lens.mask(record.tool),
            value=value,
            place=self._place(record.place),
            identifier=self._identifier(record.identifier),
            changes=[replace(each, after=_copy(each.after)) for each in changes],
            acted_on_since=self._lens.mask(record.acted_on_since),
        )

    def _identifier(self, identifier: Value) -> Value:
        for index, shown in self._values:
            if index is not None and self._findings.values[index].value == identifier:
                return shown.value
        return self._lens.value(identifier)

    def _under(self, path: Path, value: Value) -> Value:
        """Mask a part of a document as it is masked in its place, under a key such as `secrets`."""
        keys = [key for key in path if isinstance(key, str)]
        for key in reversed(keys):
            value = {key: value}
        value = self._lens.value(value)
        for _ in keys:
            assert isinstance(value, dict)
            [value] = value.values()
        return value

    def warnings(self) -> Iterator[ActionWarning]:
        """One about a value that a reviewer has since replaced no longer holds."""
        values = {index: value for index, value in self._values if index is not None}
        said: dict[str, set[str]] = {}
        for concern in self._findings.concerns:
            if concern.index is not None and concern.index not in values:
                continue
            if self._is_edited and concern.code in _ABOUT_ALL_VALUES:
                continue
            value = None if concern.index is None else values[concern.index]
            detail, so_far = self._sentence(concern, value), said.setdefault(concern.code, set())
            if detail not in so_far and len(so_far) < _MOST_OF_A_CODE:
                so_far.add(detail)
                path = pointers.join(value.path) if value else None
                yield ActionWarning(concern.code, detail, path, concern.action_id)

    def _sentence(self, concern: Concern, value: SourcedValue | None) -> str:
        field, fact = next(iter(concern.fact.items()), ("", ""))
        fact = shorten(str(self._under((field,), fact)), 160)
        name = humanise(name_of(value.path) or "value") if value else ""
        named = f"{name} {shorten(str(value.value), 100)}" if value else ""
        saw_no_user = concern.code == "no_source" and not self._findings.is_chat
        sentence = _NOT_IN_THE_STATE if saw_no_user else _SENTENCES[concern.code]
        if concern.code == "after_failure" and value:
            sentence = _FAILED_ON_THE_RECORD
        return sentence.format(
            value=named,
            value_inside=_inside(named),
            field=_inside(humanise(self._lens.mask(field))),
            fact=fact,
            quote=f": “{fact}”" if fact else ".",
        )

    def said(self, turn: Turn, *, since_claim: bool) -> Said:
        masked = self._turn(turn)
        text = masked.text[:_LONGEST_MARKED]
        marks: list[Span] = []
        for start, end in sorted(span for each in self._marked for span in each.spans(text)):
            if not marks or start >= marks[-1][1]:
                marks.append((start, end))
        return Said(masked, marks, since_claim)

    def _turn(self, turn: Turn) -> Turn:
        """Field by field, so that one which is not named here is left out, and not unmasked."""
        mask, value = self._lens.mask, self._lens.value
        calls = [
            Call("", mask(c.name), value(c.arguments), value(c.result), c.error, c.answered)
            for c in turn.calls
        ]
        return Turn(
            turn.role,
            mask(turn.text),
            mask(turn.reasoning),
            calls,
            [*map(mask, turn.attachments)],
            name=mask(turn.name),
            n=turn.n,
            seq=turn.seq,
            rewrites=[*map(self._turn, turn.rewrites)],
            trimmed_seq=turn.trimmed_seq,
        )

    @cached_property
    def _marked(self) -> list[Spellings]:
        values = (each for _, each in self._values if not each.edited)
        return [_spellings(each) for each in values if each.kind != Kind.ORDINARY][:_MOST_MARKED]


def _spellings(value: SourcedValue) -> Spellings:
    return Spellings(name_of(value.path), value.value, value.kind)


def _inside(words: str) -> str:
    """For the middle of a sentence, where "IBAN" keeps its capitals."""
    return words if words[1:2].isupper() else words[:1].lower() + words[1:]


def _copy(value: Value) -> Value:
    """Plain lists and dicts, in place of those that mask on demand."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
