"""The look-ups that bear on an action, and the values in them that it would change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.documents import Document, Result, part_at
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.parameters import (
    Kind,
    Parameter,
    amount_of,
    kind_of,
    name_of,
    same_name,
    words_of,
)
from checkpoints.content.grounds.shown import Change, Place, Record, Relation
from checkpoints.content.grounds.spellings import Spellings
from checkpoints.content.parsing.values import Value, canonical, same_meaning

MOST_RECORDS = 5
_MOST_CANDIDATES = 12
_MOST_ITEMS = 50
_MOST_VALUES = 500
_LONGEST_TEXT = 20_000
_WORK_PER_NAME = 60


@dataclass(frozen=True)
class Reading:
    """The part of a result that is about one identifier."""

    result: Result
    path: Path
    value: Value
    identifier: Value
    closeness: int
    """2 if the tool was asked for it, 1 if it is the object's own id, 0 if only a field of it."""


def readings_of(identifier: Spellings, evidence: Evidence) -> list[Reading]:
    """The best first. An id that a result merely lists was not read."""
    found = filter(None, (_reading(each, identifier) for each in evidence.results))
    return sorted(
        islice(found, 4 * _MOST_CANDIDATES),
        key=lambda each: (
            not each.closeness,
            each.result.is_action,
            -each.closeness,
            not _is_named_for(identifier, each.result.place.name),
            not isinstance(each.value, dict),
        ),
    )


def _is_named_for(identifier: Spellings, tool: str) -> bool:
    """`get_order` reads an order, and `get_order_tracking` only something about it."""
    nouns = {*words_of(tool)[1:]} - {"by", "id", "detail", "info", "record", "profile"}
    return bool(nouns) and nouns <= {*words_of(identifier.name)}


def _reading(result: Result, identifier: Spellings) -> Reading | None:
    given = (each for each in result.asked.fields if each.lowered == str(identifier.value))
    others = [identifier.is_of_another_kind(name_of(each.path)) for each in given]
    if others and all(others):
        return None
    was_asked = bool(result.asked.whole_fields(identifier))
    fields = result.whole_fields(identifier)
    if not (was_asked or fields) or not result.says_something:
        return None
    readings = [Reading(result, (), result.value, identifier.value, 2)] if was_asked else []
    for each in fields[:_MOST_CANDIDATES]:
        path = each.path if each.is_key else each.path[:-1]
        value = part_at(result.value, path)
        if not each.path or not isinstance(value, dict) or len(value) < 2 - each.is_key:
            continue
        is_own = each.is_key or each.path[-1] in ("id", next(iter(value)))
        is_the_answer = was_asked and not any(isinstance(key, int) for key in path[1:])
        if is_the_answer and _is_all_there_is(result.value, path):
            return Reading(result, path, value, identifier.value, 2)
        readings.append(Reading(result, path, value, identifier.value, int(is_own)))
    return max(readings, key=lambda each: each.closeness, default=None)


def _is_all_there_is(value: Value, path: Path) -> bool:
    """Whether what lies around `path` is only a wrapper, as in `{"ok": true, "order": {...}}`."""
    for key in path:
        if isinstance(value, dict | list) and len(value) > (1 if isinstance(value, list) else 2):
            return False
        value = part_at(value, (key,))
    return True


