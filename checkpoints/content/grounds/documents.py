"""Tools' results and parts of states, searched field by field at a bounded cost."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.parameters import Kind, kind_of, name_of, same_name
from checkpoints.content.grounds.shown import Place
from checkpoints.content.grounds.spellings import Spellings, amounts_in
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.values import Value

# Work is counted in characters that a pattern reads, so that the same run always gets the same
# answer. This many take a second or two.
_MOST_WORK = 30_000_000
_WORK_PER_FIELD = 60
_WORK_PER_GLANCE = 4
_DEEPEST = 60

_ACKNOWLEDGEMENT = re.compile(
    r"ok|success(ful)?|done|saved|stored|noted|recorded|text|null|none|", re.I
)
_NOTHING_FOUND = re.compile(
    r"not[ _]found|no such|does ?n[o']t exist|\bno \w+( \w+)? (found|with|for|match)"
    r"|(could ?n[o']t|can ?[no']+t|unable to) (find|locate)|\b(unknown|invalid) \w",
    re.I,
)
_STATUS_FIELDS = ("status", "message", "detail", "result", "code", "text", "error", "")
# These describe the answer, and not the thing that was asked for.
_ABOUT_THE_ANSWER = re.compile(
    r"ok|success|found|exists|saved|stored|page|page_?size|per_?page|offset|has_?more|took", re.I
)
_COUNTS_HITS = re.compile(r"count|total(_?(count|results|hits))?", re.I)


def part_at(value: Value, path: Path) -> Value:
    for key in path:
        value = unfold(value[key])  # type: ignore[index]
    return value


class TooMuchWork(Exception):
    pass


@dataclass
class Budget:
    left: int = _MOST_WORK

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise TooMuchWork

    def may_hold(self, lowered: str, spellings: Spellings) -> bool:
        self.spend(_WORK_PER_GLANCE + len(lowered) // 40)
        return any(anchor in lowered for anchor in spellings.anchors)

    def holds(self, text: str, spellings: Spellings) -> bool:
        self.spend(_WORK_PER_FIELD + len(text))
        return spellings.is_in(text)


class Field(NamedTuple):
    path: Path
    value: Value
    lowered: str
    is_key: bool = False


@dataclass(eq=False)
class Document:
    """`is_left_out` passes over a part, such as the agent's own copy of the parameters."""

    saved: Value
    place: Place
    budget: Budget
    is_left_out: Callable[[Path, Value], bool] = lambda path, value: False

    @cached_property
    def value(self) -> Value:
        return unfold(self.saved)

    @cached_property
    def fields(self) -> list[Field]:
        return list(self._walk(self.value, ()))

    @cached_property
    def lowered(self) -> str:
        # Most results are strings, which need not be parsed unless they may hold the value.
        if isinstance(self.saved, str):
            return self.saved.lower()
        return "\n".join(each.lowered for each in self.fields)

    def _walk(self, value: Value, path: Path) -> Iterator[Field]:
        self.budget.spend(_WORK_PER_FIELD)
        value = unfold(value)
        if len(path) > _DEEPEST or self.is_left_out(path, value):
            return
        if isinstance(value, dict):
            for key, item in value.items():
                yield Field((*path, key), key, key.lower(), is_key=True)
                yield from self._walk(item, (*path, key))
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._walk(item, (*path, index))
        else:
            yield Field(path, value, str(value).lower())

    def whole_fields(self, spellings: Spellings) -> list[Field]:
        """Those that hold the value and nothing else, first the ones of its name."""
        if spellings.kind == Kind.ORDINARY:
            self.budget.spend(_WORK_PER_GLANCE * len(self.fields))
            near = [each for each in self.fields if type(each.value) is type(spellings.value)]
        else:
            near = self._near(spellings)
        self.budget.spend(_WORK_PER_FIELD * len(near))
        keys_count = spellings.kind in (Kind.IDENTIFIER, Kind.DATE, Kind.WORD)
        found = [
            each
            for each in near
            if (keys_count or not each.is_key) and spellings.is_field(each.path, each.value)
        ]
        return sorted(found, key=lambda each: not same_name(name_of(each.path), spellings.name))

    def mentions(self, spellings: Spellings) -> Iterator[Field]:
        """The texts that hold the value among other words."""
        for each in self._near(spellings):
            if each.is_key or not isinstance(text := each.value, str):
                continue
            # In a short field, "economy" is a part of "basic economy", and 50 of "50 Elm Street".
            if each.path and text.count(" ") < 5:
                is_whole_number = spellings.amount is not None and spellings.amount % 1 == 0
                if spellings.kind == Kind.WORD or (
                    is_whole_number and spellings.amount not in [*amounts_in(text[:200])]
                ):
                    continue
            if self.budget.holds(text, spellings):
                yield each

    def find(self, spellings: Spellings) -> Path | None:
        found = self.whole_fields(spellings) or self.mentions(spellings)
        return next((each.path for each in found), None)

    def _near(self, spellings: Spellings) -> list[Field]:
        if not self.budget.may_hold(self.lowered, spellings):
            return []
        self.budget.spend(_WORK_PER_GLANCE * len(self.fields))
        anchors = spellings.anchors
        return [each for anchor in anchors for each in self.fields if anchor in each.lowered]


