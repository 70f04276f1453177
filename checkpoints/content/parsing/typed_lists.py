"""Lists as people type or paste them. A `ValueError` says what to type instead."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.values import Number

_BULLET = re.compile(r"[-*•–]\s+")
_ITEM = re.compile(
    r"""\s*(?:"((?:[^"]|"")*)"|[“„]([^“”]*)[”“]|['‘]([^'‘’]*)['’])[^\S\t]*(?:[,;\t]|\Z)"""
    r"|([^,;\t]*)(?:[,;\t]|\Z)"
)
_NEEDS_QUOTES = re.compile(r"""[,;\t]|\A[\s"“„'‘\[]|[\s\]]\Z|\A[-*•–]\s|\A\Z""")
_JOINING_WORD = re.compile(r"\A(and|or) | (and|or) ", re.IGNORECASE)


class Item(NamedTuple):
    text: str
    is_quoted: bool = False


def tidy(typed: str) -> str:
    """Without what comes along unseen in a paste, and with one kind of space and of line end."""
    kept = (
        " " if unicodedata.category(char) == "Zs" else char
        for char in unicodedata.normalize("NFC", typed)
        if char not in "\ufeff\u200b\u200e\u200f\u2060\u00ad"
    )
    return "\n".join("".join(kept).splitlines()).strip()


def typed_lines(typed: str) -> list[str]:
    """The lines that hold something, without their bullets."""
    lines = (line.strip() for line in tidy(typed).split("\n"))
    return [
        line[found.end() :] if (found := _BULLET.match(line)) else line for line in lines if line
    ]


def typed_items(typed: str) -> list[Item]:
    """Items are set apart by new lines, or by commas, semicolons or tabs. Quotes keep one whole."""
    lines = [line for line in typed_lines(_without_brackets(typed)) if line.strip(",;")]
    rows = [list(_items_in(line)) for line in lines]
    is_wrapped = all(re.search(r"[^,;][,;]\Z", line) for line in lines[:-1])
    if not is_wrapped and any(len(row) > 1 for row in rows):
        raise ValueError(
            "This has both commas and new lines between its values. Put each on a line of its "
            "own, in double quotes if it holds a comma."
        )
    items = [item for row in rows for item in row]
    is_prose = len(rows) == 1 and len(items) > 1 and not items[-1].is_quoted
    if is_prose and _JOINING_WORD.search(items[-1].text):
        raise ValueError(
            "Put a comma between the values, in place of “and” or “or”. If the word is part of "
            "a value, put that value in double quotes."
        )
    return items


def typed_number_texts(typed: str) -> list[str]:
    """Split a list of numbers, in which a comma or a space may also be part of a number."""
    if re.search(r"^\s*[-–]\s", typed, re.MULTILINE):
        raise ValueError("A dash can be a bullet or a minus. Remove it, or the space after it.")
    lines = typed_lines(_without_brackets(typed))
    parts = [part.strip() for line in lines for part in re.split(r"[;\t]|,\s|,\Z", line)]
    parts = [part.strip('"') for part in parts if part.strip('"')]
    if len(parts) != 1 or not re.search("[, ]", parts[0]):
        return parts
    pieces = re.split(" *, *| +", parts[0])
    try:
        whole = typed_number(parts[0])
    except ValueError:
        # "1,000" is refused later, with its two readings.
        return parts if re.fullmatch(r"-?[0-9]{1,3},[0-9]{3}", parts[0]) else pieces
    raise ValueError(
        f"{parts[0]} can be one number or several. Type {whole} for the one, "
        "or put each on a line of its own."
    )


def plain_number(typed: str) -> Number:
    """Refuses what is more likely an id, which a number would never be equal to."""
    if re.match(r"\s*0[0-9]", unicodedata.normalize("NFKC", typed)):
        raise ValueError(
            f"{typed.strip()} starts with a zero, as an id may. Choose a test for text, "
            "or type the number without the zero."
        )
    return typed_number(typed)


def as_item(text: str) -> str:
    """How to type a text so that it is read as one item."""
    return quoted(text) if _NEEDS_QUOTES.search(text) else text


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _without_brackets(typed: str) -> str:
    text = tidy(typed)
    return text[1:-1] if text.startswith("[") and text.endswith("]") else text


def _items_in(line: str) -> Iterator[Item]:
    for found in _ITEM.finditer(line):
        if found[4] is None:
            yield Item(
                found[1].replace('""', '"') if found[1] else found[2] or found[3] or "", True
            )
        elif (text := found[4].strip()).startswith(('"', "“", "„")):
            raise ValueError("A quotation mark is not closed, or a comma is missing after one.")
        elif text:
            yield Item(text)
