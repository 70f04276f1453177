"""Check JSON text a span at a time, so that after a change only the spans near it are read again.

A span runs from one place in the syntax to another. It is checked by giving it to the parser
between a made-up opening, which leads to the first place, and a closing that fits only the second.
Valid spans that meet at the same places therefore make valid JSON, wherever they came from.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, NoReturn

import msgspec

from checkpoints.content.parsing.copies import Copy

_SPAN_BYTES = 2048
_MOST_SPANS_AT_ONCE = 32
# This much on each side of a change counts as changed. A card number with its context is shorter.
_MARGIN = 1024
_SPACE = b" \t\r\n"
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_CLOSERS = bytes.maketrans(b"[{", b"]}")
_BETWEEN_CHARACTERS = re.compile(rb"(?<=[^\\]{5})[^\x80-\xbf]")


class Unacceptable(ValueError):
    """The text is not JSON within the limits. The message completes "The text ..."."""


class Limits(NamedTuple):
    depth: int
    values: int


class Place(NamedTuple):
    """Inside a string that is a value, or else after a comma, or at either end of the text."""

    open_brackets: bytes = b""
    in_string: bool = False

    def opening(self) -> bytes:
        inside = b'"' if self.in_string else b"0," if self.open_brackets else b""
        return self.open_brackets.replace(b"{", b'{"":') + inside

    def closing(self) -> bytes:
        # No string may hold a line break, and it ends a number.
        item = {b"[": b"\n0", b"{": b'\n"":0', b"": b""}[self.open_brackets[-1:]]
        return (b'"' if self.in_string else item) + self.open_brackets[::-1].translate(_CLOSERS)


class Span(NamedTuple):
    length: int
    start: Place
    end: Place
    values: int


class Checked(NamedTuple):
    spans: list[Span]
    changed: list[bytes]
    """The text of each stretch that was read, after a quote if it starts inside a string."""


def check(
    text: bytes, limits: Limits, earlier: Sequence[Span] = (), copies: Sequence[Copy] = ()
) -> Checked:
    """Raises `Unacceptable`. `copies` came from a text that had the `earlier` spans."""
    if not text or text[0] in _SPACE or text[-1] in _SPACE:
        raise Unacceptable("is empty, or has space around it")
    if kept := list(_kept(earlier, copies)):
        try:
            return _check_between(text, limits, kept)
        except Unacceptable:
            pass  # What was copied may stand at another depth now, in a text that is valid.
    return _check_between(text, limits, [])


def _kept(spans: Sequence[Span], copies: Sequence[Copy]) -> Iterator[tuple[int, int, list[Span]]]:
    """The spans that lie well within each copy, with their new start and end."""
    edges = [0, *accumulate(span.length for span in spans)]
    for at, source, length in copies:
        first = bisect_left(edges, source + _MARGIN)
        last = bisect_right(edges, source + length - _MARGIN) - 1
        if first < last:
            yield at + edges[first] - source, at + edges[last] - source, list(spans[first:last])


def _check_between(text: bytes, limits: Limits, kept: list[tuple[int, int, list[Span]]]) -> Checked:
    checked = Checked([], [])
    values = sum(span.values for _, _, spans in kept for span in spans)
    at, place = 0, Place()
    for start, end, spans in [*kept, (len(text), len(text), [])]:
        stretch = text[at:start]
        checked.changed.append(b'"' + stretch if place.in_string else stretch)
        for span in _spans(stretch, place, spans[0].start if spans else Place(), limits):
            checked.spans.append(span)
            if (values := values + span.values) > limits.values:
                raise _too_many(limits)
        checked.spans.extend(spans)
        at, place = end, spans[-1].end if spans else Place()
    return checked


def _spans(text: bytes, place: Place, last: Place, limits: Limits) -> Iterator[Span]:
    # Each span has a cost of its own, so a long text gets long ones, until a change splits them.
    usual = max(_SPAN_BYTES, len(text) // _MOST_SPANS_AT_ONCE)
    at, length = 0, usual
    while at < len(text):
        cut = _cut(text, at + length)
        end, values = _read(text[at:cut], place, limits)
        if cut == len(text):
            end = last
        if end is None:
            length *= 2
            continue
        _parse(place.opening() + text[at:cut] + end.closing())
        yield Span(cut - at, place, end, values)
        at, place, length = cut, end, usual


def _cut(text: bytes, at: int) -> int:
    """A position from `at` on that splits no escape or character, and leaves no short rest."""
    last = len(text) - _MARGIN
    if (comma := text.find(b",", at, max(min(at + _SPAN_BYTES, last), 0))) >= 0:
        return comma + 1
    found = _BETWEEN_CHARACTERS.search(text, at, last)
    return found.start() if found else len(text)


def _read(text: bytes, start: Place, limits: Limits) -> tuple[Place | None, int]:
    """The place where the text ends, if any, and its number of values. Both suppose it is valid."""
    plain = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value accounts for up to two strings: its key and itself.
    pieces = (b'"' * start.in_string + plain).split(b'"', 4 * limits.values + 4)
    outline = b"0".join(pieces[::2]).translate(None, _SPACE)
    values = sum(map(outline.count, (b",", b"[", b"{"))) - sum(map(outline.count, (b"[]", b"{}")))
    if values > limits.values or b'"' in pieces[-1]:
        raise _too_many(limits)
    brackets = bytearray(start.open_brackets)
    for bracket in outline.translate(None, _NOT_BRACKETS):
        if bracket in b"[{":
            brackets.append(bracket)
            if len(brackets) > limits.depth:
                raise Unacceptable(f"is nested more than {limits.depth} levels deep")
        elif brackets:
            brackets.pop()
        else:
            raise _not_json()
    if len(pieces) % 2:
        is_place = bool(brackets) and text.endswith(b",")
    else:
        in_same_string = start.in_string and len(pieces) == 2
        is_place = in_same_string or outline.endswith(b":") or not brackets.endswith(b"{")
    return Place(bytes(brackets), len(pieces) % 2 == 0) if is_place else None, values


def _refuse_constant(name: str) -> NoReturn:
    raise _not_json()


_parser = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=_refuse_constant)


def _parse(text: bytes) -> None:
    try:
        decoded = text.decode()
        try:
            # Several times as fast, but it refuses lone surrogates, which a state may hold.
            msgspec.json.decode(text, type=msgspec.Raw)
        except msgspec.DecodeError:
            _parser.decode(decoded)
    except (ValueError, RecursionError):
        raise _not_json() from None


def _not_json() -> Unacceptable:
    return Unacceptable("is not valid JSON in UTF-8")


def _too_many(limits: Limits) -> Unacceptable:
    return Unacceptable(f"holds more than {limits.values:,} values")
