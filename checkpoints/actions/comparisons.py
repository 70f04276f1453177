"""A comparison on a parameter as people type it, such as `amount > 500`.

A `ValueError` says what to type instead.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from checkpoints.actions.amounts import is_masked, read_number
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.search_terms import fold
from checkpoints.content.parsing.typed_input import typed_number, typed_pointer
from checkpoints.content.parsing.values import Number, Value
from checkpoints.policy.conditions import ORDERINGS, fits
from checkpoints.policy.rule_sentences import COMPARISONS

_OPERATORS = {
    **{op: op for op in COMPARISONS},
    **{words: op for op, words in COMPARISONS.items()},
    **{"=": "==", "<>": "!=", "≤": "<=", "≥": ">=", "=>": ">=", "=<": "<="},
    **{"≠": "!=", "is greater than": ">"},
}
_SIGNS = "[<>=≤≥≠]"
_OPERATOR = re.compile(
    "|".join(
        rf"(?<= ){each}(?= |$)" if each[0].isalpha() else each
        for each in sorted(_OPERATORS, key=len, reverse=True)
    ),
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""["“„]([^"“”]*)["“”]|['‘](.*)['’]""")
# An "and" with an even number of quotation marks after it is not inside a text.
_AND = re.compile(r' (?:and|&&?) (?=(?:[^"“”„]*["“”„][^"“”„]*["“”„])*[^"“”„]*$)', re.IGNORECASE)
_FLAGS = {"yes": True, "no": False, "null": None, "true": True, "false": False}
_HOW = "Type a parameter, a comparison and a value, such as amount > 500 or cabin = economy."


@dataclass(frozen=True)
class Comparison:
    keys: tuple[str, ...]
    op: str
    readings: tuple[Value, ...]
    """What the typed value may stand for: `12` is the number, and the text too."""
    test: str
    """The operator and the value as they were typed."""

    def on_fields_like(self, fields: Iterable[str]) -> list[str]:
        """The same test on those fields whose names hold this one's, such as `amount_eur`."""
        own, whole = letters(self.keys[-1]), letters("".join(self.keys))
        alike = [each for each in fields if own in letters(each) and letters(each) != whole]
        return [f"{each} {self.test}" for each in alike]

    def holds(self, params: Value) -> bool | None:
        """For masked parameters. In a list one item must fit. None if it cannot be told."""
        outcomes = {self._fits(found[0]) if found else None for found in _places(params, self.keys)}
        return True in outcomes or (None if None in outcomes else False)

    def _fits(self, found: Value) -> bool | None:
        if is_masked(found):
            return None
        forms = [found]
        if isinstance(found, str):
            number = read_number(found)[0]
            # "007" is a reference, and is not equal to 7.
            is_number = number is not None and (self.op in ORDERINGS or not _has_a_zero(found))
            forms = [*([Number(str(number))] if is_number else []), fold(found)]
        for form in forms:
            for reading in self.readings:
                if (outcome := fits(form, self.op, reading)) is not None:
                    return outcome
        return None


def all_hold(comparisons: Sequence[Comparison], params: Value) -> bool | None:
    outcomes = {each.holds(params) for each in comparisons}
    return False not in outcomes and (None if None in outcomes else True)


def read_comparisons(typed: str) -> list[Comparison]:
    """One, or several joined by "and"."""
    text = unicodedata.normalize("NFKC", typed)
    text = " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())
    if is_masked(mask_text(text)):
        raise ValueError("Masked values, such as card numbers and secrets, are never compared.")
    parts = _AND.split(text)
    is_several = all(map(_OPERATOR.search, parts))
    return [_comparison(each) for each in (parts if is_several else [text])]


def _comparison(text: str) -> Comparison:
    # A sign comes before a word, since a parameter may be shown as "Payee is new".
    found = sorted(_OPERATOR.finditer(text), key=lambda each: each[0][0].isalpha())
    field, value = (text[: found[0].start()], text[found[0].end() :]) if found else ("", "")
    field, value = field.strip(), value.strip()
    if not (value and any(map(str.isalpha, field))):
        raise ValueError(_HOW)
    op = _OPERATORS[found[0][0].lower()]
    keys = pointers.split(typed_pointer(_unquoted(field).replace("[]", "[*]")))
    return Comparison(tuple(keys), op, _readings(op, value), f"{found[0][0]} {value}")


def _readings(op: str, value: str) -> tuple[Value, ...]:
    if _QUOTED.fullmatch(value) and op not in ORDERINGS:
        return (fold(_unquoted(value)),)
    if re.search(_SIGNS, value):
        raise ValueError(
            "Join comparisons with “and”, as in amount > 100 and amount < 500. "
            "Put a text that holds <, > or = in double quotes."
        )
    if op in ORDERINGS:
        return (typed_number(_unquoted(value)),)
    if re.search(r" or |\*", value, re.IGNORECASE):
        raise ValueError("Give one whole value. If this is one, put it in double quotes.")
    if value.lower() in _FLAGS:
        return _FLAGS[value.lower()], fold(value)
    if re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", value) or re.match("[$€£¥] ?[0-9]", value):
        # Each of these is refused with its own advice.
        typed_number(value)
    with suppress(ValueError):
        if not _has_a_zero(value):
            return typed_number(value), fold(value)
    return (fold(value),)


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text)
    return (quoted[1] or quoted[2] or "") if quoted else text


def _has_a_zero(text: str) -> bool:
    return re.match(r"\s*0[0-9]", text) is not None


def _places(value: Value, keys: Sequence[str]) -> Iterator[list[Value]]:
    """Each value that the keys lead to in a list of one, and an empty list where they fail.

    A list stands for its items, and "Payment ID" names `payment_id`, as pages show it.
    """
    if isinstance(value, list):
        if keys and keys[0].isascii() and keys[0].isdigit():
            at = int(keys[0])
            yield from _places(value[at], keys[1:]) if at < len(value) else [[]]
        else:
            for item in value:
                yield from _places(item, keys[1:] if keys and keys[0] == pointers.EACH else keys)
    elif not keys:
        yield [value]
    elif isinstance(value, dict) and (names := _named(value, keys[0])):
        for name in names:
            yield from _places(value[name], keys[1:])
    else:
        yield []


def _named(fields: dict[str, Value], key: str) -> list[str]:
    names = [name for name in fields if not is_masked(name)]
    return [key] if key in names else [name for name in names if letters(name) == letters(key)]


def letters(name: str) -> str:
    """The same for `cancel_order`, `cancelOrder` and "Cancel order"."""
    return re.sub(r"[\W_]", "", fold(name))
