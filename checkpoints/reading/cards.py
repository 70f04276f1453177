"""Where a text holds card numbers and IBANs."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

from stdnum import iban, luhn, numdb

Span = tuple[int, int, str]
"""Start, end, and what to show in its place."""

_GAP = r"[ .\-\xa0\xad\u2000-\u200d\u2010-\u2015\u202f\u2060\u2212\u3000]"
# From where a card could begin, which spares timestamps and fractions a closer look.
_RUN = re.compile(
    r"[2-689](?<![0-9]{2})(?!(?<=[0-9]\.[0-9])[0-9]{4})[0-9]{3}"
    rf"(?:{_GAP}{{0,3}}+[0-9]++)*+"
)
_GROUP = re.compile(r"[0-9]+")
_ISSUED = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}"  # Mastercard, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    r"|35\d{14,17}"  # JCB
    r"|(?:5[06-8]|6\d)\d{14,17}"  # Maestro, Discover, UnionPay
    r"|(?:8[12]\d\d|9792)\d{12}"  # RuPay, Troy
)
_HEX_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}", re.IGNORECASE)
_FRACTION = re.compile(r"(?<=[0-9]\.)")
_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+u([0-9a-fA-F]{4})")
_CONTEXT = 40

# Begins at the check digits, since a pattern that begins with a letter stops at every word.
_IBAN_START = re.compile(r"[0-9](?<=[A-Za-z]{2}[0-9])[0-9]")
_IBAN_GROUP = re.compile(rf"{_GAP}?([A-Za-z0-9]{{1,30}}+)(?![A-Za-z0-9])")

# Raw JSON is first reduced to its shape: 0 for a digit, a space for any byte that can be part
# of a gap or of its escape. Only stretches with twelve digits close together are then read.
_SHAPES = dict.fromkeys(b"0123456789", "0") | dict.fromkeys(b" -\\uabcdefABCDEF", " ") | {46: "."}
_SHAPE = "".join(_SHAPES.get(byte, "x" if byte < 128 else " ") for byte in range(256)).encode()
_CROWDED = re.compile(
    rb"0000(?<!00000)(?<!0\.0000)(?=[0 .]{0,24}?0000[0 .]{0,24}?0000)(?:[ .]{0,24}+0++)*+"
)
_PROMISING = re.compile(rb"(?<![0-9])[2-689][0-9]{3}|u00")


def card_spans(text: str) -> Iterator[Span]:
    """Spans may overlap: of five groups of four digits, either four could be the card."""
    if "\\u" not in text:
        yield from _plain_card_spans(text)
        return
    places, shifts = [], [0]
    for escape in _ESCAPE.finditer(text):
        places.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    for start, end, shown in _plain_card_spans(plain):
        yield (
            start + shifts[bisect_left(places, start)],
            end + shifts[bisect_left(places, end)],
            shown,
        )


def _plain_card_spans(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        if run.end() - run.start() < 13:
            continue
        recent: list[re.Match[str]] = []
        for last in _GROUP.finditer(text, *run.span()):
            recent = [*recent[-4:], last]
            digits = ""
            for first in reversed(recent):
                if first is not last and len(first[0]) < 4:
                    break
                digits = first[0] + digits
                if len(digits) > 19:
                    break
                if _ISSUED.fullmatch(digits) and _is_card(text, first.start(), last.end(), digits):
                    yield first.start(), last.end(), f"•••• •••• •••• {digits[-4:]}"


def _is_card(text: str, start: int, end: int, digits: str) -> bool:
    written = text[start:end]
    if written == digits and _FRACTION.match(text, start):
        return False
    if "." in written and (written.count(".") < 2 or written.replace(".", "") != digits):
        return False
    return luhn.is_valid(digits) and not any(
        found.start() <= start and end <= found.end()
        for found in _HEX_ID.finditer(text, max(start - _CONTEXT, 0), end + _CONTEXT)
    )


def holds_card_data(data: bytes) -> bool:
    """Whether JSON text holds a card number. Cheap enough for every save: it does not parse."""
    for found in _CROWDED.finditer(data.translate(_SHAPE)):
        start, end = found.span()
        if not _PROMISING.search(data, max(start - 1, 0), end):
            continue
        lead = data[max(start - _CONTEXT, 0) : start].decode(errors="replace")
        body = data[start:end].decode(errors="replace")
        tail = data[end : end + _CONTEXT].decode(errors="replace")
        # The context may begin or end inside another number, whose stump proves nothing.
        if any(
            last > len(lead) and first < len(lead) + len(body)
            for first, last, _ in card_spans(lead + body + tail)
        ):
            return True
    return False


@cache
def _iban_length(country: str) -> int:
    """From the registry's layout, such as `8!n10!n`. Too short for any IBAN if there is none."""
    layout = numdb.get("iban").info(country)[0][1].get("bban", "")
    return 4 + sum(map(int, _GROUP.findall(layout)))


def iban_spans(text: str) -> Iterator[Span]:
    for found in _IBAN_START.finditer(text):
        start, end = found.start() - 2, found.end()
        number = text[start:end].upper()
        length = _iban_length(number[:2])
        while len(number) < length and (group := _IBAN_GROUP.match(text, end)):
            number, end = number + group[1].upper(), group.end()
        if len(number) == length > 4 and iban.is_valid(number, check_country=False):
            yield start, end, f"{number[:2]}•• •••• •••• {number[-4:]}"
