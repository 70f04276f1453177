"""Any value as something to read: `document(state, pointer="", offset=0)`.

Messages become a conversation, records a table, and the rest a tree; see `nodes` for the shapes.
A page's worth comes back, whatever the size. For a `Folded` node or a `More`, call again with
its pointer (and offset): a `More` gives a node of the same kind that holds what follows.
"""

from collections.abc import Iterable
from itertools import islice
from urllib.parse import quote

from checkpoints.content.conversations.messages import Message, Piece, read_conversation
from checkpoints.content.display.nodes import (
    Call,
    Column,
    Conversation,
    Field,
    Fields,
    Folded,
    Node,
    Passage,
    Record,
    Table,
    Text,
    Turn,
)
from checkpoints.content.display.page_pointers import More, find, step
from checkpoints.content.display.phrases import count, cut, gist, html_size, humanise, plain
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.pointers import join
from checkpoints.content.parsing.values import Number, Value

_PAGE_BYTES = 130_000
_MARKUP_OF_A_NODE = 150
_MARKUP_OF_A_LINK = 300
_LEVELS = 4
_ENTRIES, _ENTRIES_ALONE = 50, 200
_CHARACTERS, _CHARACTERS_ALONE, _CHARACTERS_IN_A_CELL = 1200, 10_000, 120
_MOST_COLUMNS = 12
_MOST_MESSAGES = 400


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

    A conversation shows only who said what, so with `every_field` nothing is drawn as one.
    """
    value = unfold(find(state if reveal else Masker(state, known=known).lazily(state), pointer))
    offset = min(max(offset, 0), 10**9)
    writer = _Writer(every_field)
    if value and isinstance(value, dict | list):
        return writer.container(value, pointer, offset, _ENTRIES_ALONE, _LEVELS, _PAGE_BYTES)
    return writer.text(value, pointer, offset, _CHARACTERS_ALONE)


class _Writer:
    """Counts the page's bytes in `spent`. A node stops growing once `spent` reaches `until`."""

    def __init__(self, every_field: bool) -> None:
        self.spent, self._every_field = 0, every_field

    def node(
        self, value: Value, pointer: str, levels: int, until: int, length: int = _CHARACTERS
    ) -> Node:
        value = unfold(value)
        if not value or not isinstance(value, dict | list):
            room = max(until - self.spent, _CHARACTERS_IN_A_CELL)
            return self.text(value, pointer, 0, min(length, room))
        if levels <= 0 or self.spent >= until:
            return self._folded(gist(value, 80), pointer)
        return self.container(value, pointer, 0, _ENTRIES, levels, until)

    def text(self, value: Value, pointer: str, offset: int, length: int) -> Text:
        whole = plain(value)
        if len(whole) - offset < length * 1.2:
            length = len(whole)  # A link to a few more words is longer than they are.
        shown = visible(whole[offset : offset + length])
        self._spend(shown)
        more = self._more(pointer, offset + length, len(whole), "character")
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
        self._spend()
        if isinstance(value, list):
            if not self._every_field and (messages := _messages_for_a_page(value, offset)):
                return self._conversation(messages, len(value), pointer, offset, until)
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
            self._spend(name, raw)
            node = self.node(item, step(pointer, key, position), levels - 1, share)
            fields.append(Field(name, raw, node))
        more = self._more(pointer, offset + len(fields), len(value), "item" if is_list else "field")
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
            self._spend(column.name, column.key)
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
        more = self._more(pointer, offset + len(records), len(items), "row")
        return Table(columns, tuple(records), len(items), more)

    def _conversation(
        self, messages: list[Message], total: int, pointer: str, offset: int, until: int
    ) -> Conversation:
        turns: list[Turn] = []
        for at, message in enumerate(messages[offset : offset + _MOST_MESSAGES], offset):
            loose = [result.content for result in message.results if not result.paired]
            if message.results and not (loose or message.content or message.calls):
                continue
            if turns and self.spent >= until:
                return Conversation(tuple(turns), total, self._more(pointer, at, total, "message"))
            turns.append(self._turn(message, [*loose, *message.content], pointer, at, until))
        more = self._more(pointer, offset + _MOST_MESSAGES, total, "message")
        return Conversation(tuple(turns), total, more)

    def _turn(
        self, message: Message, pieces: list[Piece], pointer: str, at: int, until: int
    ) -> Turn:
        def show(piece: Piece, position: int, levels: int) -> Node:
            return self.node(piece.value, f"{pointer}/{position}{join(piece.path)}", levels, until)

        speaker = message.role.capitalize() + (f" ({cut(message.name, 60)})" * bool(message.name))
        self._spend(speaker, link=f"{pointer}/{at}")
        # A turn may exceed its byte budget a little, so that an ordinary turn is never split.
        stop = until + _PAGE_BYTES // 20
        passages, calls = [], []
        for piece in pieces:
            if self.spent < stop:
                passages.append(Passage(show(piece, at, 2), piece.is_reasoning))
        for call in message.calls:
            if self.spent < stop:
                name, result = cut(call.name, 80), call.result
                self._spend(name)
                arguments = show(call.arguments, at, 3)
                answer = show(result.content, result.position, 1) if result else None
                calls.append(Call(name, arguments, answer, bool(result and result.failed)))
        if rest := len(pieces) + len(message.calls) - len(passages) - len(calls):
            summary = f"The whole message, with {count(rest, 'more part')}"
            passages.append(Passage(self._folded(summary, f"{pointer}/{at}"), False))
            # A result is shown with its call. If the call was left out, it needs its own turn.
            for call in message.calls[len(calls) :]:
                if call.result:
                    call.result.paired = False
        return Turn(at + 1, message.role, speaker, tuple(passages), tuple(calls), f"{pointer}/{at}")

    def _folded(self, summary: str, pointer: str) -> Folded:
        self._spend(summary, link=pointer)
        return Folded(summary, pointer)

    def _more(self, pointer: str, offset: int, total: int, noun: str) -> More | None:
        if offset >= total:
            return None
        self._spend(link=pointer)
        return More(pointer, offset, count(total - offset, f"more {noun}"))

    def _spend(self, *texts: str, link: str | None = None) -> None:
        self.spent += _MARKUP_OF_A_NODE + html_size(*texts)
        if link is not None:
            # Percent-encoded, and written twice: for htmx and for a browser without scripts.
            self.spent += _MARKUP_OF_A_LINK + 2 * len(quote(link, safe=""))


def _messages_for_a_page(items: list[Value], offset: int) -> list[Message] | None:
    """Reads on to the end only if a call on the page has no result close by."""
    messages = read_conversation(items[: offset + 2 * _MOST_MESSAGES]) or []
    page = messages[offset : offset + _MOST_MESSAGES]
    if len(messages) < len(items) and not all(call.result for one in page for call in one.calls):
        return read_conversation(items)
    return messages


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
