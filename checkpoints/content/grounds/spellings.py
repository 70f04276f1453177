"""Find a value in text as a whole token, however people spell it."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache, cached_property
from typing import Self

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.parameters import (
    Kind,
    Parameter,
    amount_of,
    date_of,
    is_email,
    name_of,
    names_identifier,
    names_money,
    nouns_of,
    same_name,
    words_of,
)
from checkpoints.content.parsing.values import Number, Value, same_meaning

Span = tuple[int, int]

_LONGEST_TEXT = 2000
# Only scripts that put spaces between words, since Japanese text runs straight into an id.
_LETTER = "a-zÀ-ÖØ-ɏͰ-ӿ"
_ALNUM = f"0-9{_LETTER}"
_CHUNK = re.compile(r"[0-9]+|[^\W0-9_]+")
_DIGIT = re.compile("[0-9]")
_GROUPED = re.compile(r"[a-z]{2}[0-9]{2}[a-z0-9]{10,30}|[0-9]{9,}")
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = [*_MONTH_NAMES.split(), "december"]
_MONTH = "(?:" + "|".join(f"{name}|{name[:3]}" for name in _MONTHS) + "|sept)"
_ORDINAL = "(?:st|nd|rd|th)?"
_CURRENCIES = ("usd", "eur", "gbp", "chf", "jpy", "cad", "aud")
_CURRENCY = rf"(?:[$€£¥]|{'|'.join(_CURRENCIES)}|dollar|euro|pound|buck)"

_NUMBER_STARTS = (
    rf"(?:(?<![{_ALNUM}_#])(?<![0-9][.,:/'\u00a0\u202f])(?<![{_ALNUM}]-)(?<![ $]\.)"
    rf"|(?<={'|'.join(_CURRENCIES)}))"
)
_NUMBER_ENDS = rf"(?:(?![{_ALNUM}_%])(?![.,:/'\u00a0\u202f-][0-9])|(?={_CURRENCY}))"
_ANY_NUMBER = re.compile(
    rf"{_NUMBER_STARTS}[0-9]{{1,12}}(?:[,.][0-9]{{3}}){{0,4}}(?:[.,][0-9]{{1,2}})?{_NUMBER_ENDS}",
    re.I,
)
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY} ?-?$", re.I)
_CURRENCY_AFTER = re.compile(rf"\s?{_CURRENCY}", re.I)
_LABEL_BEFORE = re.compile(
    r"\b(?:ending(?: in| with)?|ends (?:in|with)|number|no\.|id|code|zip|postcode|phone|ref"
    r"|reference|order|ticket|room|suite|apartment)(?::| is)? $",
    re.I,
)
_STREET_AFTER = re.compile(
    r"(?: [A-Z]\w+){1,3} (?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Way|Boulevard|Blvd)\b"
)
_UNIT_AFTER = re.compile(
    r"[ -](?:%|percent|(?:business |working )?(?:second|minute|hour|day|week|month|year)s?\b"
    r"|(?:item|unit|piece|time|point|mile|km|kg|gram|people)s?\b)",
    re.I,
)
_MEASURES = {"count", "quantity", "qty", "size", "weight", "length", "distance", "duration"}
_MEASURES |= {"year", "age", "minute", "second", "score", "point", "stock", "line", "port"}
# Ids of up to this many digits are counters, so that an order and a ticket may have the same.
_LONGEST_COUNTER = 5
_PEOPLE = {"user", "customer", "client", "member", "owner", "assignee", "recipient"}
_DAY_BEFORE = re.compile(rf"\b{_MONTH}\.? $", re.I)
_DAY_AFTER = re.compile(rf"\.? (?:{_MONTH}|[ap]m)\b", re.I)
_YEAR_BEFORE = re.compile(rf"\b{_MONTH}\.?(?: [0-9]{{1,2}}{_ORDINAL})?,? $", re.I)
_THOUSANDS_BEFORE = re.compile(r"(?<![\w.,:/-])[0-9]{1,3} $")
_THOUSANDS_AFTER = re.compile(r" [0-9]{3}(?![0-9])")


class Spellings:
    """The ways to write one value. Text that holds none of `anchors` holds none of them."""

    def __init__(self, name: str, value: Value, kind: Kind) -> None:
        self.name, self.value, self.kind = name, value, kind
        self.amount = amount_of(name, value) if kind in (Kind.AMOUNT, Kind.NUMBER) else None
        text = str(value).strip()
        self._edges: tuple[re.Pattern[str], re.Pattern[str]] | None = None
        if self.amount is not None:
            pattern, self.anchors = _amount(self.amount)
        elif kind == Kind.DATE and (day := date_of(text)):
            needs_year = not {"dob", "birth", "birthday", "born"}.isdisjoint(words_of(name))
            pattern, self.anchors = _date(day, needs_year), [str(day.day)]
        elif kind == Kind.ORDINARY or len(text) > _LONGEST_TEXT or not _CHUNK.search(text):
            pattern, self.anchors = "(?!)", []
        else:
            pattern, self.anchors = _token(text, kind)
            if kind == Kind.IDENTIFIER and not is_email(text):
                chunks = _CHUNK.findall(text)
                self._edges = _edges_of_an_id(chunks[0].isdigit(), chunks[-1].isdigit())
        self._is_counter = (
            kind == Kind.IDENTIFIER and text.isdecimal() and len(text) <= _LONGEST_COUNTER
        )
        self._needs_label = self._is_counter and len(text) < 3
        self._expression = pattern

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Compiling takes longer than most searches, and a field with the very value needs none."""
        return re.compile(self._expression, re.I)

    @classmethod
    def of(cls, parameter: Parameter) -> Self:
        return cls(parameter.name, parameter.value, parameter.kind)

    def spans(self, text: str) -> Iterator[Span]:
        for found in self._matches(text):
            if self._is_counter and not self._reads_as_id(found):
                continue
            if self.amount is None or _reads_as_number(found, self.amount, self.kind):
                yield found.span()

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        if not self._edges:
            yield from self._pattern.finditer(text)
            return
        (starts, ends), position = self._edges, 0
        while found := self._pattern.search(text, position):
            is_whole = starts.match(text, found.start()) and ends.match(text, found.end())
            position = found.end() if is_whole else found.start() + 1
            if is_whole:
                yield found

    def _reads_as_id(self, found: re.Match[str]) -> bool:
        """An id of one or two digits has to be called one, as in "order 42" or "#42"."""
        before = found.string[max(found.start() - 30, 0) : found.start()]
        labels = {*nouns_of(self.name), "id", "number"}
        is_called = before.endswith("#") or not labels.isdisjoint(words_of(before)[-2:])
        return not _has_currency(found) and (is_called or not self._needs_label)

    def is_in(self, text: str) -> bool:
        return any(self.spans(text))

    def is_field(self, path: Path, value: Value) -> bool:
        """Whether a field of a document holds this value and nothing else."""
        name = name_of(path)
        if self.kind == Kind.ORDINARY:
            return same_name(name, self.name) and same_meaning(value, self.value)
        if not isinstance(value, str | Number):
            return False
        if self.amount is not None:
            return amount_of(name, value) == self.amount and self._may_be_under(path)
        if self.kind == Kind.DATE:
            return date_of(value) == date_of(str(self.value).strip())
        if isinstance(value, Number) and names_money(name):
            return False
        if self._needs_label and not self._is_called_an_id(name):
            return False
        if value == self.value:
            return True
        # Every spelling has the same digits, and comparing those spares compiling the pattern.
        has_digits = _DIGIT.findall(str(value)) == _DIGIT.findall(str(self.value))
        return has_digits and bool(self._pattern.fullmatch(str(value).strip(" #+")))

    def is_of_another_kind(self, name: str) -> bool:
        """Whether the same number under `name` would count something else, as `ticket_id` does."""
        ours, theirs = nouns_of(self.name), nouns_of(name)
        is_apart = bool(ours and theirs) and not (ours & theirs or (ours | theirs) <= _PEOPLE)
        return self._is_counter and is_apart and names_identifier(name)

    def _is_called_an_id(self, name: str) -> bool:
        nouns = nouns_of(name)
        is_id = names_identifier(name) or nouns <= nouns_of(self.name)
        return is_id and not self.is_of_another_kind(name)

    def _may_be_under(self, path: Path) -> bool:
        """A small whole number is also a count or an age, so its field must say what it is."""
        assert self.amount is not None
        name = name_of(path)
        if not name or same_name(name, self.name):
            return True
        if names_identifier(name):
            return False
        is_money = any(names_money(key) for key in path[-2:] if isinstance(key, str))
        if self.kind == Kind.AMOUNT and not names_money(name) and _MEASURES & {*words_of(name)}:
            return False
        return self.amount >= 100 or self.amount % 1 != 0 or (is_money and self.kind == Kind.AMOUNT)


