"""Text with its invisible characters marked: `visible` for pages, `csv_cell` for CSV."""

import re
import unicodedata
from collections.abc import Callable

_UNSEEN = re.compile(
    r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5"
    r"\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\u2800\u3164\ud800-\udfff"
    r"\ufdd0-\ufdef\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\ufffe\uffff"
    r"\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_JOINERS = "\u200c\u200d"
_EMOJI_STYLES = "\ufe0e\ufe0f"
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
_OPERATORS = "=+-@＝＋－＠"
# Where semicolons separate columns, a spreadsheet does not see the quotes around a cell. Each part
# of the cell then becomes a cell of its own, and each line a row.
_FORMULA_IN_A_PART = re.compile(rf"""[;\t\n](?=(?:[^\S\t\n]|")*+[{re.escape(_OPERATORS)}])""")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
# References that would be read as a number or a date, and so lose zeros, digits or their spelling.
_ALTERED = re.compile(
    r"-?(?:0[0-9]++(?:[.,][0-9]++)?|[0-9]{12,}+(?:\.[0-9]++)?|[0-9.]++e[+-]?[0-9]++)"
    r"|[0-9]{1,4}[-/:][0-9]{1,4}|[0-9]{1,2}([-/.:])[0-9]{1,2}\1[0-9]{1,4}|\([0-9]++\)"
    rf"|{_MONTH}[-/ ]?[0-9]{{1,4}}|[0-9]{{1,2}}[-/ ]?{_MONTH}",
    re.IGNORECASE,
)


def visible(text: str) -> str:
    """Control, invisible and direction-changing characters become marks such as `⟨U+202E⟩`.

    Line breaks, tabs, emoji and joined scripts stay. The result always encodes to UTF-8.
    """
    return replace_unseen(text, lambda char: f"⟨U+{ord(char):04X}⟩")


def replace_unseen(text: str, mark: Callable[[str], str]) -> str:
    return _UNSEEN.sub(
        lambda found: found[0] if _shapes_its_neighbour(text, found.start()) else mark(found[0]),
        text,
    )


def _shapes_its_neighbour(text: str, at: int) -> bool:
    """Emoji, Persian and Indic writing need these characters; in Latin text they only hide."""
    char, before, after = text[at], text[at - 1 : at], text[at + 1 : at + 2]
    if not before or char not in _JOINERS + _EMOJI_STYLES:
        return False
    kind = unicodedata.category(before)
    if char in _EMOJI_STYLES:
        return after == "\u20e3" or (not before.isascii() and (kind[0] in "SP" or before == "ℹ"))
    return before >= "\u0600" and after >= "\u0600" and kind[0] in "LMS"


def csv_cell(text: str) -> str:
    """Visible text that a spreadsheet will neither run nor alter. The csv module quotes it."""
    cell = visible(text)
    formula = cell.lstrip().startswith(tuple(_OPERATORS)) or cell.startswith(tuple("\t\r\n"))
    if (formula and not _NEGATIVE_NUMBER.fullmatch(cell)) or _ALTERED.fullmatch(cell.strip()):
        cell = "'" + cell
    return _FORMULA_IN_A_PART.sub(r"\g<0>'", cell)
