"""The names of the fields in some JSON documents, without the keys that are really data.

A document may use ids, addresses or people's names as its keys. Those are content, and a rule
about one of them would be of no use.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from checkpoints.content.grounds.parameters import words_of
from checkpoints.content.masking.secret_search import secrecy_of_field
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number, Value

ValueKind: TypeAlias = Literal["number", "text", "flag"]
Keys: TypeAlias = tuple[str, ...]

# How many different users a key must have come up for, before it passes for a field's name.
FEWEST_USERS = 3
_MOST_VALUES = 2000
_DEEPEST = 6
# Words, and at most one digit at the end, as in `line1`.
_NAME = re.compile(r"(?=.{1,60}\Z)[^\W\d]+(?:[ -][^\W\d]+)*[0-9]?")
_PROGRAMMERS_NAME = re.compile(r"[a-z][a-zA-Z_]*[0-9]?")


@dataclass(frozen=True)
class FieldName:
    pointer: str
    # In how many of the documents it is.
    count: int
    kind: ValueKind


@dataclass
class _Place:
    documents: set[int] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    kinds: Counter[ValueKind] = field(default_factory=Counter)
    is_in_a_map: bool = False


class FieldNames:
    """With `are_arguments`, the outermost keys are a function's parameters, which code names."""

    def __init__(self, *, are_arguments: bool) -> None:
        self._are_arguments = are_arguments
        self._places: dict[Keys, _Place] = defaultdict(_Place)
        self._people: set[str] = set()
        self.count = 0

    def add(self, document: Value, *, user: str, is_masked: Callable[[str], bool]) -> None:
        self.count += 1
        self._people |= {*words_of(user)}
        walk = zip(range(_MOST_VALUES), _walk(document, (), False, is_masked), strict=False)
        for _, (keys, value, is_in_a_map) in walk:
            place = self._places[keys]
            place.documents.add(self.count)
            place.users.add(user)
            place.is_in_a_map |= is_in_a_map
            if kind := _kind_of(value):
                place.kinds[kind] += 1
            if kind == "text" and keys and "name" in words_of(keys[-1]):
                self._people |= {*words_of(str(value))}

    def names(self, *, for_a_reader: bool) -> list[FieldName]:
        """The commonest first. Whoever may not read runs gets only what is surely a name."""
        found = [
            FieldName(pointers.join(keys), len(place.documents), place.kinds.most_common(1)[0][0])
            for keys, place in self._places.items()
            if keys and place.kinds
            if for_a_reader or all(self._is_surely_a_name(keys[: n + 1]) for n in range(len(keys)))
        ]
        return sorted(found, key=lambda each: (-each.count, each.pointer.count("/"), each.pointer))

    def _is_surely_a_name(self, keys: Keys) -> bool:
        if keys[-1] == pointers.EACH:
            return True
        if not _PROGRAMMERS_NAME.fullmatch(keys[-1]):
            return False
        place, parent = self._places[keys], self._places[keys[:-1]]
        is_usual = 2 * len(place.documents) > len(parent.documents)
        is_widespread = len(place.users) >= FEWEST_USERS
        if self._are_arguments and len(keys) == 1:
            return is_usual or is_widespread
        is_a_person = self._people.issuperset(words_of(keys[-1]))
        return is_usual and is_widespread and not (place.is_in_a_map or is_a_person)


def _walk(
    value: Value, keys: Keys, is_in_a_map: bool, is_masked: Callable[[str], bool]
) -> Iterator[tuple[Keys, Value, bool]]:
    yield keys, value, is_in_a_map
    if len(keys) == _DEEPEST:
        return
    if isinstance(value, list):
        for item in value:
            yield from _walk(item, (*keys, pointers.EACH), False, is_masked)
    elif isinstance(value, dict):
        map_keys = _map_keys(keys, value)
        for key, item in value.items():
            if _NAME.fullmatch(key) and not is_masked(key) and not secrecy_of_field(key, value):
                yield from _walk(item, (*keys, key), key in map_keys, is_masked)


def _map_keys(keys: Keys, fields: dict[str, Value]) -> set[str]:
    """The keys that hold the same kind of thing as their siblings, as a map by person does."""
    kinds = Counter(type(each) for each in fields.values() if each is not None)
    # A lone key has no siblings to go by. In a result or a list's item, it is mostly a field.
    is_named = bool(keys) and keys[-1] != pointers.EACH
    if len(kinds) <= 1 and (len(fields) > 1 or is_named):
        return set(fields)
    shapes = {key: frozenset(each) for key, each in fields.items() if isinstance(each, dict)}
    counts = Counter(shapes.values())
    return {key for key, shape in shapes.items() if counts[shape] > 1}


def _kind_of(value: Value) -> ValueKind | None:
    if isinstance(value, Number):
        return "number"
    return "text" if isinstance(value, str) else "flag" if isinstance(value, bool) else None
