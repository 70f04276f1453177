"""Any value as something to read: `document(state, pointer="", offset=0)`.

Messages become a conversation, records a table, and the rest a tree; see `nodes` for the shapes.
A page's worth comes back, whatever the size. For a `Folded` node or a `More`, call again with
its pointer (and offset): a `More` gives a node of the same kind that holds what follows.
"""

from collections.abc import Iterable
from itertools import islice
from urllib.parse import quote

from checkpoints.content.conversations.reading import is_conversation
from checkpoints.content.display.conversation import ConversationWriter
from checkpoints.content.display.nodes import (
    Column,
    Field,
    Fields,
    Folded,
    Node,
    Record,
    Table,
    Text,
)
from checkpoints.content.display.page_pointers import More, find, step
from checkpoints.content.display.phrases import count, cut, gist, html_size, humanise, plain
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import describe_media, with_media_described
from checkpoints.content.parsing.values import Number, Value

_PAGE_BYTES = 130_000
_MARKUP_OF_A_NODE = 150
_MARKUP_OF_A_LINK = 300
_LEVELS = 4
_ENTRIES, _ENTRIES_ALONE = 50, 200
_CHARACTERS, _CHARACTERS_ALONE, _CHARACTERS_IN_A_CELL = 1200, 10_000, 120
_MOST_COLUMNS = 12


@unfolding()
def document(
    state: Value,
    pointer: str = "",
    offset: int = 0,
    *,
    reveal: bool = False,
    every_field: bool = False,
    known: Iterable[str] = (),
) -> Node:
    """Masked unless `reveal`. Raises `LookupError` if nothing is at `pointer`.

    With `every_field`, nothing is drawn as a conversation and no file's data is left out.
    """
    value = unfold(find(state if reveal else Masker(state, known=known).lazily(state), pointer))
    offset = min(max(offset, 0), 10**9)
    writer = Writer(every_field)
    if value and isinstance(value, dict | list):
        return writer.container(value, pointer, offset, _ENTRIES_ALONE, _LEVELS, _PAGE_BYTES)
    return writer.text(value, pointer, offset, _CHARACTERS_ALONE)


class Writer:
    """Counts the page's bytes in `spent`. A node stops growing once `spent` reaches `until`."""

    def __init__(self, every_field: bool) -> None:
        self.spent, self._every_field = 0, every_field

    def node(
        self, value: Value, pointer: str, levels: int, until: int, length: int = _CHARACTERS
    ) -> Node:
        value = unfold(value)
        if not value or not isinstance(value, dict | list):
            return self.excerpt(value, pointer, until, length)
        if levels <= 0 or self.spent >= until:
            return self.folded(gist(value, 80), pointer)
        return self.container(value, pointer, 0, _ENTRIES, levels, until)

    def excerpt(self, value: Value, pointer: str, until: int, length: int = _CHARACTERS) -> Text:
        room = max(until - self.spent, _CHARACTERS_IN_A_CELL)
        return self.text(value, pointer, 0, min(length, room))

    def text(self, value: Value, pointer: str, offset: int, length: int) -> Text:
        whole = plain(value)
        if not self._every_field:
            if description := describe_media(whole):
                self.spend(description)
                return Text(description, "word")
            whole = with_media_described(whole)
        if len(whole) - offset < length * 1.2:
            length = len(whole)  # A link to a few more words is longer than they are.
        shown = visible(whole[offset : offset + length])
        self.spend(shown)
        more = self.more(pointer, offset + length, len(whole), "character")
        if isinstance(value, Number):
            return Text(shown, "number", more)
        return Text(shown, "string" if value and isinstance(value, str) else "word", more)

    def container(
        self,
        value: dict[str, Value] | list[Value],
        pointer: str,
        offset: int,
        most: int,
        levels: int,
        until: int,
    ) -> Node:
        self.spend()
        if isinstance(value, list):
            is_expected = pointer.endswith("/messages")
            if not self._every_field and is_conversation(value, is_expected=is_expected):
                return ConversationWriter(self, value, pointer, until).page(offset)
            sample = value[:_ENTRIES_ALONE] + value[max(offset, _ENTRIES_ALONE) : offset + most]
            if keys := _column_keys(sample):
                return self._table(value, keys, pointer, offset, most, until)
        is_list = isinstance(value, list)
        page: list[tuple[str | int, Value]] = (
            [(key, value[key]) for key in islice(value, offset, offset + most)]
            if isinstance(value, dict)
            else list(enumerate(value[offset : offset + most], offset))
        )
        large = sum(isinstance(item, dict | list) for _, item in page)
        fields: list[Field] = []
        for position, (key, item) in enumerate(page, offset):
            if fields and self.spent >= until:
                break
            # One long field must leave room for those after it.
            room = until - self.spent - (offset + len(page) - position) * _MARKUP_OF_A_LINK
            share = self.spent + room * 9 // (5 * min(max(large, 1), 3) + 5)
            large -= isinstance(item, dict | list)
            name = f"{position + 1:,}" if is_list else humanise(key)
            raw = cut(str(key), 80)
            self.spend(name, raw)
            node = self.node(item, step(pointer, key, position), levels - 1, share)
            fields.append(Field(name, raw, node))
        more = self.more(pointer, offset + len(fields), len(value), "item" if is_list else "field")
        return Fields(tuple(fields), is_list, more)

    def _table(
        self, items: list[Value], keys: list[str], pointer: str, offset: int, most: int, until: int
    ) -> Table:
        page = [item for item in items[offset : offset + most] if isinstance(item, dict)]
        columns = tuple(
            Column(
                humanise(key),
                cut(key, 80),
                all(isinstance(item.get(key), Number | None) for item in page),
            )
            for key in keys
        )
        for column in columns:
            self.spend(column.name, column.key)
        records: list[Record] = []
        for at, item in enumerate(page, offset):
            if records and self.spent >= until:
                break
            cells = {
                key: self.node(
                    cell, step(f"{pointer}/{at}", key, position), 0, until, _CHARACTERS_IN_A_CELL
                )
                for position, (key, cell) in enumerate(item.items())
            }
            self.spent += 20 * len(keys)
            records.append(Record(at + 1, tuple(cells.get(key) for key in keys)))
        more = self.more(pointer, offset + len(records), len(items), "row")
        return Table(columns, tuple(records), len(items), more)

    def folded(self, summary: str, pointer: str) -> Folded:
        self.spend(summary, link=pointer)
        return Folded(summary, pointer)

    def more(self, pointer: str, offset: int, total: int, noun: str) -> More | None:
        if offset >= total:
            return None
        self.spend(link=pointer)
        return More(pointer, offset, count(total - offset, f"more {noun}"))

    def spend(self, *texts: str, link: str | None = None) -> None:
        self.spent += _MARKUP_OF_A_NODE + html_size(*texts)
        if link is not None:
            # Percent-encoded, and written twice: for htmx and for a browser without scripts.
            self.spent += _MARKUP_OF_A_LINK + 2 * len(quote(link, safe=""))


def _column_keys(items: list[Value]) -> list[str]:
    """The keys of a list of records that mostly share them, and otherwise none."""
    keys: dict[str, None] = {}
    filled = 0
    for item in items:
        if not isinstance(item, dict):
            return []
        keys.update(dict.fromkeys(item))
        filled += len(item)
        if len(keys) > _MOST_COLUMNS:
            return []
    return list(keys) if len(items) > 1 and filled * 2 > len(keys) * len(items) else []
