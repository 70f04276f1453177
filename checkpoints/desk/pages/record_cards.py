"""The records that bear on an action, with their plain facts first and their lists after them."""

from typing import NamedTuple

from checkpoints.content.display.phrases import humanise
from checkpoints.content.grounds.outline import Outline, outline
from checkpoints.content.grounds.shown import Record
from checkpoints.desk.pages.places import Origin, Places

_OPEN_CARDS = 2
_MOST_FIELDS = 60
# Two facts share a line if each has no more characters than this.
_SHORT = 20
# The lines of lists that a card shows unfolded, so that the next card starts on the same screen.
_OPEN_LINES = 8
_LINE = 66


class RecordField(NamedTuple):
    name: str
    outline: Outline
    would_change: bool
    is_folded: bool = False


class RecordCard(NamedTuple):
    title: str
    origin: Origin
    facts: list[RecordField]
    parts: list[RecordField]
    is_open: bool
    is_shortened: bool
    acted_on_since: str


def record_cards(records: list[Record], places: Places) -> list[RecordCard]:
    telling = [*records[:1], *(each for each in records[1:] if not _repeats(each, records[0]))]
    return [_card(each, places, at < _OPEN_CARDS) for at, each in enumerate(telling)]


def _repeats(record: Record, main: Record) -> bool:
    """Such as the main record's own line in a list."""
    part, whole = record.value, main.value
    if not isinstance(part, dict) or not isinstance(whole, dict):
        return False
    return all(key in whole and whole[key] == item for key, item in part.items())


def _card(record: Record, places: Places, is_open: bool) -> RecordCard:
    value, origin = record.value, places.of_result(record.place)
    fields = [*value.items()] if isinstance(value, dict) else [("result", value)]
    changed = {each.field[0] for each in record.changes}
    facts, parts, room = [], [], _OPEN_LINES
    for key, item in fields[:_MOST_FIELDS]:
        if record.relation == "subject" and item == record.identifier and len(fields) > 1:
            continue  # The card's title says it.
        field = RecordField(humanise(key), outline(item), key in changed)
        lines = field.outline.lines
        if not (item and isinstance(item, dict | list)) and len(lines[0][0].text) <= _SHORT:
            facts.append(field)
            continue
        # A list that would change stands beside the parameters already.
        height = field.outline.height(_LINE)
        is_folded = len(lines) > 1 and (height > room or field.would_change)
        room -= 1 if is_folded else height
        parts.append(field._replace(is_folded=is_folded))
    if record.relation == "subject":
        title = f"The record: {outline(record.identifier).lines[0][0].text}"
    else:
        title, origin = origin.words or "A look-up", origin._replace(words="")
    is_shortened = record.is_shortened or len(fields) > _MOST_FIELDS
    acted_on = humanise(record.acted_on_since) if record.acted_on_since else ""
    return RecordCard(title, origin, facts, parts, is_open, is_shortened, acted_on)
