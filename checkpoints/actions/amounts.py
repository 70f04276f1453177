"""Read numbers and sums of money out of parameters that are masked already."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.parameters import name_of, names_money, words_of
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.values import Number, Value

# Longer numbers, and larger exponents, are nobody's amount and could not be added exactly.
MOST_DIGITS = 60

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGN = r"[A-Z]{0,2}[$€£¥₹]"
_WRITTEN = re.compile(
    rf"(?P<minus>-?)(?P<before>{_SIGN}|[A-Z]{{3}}(?=\s))?\s?(?P<digits>-?[0-9][0-9.,'’\s]*?)"
    rf"\s?(?P<after>{_SIGN}|[A-Z]{{3}})?"
)
_CURRENCY = {"currency", "ccy"}


class Amount(NamedTuple):
    field: tuple[str, ...]
    """Its keys, without the places in lists."""
    currency: str
    number: Decimal | None
    """None if it or its currency is masked, or if it cannot be read."""


def is_masked(value: Value) -> bool:
    return isinstance(value, str) and DOT in value


def read_number(value: Value) -> tuple[Decimal | None, str]:
    """A number, or text such as "1840.50" or "€1.840,50", with any currency that is written."""
    if not isinstance(value, str | Number) or len(text := str(value).strip()) > MOST_DIGITS:
        return None, ""
    with suppress(ArithmeticError, ValueError):
        if isinstance(value, Number) or _DECIMAL.fullmatch(text):
            number = Decimal(text)
            return (number if abs(number.adjusted()) <= MOST_DIGITS else None), ""
        if written := _WRITTEN.fullmatch(text):
            currency = " ".join(filter(None, written.group("before", "after")))
            return typed_number(written["minus"] + written["digits"]).exact(), currency
    return None, ""


def amounts_in(params: Value) -> Iterator[Amount]:
    """The values that are named like money, or written with a currency's sign."""
    for path, value in leaves(params):
        if not isinstance(value, str | Number) or _names_currency(name := name_of(path)):
            continue
        number, written = read_number(value)
        has_sign = bool(re.search(_SIGN, written))
        is_figure = number is not None or is_masked(value) or _looks_like_a_figure(str(value))
        if has_sign or (is_figure and names_money(name)):
            named = _currency_beside(params, path)
            currency = " ".join(dict.fromkeys(filter(None, [named, written])))
            field = tuple(key for key in path if isinstance(key, str))
            yield Amount(field, currency, None if is_masked(named) else number)


def _looks_like_a_figure(text: str) -> bool:
    return len(text.split()) <= 2 and any(map(str.isdigit, text))


def _names_currency(name: str) -> bool:
    return not _CURRENCY.isdisjoint(words_of(name))


def _currency_beside(params: Value, path: Path) -> str:
    """From the nearest object that names one. If it names several that may be meant, all."""
    parents = [params]
    for key in path[:-1]:
        parents.append(parents[-1][key])  # type: ignore[index]
    words = set(words_of(name_of(path)))
    for parent in reversed(parents):
        fields = parent.items() if isinstance(parent, dict) else ()
        named = {key: item for key, item in fields if _names_currency(key) and item}
        # `fee_currency` is that of `fee`, and a bare `currency` is that of the rest.
        own = [item for key, item in named.items() if words & set(words_of(key))]
        bare = [item for key, item in named.items() if set(words_of(key)) <= _CURRENCY]
        if meant := own or bare or list(named.values()):
            return "/".join(str(leaf).strip().upper() for each in meant for _, leaf in leaves(each))
    return ""
