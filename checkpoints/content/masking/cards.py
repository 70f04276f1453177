"""Where a text holds card numbers and IBANs."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from stdnum import iban, luhn, numdb

Span = tuple[int, int, str]
"""Start, end, and what to show in its place."""

_GAP = r"[ .\-\xa0\xad\xb7\u2000-\u200d\u2010-\u2015\u202f\u2060\u2212\u3000\u30fb\u30fc\uff0d]"
# Digits that start where a card number could, which skips timestamps and fractions.
_RUN = re.compile(
    r"[2-689](?<![0-9]{2})(?!(?<=[0-9]\.[0-9])[0-9]{4})[0-9]{3}"
    rf"(?=[0-9{_GAP[1:-1]}]{{9}})(?:{_GAP}{{0,3}}+[0-9]++)*+"
)
# These also separate the numbers of a list, so a card split by them must pass stricter checks.
_SEPARATOR = (
    rf"(?:[\t\r\n,/_|+\uff0c\uff0f\u3001]|\\{{1,8}}+[nrt/]|{_GAP.replace('.', '')}){{1,12}}+"
)
_LIST = re.compile(rf"[0-9](?<![0-9.][0-9])[0-9]{{3,}}+(?:{_SEPARATOR}[0-9]{{4,}}+)++")
_MAY_BE_A_CARD = re.compile(
    r"[2-689](?<![0-9]{2})(?:[0-9]{3}[^0-9]++(?:[0-9]{4}[^0-9]++[0-9]{4}|[0-9]{6})(?![0-9])"
    r"|[0-9]{6,}+[^0-9]|[0-9]{3,5}+[^0-9]++[0-9]{9})"
)
_LINE_BREAK = re.compile(r"\n|\\n")
_LAYOUTS = {(4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 4, 3)}
_LAST_GROUP = re.compile(rf"{_SEPARATOR}([0-9]{{3}})(?![0-9])")
_SHORT_LIST, _SAMPLE = 7, 40
# As read out on the telephone: a digit or two at a time.
_DICTATED = re.compile(
    r"[2-689](?<![0-9][0-9])(?<![0-9][ .-][0-9])"
    r"(?:(?:[ -][0-9]){14,15}|[0-9](?:[ -][0-9]{2}){7})(?![ .-]?[0-9])"
)
_MONTH, _YEAR = "(?:0[1-9]|1[0-2])", "[2-4][0-9]"
# The expiry date may be followed by the security code.
_EXPIRY = re.compile(
    rf"(?:{_MONTH}[/-]?(?:20)?{_YEAR}|{_YEAR}{_MONTH}|[1-9]/(?:20)?{_YEAR})(?:[0-9]{{3,4}})?(?![0-9])"
)
# Full-width, Arabic, Persian, Devanagari, Bengali and Thai digits.
_ZEROS = (0xFF10, 0x660, 0x6F0, 0x966, 0x9E6, 0xE50)
_OTHER_DIGITS = {zero + digit: str(digit) for zero in _ZEROS for digit in range(10)}
OTHER_DIGIT = re.compile(f"[{''.join(map(chr, _OTHER_DIGITS))}]")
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
CONTEXT = 40

# Begins at the check digits, since a pattern that begins with a letter stops at every word.
_IBAN_START = re.compile(r"[0-9](?<=[A-Za-z]{2}[0-9])[0-9]")
_IBAN_GROUP = re.compile(rf"{_GAP}?([A-Za-z0-9]{{1,30}}+)(?![A-Za-z0-9])")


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
    if not text.isascii() and OTHER_DIGIT.search(text):
        text = text.translate(_OTHER_DIGITS)
    for run in _RUN.finditer(text):
        if run.end() - run.start() >= 13:
            yield from _cards_among(text, _GROUP.finditer(text, *run.span()))
    for run in _LIST.finditer(text):
        if _MAY_BE_A_CARD.search(text, *run.span()):
            yield from _listed_cards(text, *run.span())
    for run in _DICTATED.finditer(text):
        if _is_card(text, *run.span(), digits := "".join(_GROUP.findall(run[0]))):
            yield run.start(), run.end(), _shown(digits)


def _shown(digits: str) -> str:
    return f"•••• •••• •••• {digits[-4:]}"


def _cards_among(
    text: str, groups: Iterable[re.Match[str]], listed: bool = False
) -> Iterator[Span]:
    recent: list[re.Match[str]] = []
    for last in groups:
        recent = [*recent[-4:], last]
        digits, sizes = "", list[int]()
        for first in reversed(recent):
            if first is not last and len(first[0]) < 4:
                break
            digits, sizes = first[0] + digits, [len(first[0]), *sizes]
            if len(digits) < 13:
                continue
            # A card of 15 or 16 digits may have its expiry attached to its last group.
            for length in {len(digits), 16, 15}:
                extra = len(digits) - length
                start, end = first.start(), last.end() - extra
                if not 0 <= extra < sizes[-1] or (extra and not _EXPIRY.match(text, end)):
                    continue
                if listed and (*sizes[:-1], sizes[-1] - extra) not in _LAYOUTS:
                    is_wrapped = len(sizes) == 2 and _LINE_BREAK.search(text, start, end)
                    if not is_wrapped:
                        continue
                if _is_card(text, start, end, digits[:length]):
                    yield start, end, _shown(digits[:length])
            if len(digits) > 19:
                break


def _listed_cards(text: str, start: int, end: int) -> Iterator[Span]:
    """One in twenty runs of four numbers looks like a card, so a long list must be mostly cards."""
    if text[start - 1 : start] == "[" and text[end : end + 1] == "]" and "," in text[start:end]:
        return
    if last := _LAST_GROUP.match(text, end):
        end = last.end()
    sample = list(islice(_GROUP.finditer(text, start, end), _SAMPLE))
    if len(sample) > _SHORT_LIST:
        covered = done = 0
        for first, past, _ in _cards_among(text, sample, listed=True):
            covered, done = (covered + past - first, past) if first >= done else (covered, done)
        # Numbers that count upwards pass the check far more often than chance would have it.
        numbers = [group[0] for group in sample]
        if covered < 0.55 * (sample[-1].end() - start) or numbers == sorted(numbers):
            return
    yield from _cards_among(text, _GROUP.finditer(text, start, end), listed=True)


def _is_card(text: str, start: int, end: int, digits: str) -> bool:
    if not _ISSUED.fullmatch(digits):
        return False
    written = text[start:end]
    if written == digits and _FRACTION.match(text, start):
        return False
    if "." in written and (written.count(".") < 2 or written.replace(".", "") != digits):
        return False
    return luhn.is_valid(digits) and not any(
        found.start() <= start and end <= found.end()
        for found in _HEX_ID.finditer(text, max(start - CONTEXT, 0), end + CONTEXT)
    )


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