def amounts_in(text: str) -> Iterator[Decimal]:
    """The numbers that are written with a currency."""
    for found in _ANY_NUMBER.finditer(text):
        if _has_currency(found) and (amount := amount_of("", found[0])):
            yield amount


def _token(text: str, kind: Kind) -> tuple[str, list[str]]:
    chunks = _CHUNK.findall(text)
    # JSON inside a string may escape any other letter.
    anchor = max(re.findall("[a-z]+|[0-9]+", text.lower()), key=len, default="")
    if is_email(text):
        return rf"(?<![{_ALNUM}_.+-]){re.escape(text)}(?![{_ALNUM}_]|[.-][{_ALNUM}])", [anchor]
    if kind != Kind.IDENTIFIER:
        parts = re.split(r"[\s_-]+", text)
        body = r"[\s_-]+".join(map(re.escape, parts))
        return rf"(?<![{_ALNUM}_]){body}(?![{_ALNUM}_])", [anchor]
    body = r"(?:[\s_./:#-]|[ :] ?#|: )?".join(map(re.escape, chunks))
    if _GROUPED.fullmatch(compact := "".join(chunks).lower()):
        body, anchor = r"[\s().-]{0,2}".join(compact), compact[:2]
    return body, [anchor]


@cache
def _edges_of_an_id(digit_first: bool, digit_last: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """They take 25 times as long to compile as the id itself, so all ids share them."""
    starts = rf"(?<![{_ALNUM}])(?<![{_ALNUM}][_-])"
    ends = rf"(?![{_ALNUM}])(?![_-][{_ALNUM}])"
    if digit_first:
        starts += r"(?<![0-9][.,:/])(?<![$€£¥])"
    if digit_last:
        ends += r"(?![.:/][0-9])"
    return re.compile(starts, re.I), re.compile(ends, re.I)


def _amount(amount: Decimal) -> tuple[str, list[str]]:
    whole, _, fraction = f"{amount:,f}".partition(".")
    fraction, groups = fraction.rstrip("0"), whole.split(",")
    body = "[,.' \u00a0\u202f]?".join(groups)
    # Three digits after a separator are thousands, so zeros never pad a fraction to three.
    if not fraction:
        body += "(?:[.,]00?)?"
    elif len(fraction) == 3:
        body += rf"\.{fraction}"
    else:
        body += f"[.,]{fraction}" + "0?" * (len(fraction) == 1)
    anchors = [groups[-1] if amount >= 1 else fraction.lstrip("0")]
    if 1000 <= amount < 1_000_000 and amount % 100 == 0:
        thousands = f"{(amount / 1000).normalize():f}k"
        body, anchors = f"(?:{body}|{re.escape(thousands)})", [*anchors, thousands]
    return _NUMBER_STARTS + body + _NUMBER_ENDS, anchors


def _has_currency(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    before = _CURRENCY_BEFORE.search(text, max(start - 8, 0), start)
    return bool(before or _CURRENCY_AFTER.match(text, end))


def _reads_as_number(found: re.Match[str], amount: Decimal, kind: Kind) -> bool:
    """False for digits that the words around them make a day, a year, a duration or a label."""
    text, (start, end) = found.string, found.span()

    def follows(pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(text, max(start - 30, 0), start))

    is_plain = found[0].isdigit()
    if 100 <= amount < 1000 and follows(_THOUSANDS_BEFORE):
        return False
    if is_plain and amount < 1000 and _THOUSANDS_AFTER.match(text, end):
        return False
    if not is_plain or _has_currency(found):
        return True
    return not (
        amount < 10
        or (kind == Kind.AMOUNT and _STREET_AFTER.match(text, end))
        or follows(_LABEL_BEFORE)
        or (kind == Kind.AMOUNT and _UNIT_AFTER.match(text, end))
        or (amount <= 31 and (follows(_DAY_BEFORE) or _DAY_AFTER.match(text, end)))
        or (1900 <= amount <= 2100 and follows(_YEAR_BEFORE))
    )


def _date(when: date, needs_year: bool) -> str:
    day, month, name = f"0?{when.day}", f"0?{when.month}", _MONTHS[when.month - 1]
    named = rf"(?:{name}|{name[:3]}{'t?' * (when.month == 9)}\.?)"
    year = f"(?:{when.year}|{when.year % 100:02})"
    # A date that is written without a year fits any year, and one with another year does not.
    then_year = (
        rf",? {when.year}" if needs_year else rf"(?:,? {when.year}|(?!\.?,? [12][0-9]{{3}}))"
    )
    range_start = rf"(?:[0-9]{{1,2}}{_ORDINAL}(?: ?[-–] ?| (?:and|to|or) (?:the )?))?"
    spellings = [
        rf"{when.year}[-/.]{month}[-/.]{day}(?:(?=T[0-9])|(?![{_ALNUM}]))",
        rf"{when.year}年{month}月{day}日",
        rf"(?:{month}[-/]{day}[-/]|{day}[-/.]{month}[-/.]){year}(?![{_ALNUM}])",
        rf"{named} (?:the )?{range_start}{day}{_ORDINAL}(?![{_ALNUM}]|:[0-9]){then_year}",
        rf"{day}{_ORDINAL}\.? (?:of )?{named}(?![{_ALNUM}]){then_year}",
        rf"{day}-{named}-{year}(?![0-9])",
    ]
    if not needs_year:
        spellings.append(rf"(?:{month}/{day}|{day}/{month})(?![{_ALNUM}/])")
    return rf"(?<![{_ALNUM}])(?<![0-9][/.])(?:{'|'.join(spellings)})"
