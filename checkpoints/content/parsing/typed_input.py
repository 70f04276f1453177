"""Numbers, values and parameters' names as people type them.

A `ValueError` says what to type instead.
"""

import json
import re
import unicodedata

from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number, Value, load

_LONGEST_NUMBER = 100
_MOST_BRACKETS = 100
_SIGNED = re.compile(r"([-+−–]?) ?([0-9.,'’ ]*[0-9])")
_EITHER_WAY = re.compile(r"([1-9][0-9]{0,2})[.,]([0-9]{3})")
_UNGROUPED = re.compile(r"(?P<whole>[0-9]*)(?:[.,](?P<fraction>[0-9]+))?")
# One mark between the groups, which have two digits in India, and another before the fraction.
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<mark>[.,'’ ])(?:(?:[0-9]{3}(?P=mark))*|(?:[0-9]{2},)+)[0-9]{3})"
    r"(?:(?!(?P=mark))[.,](?P<fraction>[0-9]+))?"
)


def plain_digits(typed: str) -> str:
    """With ASCII for full-width signs and for every script's digits. ² and ½ stay as they are."""
    return "".join(
        str(unicodedata.decimal(char))
        if char.isdecimal()
        else char
        if char.isnumeric()
        else unicodedata.normalize("NFKC", char)
        for char in typed
    )


def typed_numbers(typed: str) -> list[Number]:
    """Each number that the text can be read as: none, one, or for 1,200 the whole and a decimal."""
    text = plain_digits(typed).strip()
    signed = _SIGNED.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    found = signed and (_UNGROUPED.fullmatch(signed[2]) or _GROUPED.fullmatch(signed[2]))
    if not signed or not found:
        return []
    sign = "" if signed[1] in ("", "+") else "-"
    if either := _EITHER_WAY.fullmatch(signed[2]):
        decimal = f"{either[1]}.{either[2].rstrip('0') or '0'}"
        return [Number(sign + either[1] + either[2]), Number(sign + decimal)]
    whole = re.sub("[^0-9]", "", found["whole"]).lstrip("0") or "0"
    return [Number(sign + whole + (f".{found['fraction']}" if found["fraction"] else ""))]


def typed_number(typed: str) -> Number:
    if not (readings := typed_numbers(typed)):
        raise ValueError("Type a number, such as 500 or 1250.50, without a currency or a unit.")
    if len(readings) > 1:
        whole = readings[0].text
        raise ValueError(
            f"{plain_digits(typed).strip()} can be read in two ways. "
            f"Type {whole} for the whole number, or {whole[:-3]}.{whole[-3:]}0 for the decimal."
        )
    return readings[0]


def typed_pointer(typed: str) -> str:
    """`amount`, `payee.country` and `items[0].price` name places, as JSON Pointers do."""
    if typed.startswith("/") and pointers.is_pointer(typed):
        return typed
    keys = [key.strip() for key in re.split("[./]", re.sub(r"\[([0-9]+|\*)\]", r".\1", typed))]
    if not all(keys):
        raise ValueError("Name a parameter, such as amount, or payee.country for one in another.")
    return pointers.join(keys)


def typed_value(typed: str) -> Value:
    """Parse what is or looks like JSON, and keep anything else as text. Empty input is null."""
    text = typed.strip().removeprefix("\ufeff").strip().replace("\r\n", "\n")
    if text.count("{") + text.count("[") > _MOST_BRACKETS:
        raise ValueError(f"This takes up to {_MOST_BRACKETS} lists and objects.")
    try:
        # Python reads NaN and Infinity, which are not JSON. Giving them to `int` refuses them.
        json.loads(text, parse_int=len, parse_constant=int)
    except ValueError as error:
        if not re.search(r"\A\[|^ *\{", text, re.MULTILINE):
            return text or None
        where = f" at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else ""
        raise ValueError(
            f"This looks like JSON, and is not valid{where}. Give it with nothing around it. "
            'Put names and text in straight double quotes, as in {"refund_id": "R-17"}.'
        ) from None
    return load(text)