def records_for(
    subject: Parameter | None, parameters: list[Parameter], evidence: Evidence
) -> list[Record]:
    """The action's own record, those of other things that it names, and those linked to it."""
    chosen: dict[object, tuple[Reading, Relation]] = {}

    def add(readings: list[Reading], relation: Relation) -> None:
        for each in readings:
            # Asking again gives a newer copy of the same record, and the newest comes first.
            key = each.result.place.name, canonical(each.result.arguments), each.path
            chosen.setdefault(key, (each, relation))

    about = readings_of(Spellings.of(subject), evidence) if subject else []
    main = about[0] if about and about[0].closeness else None
    main = main or next((each for each in about if not each.path), None)
    others = [each for each in about if each is not main and not each.result.is_action]
    add([main] if main else [], "subject")
    named = [each for each in parameters if each.kind == Kind.IDENTIFIER and each is not subject]
    parts: list[Reading] = []
    for parameter in named[:_MOST_CANDIDATES]:
        best = [
            each for each in readings_of(Spellings.of(parameter), evidence)[:1] if each.closeness
        ]
        add([each for each in best if each.closeness == 2], "named")
        parts += filter(_stands_alone, best)
    for identifier in _identifiers_in(main.value if main else None, nested=False):
        linked = readings_of(identifier, evidence)[:1]
        add([each for each in linked if each.closeness == 2], "linked")
    add([each for each in others if each.closeness == 2], "linked")
    whole = {each.result for each, _ in chosen.values()}
    add([each for each in parts if each.result not in whole], "named")
    owned = [each for each in others if each.result not in whole][:_MOST_CANDIDATES]
    add(sorted(owned, key=lambda each: -_named_by_user(each, evidence))[:2], "linked")
    return [_record(*each, evidence) for each in islice(chosen.values(), MOST_RECORDS)]


def _stands_alone(reading: Reading) -> bool:
    """A hit of a search does, and a line in the history of another record does not."""
    is_line = any(isinstance(key, int) for key in reading.path)
    return not (is_line and reading.result.is_about_one_thing)


def _identifiers_in(value: Value, *, nested: bool, name: str = "") -> Iterator[Spellings]:
    if isinstance(value, dict | list) and (nested or not name):
        items = (
            value.items() if isinstance(value, dict) else ((name or " ", each) for each in value)
        )
        found = (_identifiers_in(item, nested=nested, name=key) for key, item in islice(items, 30))
        yield from islice((each for some in found for each in some), _MOST_CANDIDATES)
    elif name and kind_of(name, value) == Kind.IDENTIFIER:
        yield Spellings(name, value, Kind.IDENTIFIER)


def _named_by_user(reading: Reading, evidence: Evidence) -> int:
    """How many of the record's identifiers the user has written lately."""
    said = [turn.text[:2000] for turn in evidence.turns[-60:] if turn.role == "user"]
    text = "\n".join(said)
    lowered, budget = text.lower(), evidence.budget
    return sum(
        budget.may_hold(lowered, each) and budget.holds(text, each)
        for each in _identifiers_in(reading.value, nested=True)
    )


def _record(reading: Reading, relation: Relation, evidence: Evidence) -> Record:
    place = reading.result.place
    value = _shortened(reading.value, [_MOST_VALUES])
    is_main = relation == "subject"
    return Record(
        place.name,
        value,
        replace(place, path=(*place.path, *reading.path)),
        relation,
        reading.identifier,
        acted_on_since=_acted_on_since(reading, evidence) if is_main else "",
        is_shortened=value != reading.value,
    )


