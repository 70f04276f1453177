"""Tools' results: which call each one answers, and whether it is an error."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from checkpoints.content.conversations.blocks import Block, Piece, holds_something
from checkpoints.content.conversations.messages import Message, ToolResult
from checkpoints.content.parsing.embedded_json import unfold

_ERROR_TEXT = re.compile(
    r"\s*(?:(?i:error|exception)(?::|\s*$)|[\w.]*(?:Error|Exception)[:(]"
    r"|Error (?:executing|invoking|calling|running|while|-) |(?i:error) [45][0-9]{2}\b|Failed to "
    r"|An error occurred|Traceback \(most recent call last\))"
)
_MAY_TELL_OF_A_FAILURE = re.compile(r'rror|"(?:ok|success|status_?[cC]ode)"|"failed"')
_LONGEST_ERROR_OBJECT = 20_000
# A record that has other fields beside `error` tells of a failure, and is not one itself.
_ABOUT_AN_ERROR = re.compile(
    r"(?i)error.*|message|code|status(?:_?code)?|details?|reason|hint|type|ok|success"
    r"|body|timestamp|retryable|suggestions?"
)
_AN_ID = re.compile(r"(?:.*_)?id|.*Id")
_HTTP_FAILURE = re.compile(r"[45][0-9]{2}")


class _Call(Protocol):
    id: str
    name: str


Call = TypeVar("Call", bound=_Call)


class OpenCalls(Generic[Call]):
    """Ids can repeat or be missing, so a result answers the first open call of the latest turn."""

    def __init__(self) -> None:
        self._calls: list[Call | None] = []
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, calls: Sequence[Call]) -> None:
        for call in reversed(calls):
            own = ("id", call.id) if call.id else ("no id", call.name)
            for key in (own, ("name", call.name), ("any", "")):
                self._places[key].append(len(self._calls))
            self._calls.append(call)

    def answered_by(self, result: ToolResult) -> Call | None:
        if result.call_id:
            return self._take("id", result.call_id) or self._take("no id", result.name)
        return self._take("name", result.name) if result.name else self._take("any", "")

    def recast(self, message: Message) -> None:
        """Make a result of a message that only a waiting call shows to be one."""
        if message.may_answer and self._first("id", message.may_answer) is not None:
            result = ToolResult(message.may_answer, "", message.content.pop(), other=message.other)
            result.position = message.position
            message.results.append(result)
            message.role, message.other = "tool", []

    def _take(self, *key: str) -> Call | None:
        if (at := self._first(*key)) is None:
            return None
        call, self._calls[at] = self._calls[at], None
        return call

    def _first(self, by: str, value: str) -> int | None:
        places = self._places[by, value]
        while places and self._calls[places[-1]] is None:
            places.pop()
        return places[-1] if places else None


def unwrapped(content: Piece) -> Piece:
    """What a lone text or JSON block holds, if it holds nothing else."""
    match content.value:
        case [dict(fields)]:
            block = Block(fields, (*content.path, 0))
            is_plain = block.kind in ("text", "input_text", "json") or len(fields) == 1
            if is_plain and (inner := block.take("text", "json")) and not any(block.rest()):
                return inner
    return content


def is_error(result: ToolResult) -> bool:
    """The format's flag, or a result that plainly is an error."""
    value = result.content.value
    if result.is_flagged or (isinstance(value, str) and _ERROR_TEXT.match(value[:200])):
        return True
    if isinstance(value, str) and len(value) < _LONGEST_ERROR_OBJECT:
        value = unfold(value) if _MAY_TELL_OF_A_FAILURE.search(value) else value
    if not isinstance(value, dict):
        return False
    fields = Block(value)
    if fields.flag("is_error") or fields.kind.endswith("_tool_result_error"):
        return True
    if fields.peek("ok", "success") is True:
        return False
    if value.get("error") and (
        fields.peek("ok", "success") is False or value.get("status") == "error"
    ):
        return True
    has_failed = value.get("status") in ("error", "failed")
    is_refusal = (
        value.get("error")
        or fields.peek("ok", "success") is False
        or _HTTP_FAILURE.fullmatch(str(fields.peek("status_code")))
    )
    # An error may repeat the id that was asked for, but an id with a status is a record.
    may_echo = not isinstance(value.get("status"), str)
    return bool(is_refusal or has_failed) and all(
        _ABOUT_AN_ERROR.fullmatch(key)
        or not holds_something(value[key])
        or (may_echo and _AN_ID.fullmatch(key))
        for key in value
    )
