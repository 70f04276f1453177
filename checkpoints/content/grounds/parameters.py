"""What kind of thing each of an action's parameters is, going by its name and its shape."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Number, Value

MOST_VALUES = 300
_LONGEST_NAME = 100

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DECIMAL = re.compile(r"[+-]?[0-9]{1,30}(?:\.[0-9]{1,18})?(?:[eE][+-]?[0-9])?")
_WRITTEN_AMOUNT = re.compile(
    r"(?:[A-Z]{3} ?)?[+-]?[$€£¥]? ?([0-9]{1,3}(?:[,.' ][0-9]{3}){1,6}|[0-9]{1,18})"
    r"(?:[.,]([0-9]{1,2}))? ?(?:[$€£¥]|[A-Z]{3})?"
)
_ISO_DATE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ][0-9]{2}:[0-9:.,+Z-]+)?")
_HAS_A_YEAR = re.compile(r"[\w ,./]{4,14}[ ./][12][0-9]{3}|[12][0-9]{3}/[0-9/]{3,5}")
_DATE_FORMATS = ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%B %d, %Y", "%d %B %Y")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_CODE = re.compile(r"#?(?:(?=(?:\D*\d){3})\w[\w-]{3,}|(?=\D*\d)[A-Z0-9][A-Z0-9-]{4,})")
_IN_GROUPS = re.compile(r"[A-Z]{2}[0-9]{2}(?: [A-Z0-9]{1,4}){3,8}|\+?[0-9][0-9 ()-]{7,}")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDENTIFIERS = _words("id uuid iban ref reference sku")
# These also name counts and choices, so the value must hold digits too.
_NUMBERED = _words("number no nr code account card zip postcode phone")
_MINOR_UNITS = _words("cent pence minor")
_MONEY = _MINOR_UNITS | _words(
    "amount price fee cost balance charge refund credit salary premium subtotal usd eur gbp chf"
)
_MONEY_AT_THE_END = _words("total sum limit value payment paid")
# A program makes these up for each request, so they have no source and name no record.
_MADE_UP = _words("idempotency nonce trace correlation")
# These may look like codes, as "UTF-16" and "Q3-2024" do, but are the agent's to choose.
_CHOSEN = _words("subject title label encoding charset format version port")
_CONTACT_DETAILS = _words("zip postcode phone postal")
_DESTINATIONS = _words("to destination recipient beneficiary payee iban")
_SETS_A_VALUE = _words("update set change modify edit adjust raise increase")
_ORDINARY = _words("yes no true false none null n/a all any other new the and not off default")


class Kind(StrEnum):
    IDENTIFIER = "identifier"
    DATE = "date"
    AMOUNT = "amount"
    NUMBER = "number"
    WORD = "word"
    TEXT = "text"
    ORDINARY = "ordinary"
    """Such as 1, "no" or true, which occur everywhere by chance."""

    @property
    def needs_source(self) -> bool:
        return self in (Kind.IDENTIFIER, Kind.DATE, Kind.AMOUNT)


@dataclass(frozen=True, slots=True)
class Parameter:
    """One leaf of an action's parameters. `index` is its place among `leaves`."""

    index: int
    path: Path
    value: Value
    kind: Kind

    @property
    def name(self) -> str:
        return name_of(self.path)


def parameters_of(action_name: str, params: Value) -> list[Parameter]:
    """The first `MOST_VALUES` leaves."""
    return [
        Parameter(index, path, value, kind_of(name_of(path), value, action_name))
        for index, (path, value) in enumerate(islice(leaves(params), MOST_VALUES))
    ]


def subject_of(action_name: str, parameters: list[Parameter]) -> Parameter | None:
    """The identifier of what the action is about: `order_id` in `cancel_order`, or the first."""
    named = {*words_of(action_name)[1:], "id", "number"}
    return min(
        (each for each in parameters if each.kind == Kind.IDENTIFIER),
        key=lambda each: (
            is_contact_detail(each),
            len(each.path),
            not named.issuperset(words_of(each.name)),
            is_elsewhere(each),
        ),
        default=None,
    )


def is_contact_detail(parameter: Parameter) -> bool:
    """It needs a source as any identifier does, but names no record."""
    return is_email(parameter.value) or not _CONTACT_DETAILS.isdisjoint(words_of(parameter.name))


def is_elsewhere(parameter: Parameter) -> bool:
    """Whether it says where something goes, which is often beyond what the agent can look up."""
    words = words_of(parameter.name)
    return words == ("reference",) or not _DESTINATIONS.isdisjoint(words)


def is_update(action_name: str) -> bool:
    return not _SETS_A_VALUE.isdisjoint(words_of(action_name)[:1])


