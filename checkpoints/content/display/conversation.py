"""A page's worth of a list of messages, for `document`.

Chunks of a stream are shown as they were saved. The state is masked before it gets here, so
joining them could spell out a card number that the masker never saw whole.
"""

from typing import TYPE_CHECKING

from checkpoints.content.conversations.blocks import Piece
from checkpoints.content.conversations.messages import Message, ToolResult, by_name
from checkpoints.content.conversations.reading import read_conversation
from checkpoints.content.conversations.results import is_error
from checkpoints.content.display.nodes import Call, Conversation, Field, Fields, Passage, Turn
from checkpoints.content.display.page_pointers import follow
from checkpoints.content.display.phrases import count, cut, humanise
from checkpoints.content.parsing.values import Value

if TYPE_CHECKING:
    from checkpoints.content.display.document import Writer

_MOST_MESSAGES = 400
_MOST_OTHER_FIELDS = 20
# A turn may exceed the page's bytes by this much, so that an ordinary turn is never split.
_SLACK_BYTES = 6500


class ConversationWriter:
    def __init__(self, writer: "Writer", items: list[Value], pointer: str, until: int) -> None:
        self._writer, self._items, self._pointer, self._until = writer, items, pointer, until

    @property
    def _has_room(self) -> bool:
        return self._writer.spent < self._until + _SLACK_BYTES

    def page(self, offset: int) -> Conversation:
        turns: list[Turn] = []
        end, is_cut_short = offset + _MOST_MESSAGES, False
        for message in self._messages(offset):
            if message.role == "tool" and all(result.paired for result in message.results):
                continue
            # One saved message may hold several turns, and a page ends only between messages.
            is_next_message = bool(turns) and turns[-1].number <= message.position
            if is_next_message and self._writer.spent >= self._until:
                end = message.position
                break
            if not is_cut_short:
                is_cut_short = not self._has_room
                turns.append(self._turn(message))
        total = len(self._items)
        return Conversation(
            tuple(turns), total, self._writer.more(self._pointer, end, total, "message")
        )

    def _messages(self, offset: int) -> list[Message]:
        """Reads on to the end only if a call on the page has no result close by."""

        def page(end: int) -> list[Message]:
            messages = read_conversation(self._items[:end])
            return [each for each in messages if 0 <= each.position - offset < _MOST_MESSAGES]

        near = page(end := offset + 2 * _MOST_MESSAGES)
        if end >= len(self._items) or all(call.result for each in near for call in each.calls):
            return near
        return page(len(self._items))

    def _turn(self, message: Message) -> Turn:
        at, saved = message.position, f"{self._pointer}/{message.position}"
        speaker = message.role.capitalize() + (f" ({cut(message.name, 60)})" * bool(message.name))
        self._writer.spend(speaker, link=saved)
        loose = [result for result in message.results if not result.paired]
        passages = [self._passage(each, message) for each in message.content if self._has_room]
        attachments = [self._label(each, 200) for each in message.attachments if self._has_room]
        calls = [self._call(each.name, None, each, at) for each in loose if self._has_room]
        for call in message.calls:
            if self._has_room:
                calls.append(self._call(call.name, call.arguments, call.result, at))
            elif call.result:
                # A result is shown with its call. If the call is left out, it needs its own turn.
                call.result.paired = False
        parts = len(message.content) + len(message.attachments) + len(loose) + len(message.calls)
        if rest := parts - len(passages) - len(attachments) - len(calls):
            summary = f"The whole message, with {count(rest, 'more part')}"
            passages.append(Passage(self._writer.folded(summary, saved), False))
        shown = tuple(passages), tuple(calls), saved, tuple(attachments)
        return Turn(at + 1, message.role, speaker, *shown, self._other(message.other, at))

    def _passage(self, piece: Piece, message: Message) -> Passage:
        pointer = self._link(piece, message.position)
        if message.role == "user":
            # JSON that a user typed stays text, so that it cannot pass for a tool's result.
            return Passage(self._writer.excerpt(piece.value, pointer, self._until), False)
        return Passage(self._writer.node(piece.value, pointer, 2, self._until), piece.is_reasoning)

    def _call(self, name: str, arguments: Piece | None, result: ToolResult | None, at: int) -> Call:
        name, node, until = self._label(name, 80), self._writer.node, self._until
        given = node(arguments.value, self._link(arguments, at), 3, until) if arguments else None
        if result is None:
            return Call(name, given, None, False)
        answer = node(result.content.value, self._link(result.content, result.position), 1, until)
        saved = "" if result.position == at else f"{self._pointer}/{result.position}"
        self._writer.spend(link=saved)
        other = self._other(result.other, result.position)
        return Call(name, given, answer, is_error(result), result.position + 1, saved, other)

    def _other(self, pieces: list[Piece], at: int) -> Fields | None:
        fields: list[Field] = []
        for key, piece in by_name(pieces).items():
            if len(fields) == _MOST_OTHER_FIELDS or not self._has_room:
                rest = self._writer.folded("The whole message", f"{self._pointer}/{at}")
                fields.append(Field(count(len(pieces) - len(fields), "more field"), "", rest))
                break
            name, raw = humanise(key), cut(key, 80)
            self._writer.spend(name, name, raw)
            node = self._writer.node(piece.value, self._link(piece, at), 2, self._until)
            fields.append(Field(name, raw, node))
        return Fields(tuple(fields), False, None) if fields else None

    def _label(self, text: str, limit: int) -> str:
        self._writer.spend(label := cut(text, limit))
        return label

    def _link(self, piece: Piece, at: int) -> str:
        return f"{self._pointer}/{at}{follow(self._items[at], piece.path)[1]}"
