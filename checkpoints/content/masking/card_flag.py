"""Whether raw JSON holds a card number, found without parsing it."""

import re
from collections.abc import Iterable

from checkpoints.content.masking.cards import CONTEXT, OTHER_DIGIT, card_spans
from checkpoints.content.masking.scan_cache import CleanPieceCache

# Raw JSON is first reduced to its shape: 0 for a digit, a space for any byte that can be part
# of a gap or of its escape. Only stretches with twelve digits close together are then read.
_SHAPES = (
    dict.fromkeys(b"0123456789", "0")
    | dict.fromkeys(b" -\\uabcdefABCDEF,/_|+nrt", " ")
    | {ord("."): "."}
)
_SHAPE = "".join(_SHAPES.get(byte, "x" if byte < 128 else " ") for byte in range(256)).encode()
_CROWDED = re.compile(
    rb"0000(?<!00000)(?<!0\.0000)(?=[0 .]{0,24}?0000[0 .]{0,24}?0000)(?:[ .]{0,24}+0++)*+"
)
_SPACED_OUT = re.compile(rb"0 0(?:0 00 00 00 00 00 00| 0 0 0 0 0 0 0 0 0 0 0 0 0)[ 0]*+")
_PROMISING = re.compile(rb"(?<![0-9])[2-689](?:[0-9]{3}|[0-9]?[ -][0-9])|u00")
_ESCAPE_OF_NO_DIGIT = re.compile(rb"\\u(?!003[0-9])[0-9a-fA-F]{4}")
_THIRTEEN_DIGITS = b"0" * 13
_LONG_NUMBER = re.compile(rb"[2-689](?<![0-9.][0-9])[0-9]{12,}+(?:\.[0-9]++)?")
_ESCAPED_DIGIT = "u(?:[fF]{2}1[0-9]|06[6fF][0-9]|09[6eE][6-9a-fA-F]|0[eE]5[0-9])"
_CROWDED_ESCAPED_DIGITS = re.compile(
    rf"\\{_ESCAPED_DIGIT}(?:\\{{1,8}}+{_ESCAPED_DIGIT}){{3}}.{{0,20}}?{_ESCAPED_DIGIT}"
)
_CROWDED_OTHER_DIGITS = re.compile(OTHER_DIGIT.pattern * 4 + r".{0,5}?\d")

_clean_pieces = CleanPieceCache()


def holds_card_data(data: bytes) -> bool:
    """Whether JSON text holds a card number. Cheap enough for every save: it does not parse."""
    for piece in _clean_pieces.pieces_to_scan(data):
        if _holds_card(piece):
            return True
        _clean_pieces.add(piece)
    return False


def _holds_card(data: bytes) -> bool:
    shape = data.translate(_SHAPE)
    return (
        _holds_card_at(data, _CROWDED.finditer(shape))
        or _holds_card_at(data, _SPACED_OUT.finditer(shape))
        or _holds_card_in_other_digits(data)
    )


def _holds_card_at(data: bytes, stretches: Iterable[re.Match[bytes]]) -> bool:
    counted = quotes = 0
    for found in stretches:
        start, end = found.span()
        stretch = data[max(start - 6, 0) : end]
        if b"\\u" in stretch:
            # The digits of escapes crowd together too, as in any Chinese or Japanese text.
            stretch = _ESCAPE_OF_NO_DIGIT.sub(b" ", stretch)
        if not _PROMISING.search(stretch):
            continue
        if data.find(b",", start, end) >= 0:
            since = data[counted:start].replace(b"\\\\", b"")
            counted, quotes = start, quotes + since.count(b'"') - since.count(b'\\"')
            if quotes % 2 == 0:
                # Outside a string these are the numbers of a list, and each stands alone.
                has_long = _THIRTEEN_DIGITS in found[0]
                numbers = has_long and _LONG_NUMBER.findall(data, max(start - 1, 0), end)
                if numbers and any(card_spans(b";".join(numbers).decode())):
                    return True
                continue
        lead = data[max(start - CONTEXT, 0) : start].decode(errors="replace")
        body = data[start:end].decode(errors="replace")
        tail = data[end : end + CONTEXT].decode(errors="replace")
        # The context may cut another number short, so a match must overlap the body.
        if any(
            last > len(lead) and first < len(lead) + len(body)
            for first, last, _ in card_spans(lead + body + tail)
        ):
            return True
    return False


def _holds_card_in_other_digits(data: bytes) -> bool:
    text = data.decode(errors="replace")
    for pattern in (_CROWDED_ESCAPED_DIGITS, _CROWDED_OTHER_DIGITS)[: 1 if text.isascii() else 2]:
        at = 0
        while found := pattern.search(text, at):
            # The whole string, since a cut could fall inside a number.
            start = text.rfind('"', at, found.start()) + 1
            at = text.find('"', found.end()) % (len(text) + 1)
            if any(card_spans(text[start:at])):
                return True
    return False