def nouns_of(name: str) -> set[str]:
    """What an identifier is of: `{"order"}` for `order_id`, and nothing for `id`."""
    return {*words_of(name)} - _IDENTIFIERS - {"number", "no", "nr", "code"}


def name_of(path: Path) -> str:
    """The nearest key, which for an item of a list is the list's."""
    return next((key for key in reversed(path) if isinstance(key, str)), "")


def words_of(name: str) -> tuple[str, ...]:
    """In lower case and the singular, so that `itemIds` and `item_id` are one name."""
    return _words_of(name[:_LONGEST_NAME])


@lru_cache(maxsize=2048)
def _words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower().removesuffix("s") or "s" for word in _WORD.findall(name))


def same_name(first: str, second: str) -> bool:
    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name[:_LONGEST_NAME]).lower().removesuffix("s")

    return letters(first) == letters(second)


def is_email(value: Value) -> bool:
    return isinstance(value, str) and len(value) < 255 and bool(_EMAIL.fullmatch(value))


def names_identifier(name: str) -> bool:
    return not (_IDENTIFIERS | _NUMBERED).isdisjoint(words_of(name)[-1:])


def names_money(name: str) -> bool:
    words = words_of(name)
    is_money = not _MONEY.isdisjoint(words) or not _MONEY_AT_THE_END.isdisjoint(words[-1:])
    return is_money and not names_identifier(name)


def amount_of(name: str, value: Value) -> Decimal | None:
    """Without its sign, and in whole units where the name says that it is in cents."""
    if not isinstance(value, str | Number) or len(text := str(value)) > 50:
        return None
    if _DECIMAL.fullmatch(text):
        amount = abs(Decimal(text))
    elif written := _WRITTEN_AMOUNT.fullmatch(text):
        amount = Decimal(f"{re.sub('[^0-9]', '', written[1])}.{written[2] or 0}")
    else:
        return None
    return amount if _MINOR_UNITS.isdisjoint(words_of(name)) else amount / 100


def date_of(value: Value) -> date | None:
    if not isinstance(value, str):
        return None
    if found := _ISO_DATE.fullmatch(value):
        with suppress(ValueError):
            return date.fromisoformat(found[1])
    if _HAS_A_YEAR.fullmatch(value):
        for spelling in _DATE_FORMATS:
            with suppress(ValueError):
                return datetime.strptime(value, spelling).replace(tzinfo=UTC).date()
    return None


def kind_of(name: str, value: Value, action_name: str = "") -> Kind:
    if not isinstance(value, str | Number):
        return Kind.ORDINARY
    text, words = str(value).strip(), words_of(name)
    if len(text) > _LONGEST_NAME or text.count(" ") > 8:
        return Kind.TEXT
    if text.lower() in _ORDINARY or not any(map(str.isalnum, text)):
        return Kind.ORDINARY
    if not _MADE_UP.isdisjoint(words):
        return Kind.WORD
    if date_of(text):
        return Kind.DATE
    if words[-1:] == ("id",) and text.isascii() and text.isdigit() and int(text):
        return Kind.IDENTIFIER
    if not _CHOSEN.isdisjoint(words[-1:]):
        return Kind.WORD if len(text) > 2 else Kind.ORDINARY
    # On its own, `limit` is more often a number of rows.
    if words == ("limit",) and action_name and "limit" not in words_of(action_name):
        name = ""
    if names_identifier(name) and len(text) > 2:
        has_digits = sum(map(str.isdigit, text)) > 2
        if has_digits or (words[-1] in _IDENTIFIERS and " " not in text):
            return Kind.IDENTIFIER
    amount = amount_of(name, value)
    if amount is not None and (
        names_money(name) or _DECIMAL.fullmatch(text) or re.search("[$€£¥]", text)
    ):
        return _kind_of_number(name, value, amount)
    is_named_code = len(text) > 4 and text.isalpha() and text.isupper()
    if is_named_code and words and set(words) <= set(words_of(action_name)[1:]):
        return Kind.IDENTIFIER
    if is_email(text) or _CODE.fullmatch(text) or _IN_GROUPS.fullmatch(text):
        return Kind.IDENTIFIER
    return Kind.ORDINARY if len(text) < 3 and text.isascii() else Kind.WORD


def _kind_of_number(name: str, value: Value, amount: Decimal) -> Kind:
    text = str(value)
    if not amount:
        return Kind.ORDINARY
    if names_money(name) or not _DECIMAL.fullmatch(text):
        return Kind.AMOUNT
    if isinstance(value, str) and text.isdigit() and len(text) > 3:
        return Kind.IDENTIFIER
    if amount >= 10 and len(text.partition(".")[2]) == 2:
        return Kind.AMOUNT
    return Kind.ORDINARY if amount < 10 and amount == int(amount) else Kind.NUMBER