def _shortened(value: Value, room: list[int], depth: int = 0) -> Value:
    """A long text is left out whole, since a secret that is cut in two could not be masked."""
    room[0] -= 1 + (len(value) // 200 if isinstance(value, str) else 0)
    if isinstance(value, dict | list) and depth and (room[0] <= 0 or depth > 12):
        return f"({len(value):,} items)"
    if isinstance(value, dict):
        fields = islice(value.items(), 4 * _MOST_ITEMS)
        return {key: _shortened(item, room, depth + 1) for key, item in fields}
    if isinstance(value, list):
        return [_shortened(item, room, depth + 1) for item in value[:_MOST_ITEMS]]
    if isinstance(value, str) and len(value) > (_LONGEST_TEXT if room[0] > 0 else 200):
        return f"({len(value):,} characters)"
    return value


def _acted_on_since(reading: Reading, evidence: Evidence) -> str:
    place, identifier = reading.result.place, Spellings("", reading.identifier, Kind.IDENTIFIER)
    for attempt in reversed(evidence.attempts):
        if attempt.id == place.action_id or attempt.released_at_seq < place.seq:
            break
        params = Document(attempt.params, Place(), evidence.budget)
        if attempt.error is None and params.whole_fields(identifier):
            return attempt.name
    return ""


def changes_to(record: Value, params: Value, path: Path = (), at: Path = ()) -> Iterator[Change]:
    """The parameters that differ from the record's fields of the same name."""
    if not isinstance(record, dict) or not isinstance(params, dict):
        return
    for name, after in islice(params.items(), _MOST_ITEMS):
        if (found := _field_named(record, name)) is None:
            # An update often comes wrapped, as in `{"id": ..., "changes": {...}}`.
            if not path:
                yield from changes_to(record, after, (name,))
            continue
        before = part_at(record, found)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from changes_to(before, after, (*path, name), (*at, *found))
        elif not _is_another_shape(before, after) and not _agrees(name, before, after):
            yield Change((*path, name), (*at, *found), before, after)


def _is_another_shape(before: Value, after: Value) -> bool:
    """A list and an object are different things, though they have one name."""
    both = before, after
    return all(any(isinstance(each, kind) for each in both) for kind in (dict, list))


def _field_named(record: dict[str, Value], name: str) -> Path | None:
    """At the top of the record, or else in just one of its objects."""
    bare = name.removeprefix("new_")
    top = [(key,) for key in record if same_name(key, name) or same_name(key, bare)]
    inner = [
        (outer, key)
        for outer, part in record.items()
        if isinstance(part, dict)
        for key in part
        if same_name(key, bare)
    ]
    return top[0] if top else inner[0] if len(inner) == 1 else None


def _agrees(name: str, before: Value, after: Value) -> bool:
    """A record may say more about an item than the parameters do, or spell a value otherwise."""
    if isinstance(before, list) and isinstance(after, list):
        pairs = zip(before, after, strict=False)
        return len(before) == len(after) and all(_agrees(name, *pair) for pair in pairs)
    if isinstance(before, dict) and isinstance(after, dict):
        shared = before.keys() & after.keys()
        return bool(shared) and all(_agrees(key, before[key], after[key]) for key in shared)
    if same_meaning(before, after):
        return True
    if (kind := kind_of(name, after)) == Kind.IDENTIFIER:
        return Spellings(name, after, kind).is_field((name,), before)
    is_number = kind in (Kind.AMOUNT, Kind.NUMBER) and str(before)[:1] != "-" != str(after)[:1]
    return is_number and amount_of(name, before) == amount_of(name, after)


def field_for(parameter: Parameter, params: Value, record: Document) -> Path | None:
    """Where the record holds the parameter's value under its name, and of the same item."""

    def lists_in(path: Path) -> list[str]:
        return [name_of(path[:at]) for at, key in enumerate(path) if isinstance(key, int)]

    for each in record.whole_fields(Spellings.of(parameter)):
        # A quantity of 1 somewhere in a list says nothing about the quantity that is asked for.
        is_apart = parameter.kind == Kind.ORDINARY and lists_in(each.path) != lists_in(
            parameter.path
        )
        if each.is_key or is_apart or not same_name(name_of(each.path), parameter.name):
            continue
        if _is_of_one_item(parameter, params, each.path, record):
            return each.path
    return None


def _is_of_one_item(parameter: Parameter, params: Value, field: Path, record: Document) -> bool:
    """Items of lists are the same if their identifiers agree, or without any, all their fields."""
    own, held = _item_around(parameter.path), _item_around(field)
    if not held:
        return not own or parameter.kind == Kind.IDENTIFIER
    asked, item = part_at(params, own or parameter.path[:-1]), part_at(record.value, held)
    if not isinstance(asked, dict) or not isinstance(item, dict):
        return True
    names, keys = ([*islice(each, _MOST_ITEMS)] for each in (asked, item))
    record.budget.spend(_WORK_PER_NAME * len(names) * len(keys))
    shared = {name: item[key] for name in names for key in keys if same_name(name, key)}
    identifiers = [name for name in shared if kind_of(name, asked[name]) == Kind.IDENTIFIER]
    if identifiers[:1] == [parameter.name]:
        return True
    return all(_agrees(name, shared[name], asked[name]) for name in identifiers or shared)


def _item_around(path: Path) -> Path:
    """The path of the innermost item of a list that has the value as a field. Empty if none has."""
    ends = [at for at, key in enumerate(path[:-1], 1) if isinstance(key, int)]
    return path[: ends[-1]] if ends else ()
