"""What typed text means as a value of some kind, in place of a value that is written some way.

`read` gives the value if there is no doubt. It raises `Unclear`, with the values that may be meant,
if there is, and `ValueError`, which says what to type, if the text is no value of that kind.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from enum import Enum, StrEnum
from typing import NamedTuple, TypeAlias

from checkpoints.content.display.visible_text import replace_unseen, visible
from checkpoints.content.parsing.typed_input import plain_digits, typed_numbers, typed_value
from checkpoints.content.parsing.values import Number, Value


class Kind(StrEnum):
    UNCHOSEN = "Kind not chosen"
    TEXT = "Text"
    NUMBER = "Number"
    YES_NO = "Yes or no"
    NONE = "None"
    LIST = "List"
    GROUP = "Group of fields"


class Absent(Enum):
    """In place of a value that is removed."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT
Meant: TypeAlias = "Value | Absent"


class Unclear(Exception):
    """`notes` explain some of the choices, by their text."""

    def __init__(self, question: str, *choices: Meant, notes: dict[str, str] | None = None) -> None:
        self.question, self.notes = question, notes or {}
        self.choices = [each for at, each in enumerate(choices) if each not in choices[:at]]


class _Amount(NamedTuple):
    before: str
    digits: str
    after: str
    readings: list[Number]

    @property
    def unit(self) -> str:
        return (self.before or self.after).strip()


_SIGN = "[$¢-¥₠-⃀%]"
# Three letters just before the digits are no currency, but the start of a code such as HAT170.
_AMOUNT = re.compile(rf"({_SIGN} ?|[A-Z]{{3}} )?(.*?[0-9])( ?{_SIGN}| ?[A-Z]{{3}}| [a-z]{{3,7}})?")
_LONGEST_AMOUNT = 120
_DIGITS = re.compile("[0-9]+")
_WHOLE = re.compile("0|-?[1-9][0-9]*")
_FRACTION = re.compile(r"([.,])([0-9]+)$")
_YES_NO = (("yes", "no"), ("true", "false"), ("y", "n"))
_DATE_FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y"),
)
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}.*")


def kind_of(value: Value) -> Kind:
    kinds = {dict: Kind.GROUP, list: Kind.LIST, bool: Kind.YES_NO, Number: Kind.NUMBER}
    return Kind.NONE if value is None else kinds.get(type(value), Kind.TEXT)


def in_words(value: Meant) -> str:
    """A single value as an answer to a question, with its kind."""
    if isinstance(value, Absent):
        return "Remove it"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, Number):
        return f"The number {value}"
    if value is None:
        return "None"
    return f"The text “{visible(str(value))}”" if value else "Empty text"


def read(typed: str, kind: Kind, like: Value) -> Value:
    """`typed` is stripped and not empty. `like` shows how such a value is written, or is None."""
    if (seen := replace_unseen(typed, lambda _: "").strip()) != typed:
        if kind != Kind.TEXT:
            return read(seen, kind, like) if seen else _of_any_kind(typed, kind)
        raise Unclear("This holds hidden characters. Which is meant?", seen, typed)
    if kind == Kind.TEXT:
        return _text(typed, like) if isinstance(like, str) else typed
    if kind == Kind.NUMBER:
        return _number(typed, like)
    if kind == Kind.YES_NO:
        if (answer := _yes_or_no(typed)) is None:
            raise ValueError("Choose yes or no, or choose another kind.")
        return answer
    return _of_any_kind(typed, kind)


def _of_any_kind(typed: str, kind: Kind) -> Value:
    meant: list[Meant] = []
    if amount := _amount(typed):
        meant += amount.readings
    if (answer := _yes_or_no(typed)) is not None:
        meant.append(answer)
    if typed.lower() in ("none", "null"):
        meant.append(None)
    try:
        if isinstance(pasted := typed_value(typed), dict | list):
            return pasted
    except ValueError as error:
        raise ValueError(f"{error} If it is just text, choose Text as its kind.") from None
    if kind == Kind.NONE:
        raise Unclear("This was none. What should it be?", *meant, typed, None)
    if meant:
        raise Unclear("Which is meant?", *meant, typed)
    return typed


def _yes_or_no(typed: str) -> bool | None:
    word = plain_digits(typed).lower()
    return next((word == pair[0] for pair in _YES_NO if word in pair), None)


def _amount(typed: str) -> _Amount | None:
    found = _AMOUNT.fullmatch(plain_digits(typed)) if len(typed) <= _LONGEST_AMOUNT else None
    if found and (readings := typed_numbers(found[2])):
        return _Amount(found[1] or "", found[2], found[3] or "", readings)
    return None


def _number(typed: str, like: Value) -> Value:
    if _WHOLE.fullmatch(typed):
        return Number(typed)
    if not (amount := _amount(typed)):
        raise ValueError("Type a number, such as 500 or 1250.50, or choose another kind.")
    first, doubts = amount.readings[0], []
    meant: list[Meant] = [*amount.readings]
    if amount.unit:
        doubts.append(f"A number cannot hold “{amount.unit}”.")
    if len(amount.readings) > 1:
        doubts.append(f"{amount.digits} can be read in two ways.")
    elif re.fullmatch("0[0-9]+", amount.digits):
        doubts.append("A number cannot begin with a zero.")
        meant.append(amount.digits)
    elif isinstance(like, Number) and _WHOLE.fullmatch(like.text):
        if "." in first.text:
            doubts.append(f"This is a whole number now, {like}, and may count cents.")
            meant = [*_whole_numbers(first), first]
        elif amount.unit:
            doubts.append(f"It is {like} now, and may count cents.")
            meant = [*_whole_numbers(first)]
    if doubts:
        raise Unclear(" ".join([*doubts, "Which is meant?"]), *meant, notes=_in_cents(amount))
    return first