@dataclass(eq=False)
class Result(Document):
    """What a call, a `run.lookup` or an earlier action returned without an error."""

    arguments: Value = None
    is_action: bool = False
    agents_texts: set[str] = field(default_factory=set)
    """What the agent passed to any tool as prose, which a notepad may hand back later."""

    @cached_property
    def asked(self) -> Document:
        return Document(self.arguments, self.place, self.budget)

    @cached_property
    def is_about_one_thing(self) -> bool:
        """Whether the tool was given an identifier, and not only terms to search by."""
        asked = (each for each in self.asked.fields if not each.is_key)
        return any(kind_of(name_of(each.path), each.value) == Kind.IDENTIFIER for each in asked)

    @cached_property
    def says_something(self) -> bool:
        """False if it is empty, says that nothing was found, or only repeats its arguments."""
        leaves = [each for each in self.fields if not each.is_key]
        if len(leaves) <= 4 and any(
            name_of(each.path) in _STATUS_FIELDS
            and len(each.lowered) < 200
            and _NOTHING_FOUND.search(each.lowered)
            for each in leaves
        ):
            return False
        if any(each.path in (("found",), ("exists",)) and each.value is False for each in leaves):
            return False
        asked = {each.lowered for each in self.asked.fields}
        return any(
            each.value is not None
            and each.lowered not in asked
            and not _ABOUT_THE_ANSWER.fullmatch(name_of(each.path))
            and not (each.lowered == "0" and _COUNTS_HITS.fullmatch(name_of(each.path)))
            and not _ACKNOWLEDGEMENT.fullmatch(each.lowered)
            for each in leaves
        )

    def find(self, spellings: Spellings, named: Sequence[Spellings] = ()) -> Path | None:
        """A value that the agent passed in counts only as a field of a record that came back.

        `named` are the action's identifiers.
        """
        whole = self.whole_fields(spellings)
        if named and spellings.amount is not None and spellings.amount % 1 == 0:
            whole = [each for each in whole if not self._is_of_another_hit(each.path, named)]
        mention = next(filter(self._is_the_tools, self.mentions(spellings)), None)
        if not (whole or mention) or not self.says_something:
            return None
        if self.asked.find(spellings) is not None:
            return next((each.path for each in whole if each.path), None)
        return whole[0].path if whole else mention.path if mention else None

    def _is_of_another_hit(self, path: Path, named: Sequence[Spellings]) -> bool:
        """A long list of hits holds most round numbers, as prices of things that nobody chose."""
        items = [at for at, key in enumerate(path) if isinstance(key, int)]
        if not items or self.is_about_one_thing:
            return False
        item = Document(part_at(self.value, path[: items[-1] + 1]), self.place, self.budget)
        kinds = (kind_of(name_of(each.path), each.value) for each in item.fields if not each.is_key)
        return Kind.IDENTIFIER in kinds and not any(map(item.whole_fields, named))

    def _is_the_tools(self, text: Field) -> bool:
        self.budget.spend(len(self.agents_texts) * (1 + len(text.lowered) // 40))
        return not any(own in text.lowered for own in self.agents_texts)