def _whole_numbers(number: Number) -> list[Number]:
    """The amount in whole units and in hundredths, wherever that takes no rounding."""
    whole, _, fraction = number.text.partition(".")
    fraction = fraction.rstrip("0")
    units = [] if fraction else [Number(whole)]
    return units + (typed_numbers(whole + fraction.ljust(2, "0")) if len(fraction) <= 2 else [])


def _in_cents(amount: _Amount | None) -> dict[str, str]:
    if not amount or len(amount.readings) > 1:
        return {}
    [number] = amount.readings
    return {each.text: f"{number} counted in cents" for each in _whole_numbers(number)[-1:]}


def _text(typed: str, like: str) -> str:
    """Text that holds a date, an amount, a code or a yes stays written as the other system does."""
    notes = {}
    if (usual := _as_date(typed, like)) is not None:
        what = "a date"
        days = {each: set(_dates(each).values()) for each in usual}
        notes = {each: f"{min(day):%d %B %Y}" for each, day in days.items() if len(day) == 1}
    elif (usual := _as_digits(typed, like)) is not None:
        what, notes = "digits", _in_cents(_amount(typed))
    elif (usual := _as_amount(typed, like)) is not None:
        what = "an amount"
    elif (usual := _as_yes_or_no(typed, like)) is not None:
        what = "a yes or no"
    if usual is None or usual == [typed]:
        return typed
    question = f"This holds {what}, written like “{like}”."
    if usual:
        raise Unclear(
            f"{question} Which is meant?", *usual, typed, notes=notes | {typed: "as typed"}
        )
    raise Unclear(f"{question} Type it that way, or confirm what you typed.", typed)


def _shape(text: str) -> str:
    return re.sub("[0-9]", "0", text)


def _dates(text: str) -> dict[str, date]:
    found = {}
    for form in _DATE_FORMS if len(text) <= _LONGEST_AMOUNT else ():
        with suppress(ValueError):
            found[form] = datetime.strptime(text, form).date()  # noqa: DTZ007
    return found


def _is_a_moment(text: str) -> bool:
    with suppress(ValueError):
        return bool(_MOMENT.fullmatch(text) and datetime.fromisoformat(text))
    return False


def _as_date(typed: str, like: str) -> list[str] | None:
    """This and the next three give the usual ways to write `typed`, or None if `like` is none."""
    plain = plain_digits(typed)
    if _is_a_moment(like):
        return [plain] if _is_a_moment(plain) and _shape(plain) == _shape(like) else []
    if not (forms := _dates(like)):
        return None
    days = _dates(plain)
    if _shape(plain) == _shape(like) and days.keys() & forms.keys():
        return [plain]
    return [*dict.fromkeys(day.strftime(form) for form in forms for day in days.values())]


def _as_digits(typed: str, like: str) -> list[str] | None:
    if not _DIGITS.fullmatch(like):
        return None
    if _DIGITS.fullmatch(digits := plain_digits(typed).replace(" ", "")):
        return [digits.zfill(len(like)) if like.startswith("0") else digits]
    if not (amount := _amount(typed)):
        return []
    if len(amount.readings) > 1:
        return [amount.readings[0].text]
    return [each.text for each in _whole_numbers(amount.readings[0])]


def _as_amount(typed: str, like: str) -> list[str] | None:
    if not (usual := _amount(like)):
        return None
    if _shape(typed) == _shape(like):
        return [typed]
    if not (amount := _amount(typed)):
        return []
    # Another currency may be meant, but one is never added where the other system reads none.
    around = amount if amount.unit and usual.unit and amount.unit != usual.unit else usual
    written = [around.before + _written(each, usual) + around.after for each in amount.readings]
    return [typed] if len(usual.readings) > 1 and written[:1] == [typed] else written


def _written(number: Number, usual: _Amount) -> str:
    """With the marks and at least the decimals of `usual`. It is never rounded."""
    has_fraction = "." in usual.readings[0].text
    found = _FRACTION.search(usual.digits) if has_fraction else None
    marks = re.findall("[.,'’ ]", usual.digits[: found.start()] if found else usual.digits)
    group = marks[-1] if marks else ""
    point = found[1] if found else "," if group == "." else "."
    whole, _, fraction = number.text.partition(".")
    fraction = fraction.rstrip("0").ljust(len(found[2]) if found else 0, "0")
    whole = re.sub("(?<=[0-9])(?=(?:[0-9]{3})+$)", group, whole)
    return whole + (point + fraction if fraction else "")


def _as_yes_or_no(typed: str, like: str) -> list[str] | None:
    pair = next((each for each in _YES_NO[:2] if like.lower() in each), None)
    if pair is None or (answer := _yes_or_no(typed)) is None:
        return None
    word = pair[0] if answer else pair[1]
    return [word.upper() if like.isupper() else word.title() if like.istitle() else word]
