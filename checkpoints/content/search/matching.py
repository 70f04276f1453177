"""Read what a person searches for, and find it in a text.

[term] = parse_query('"Gold member"')
term.spans(fold(text))
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from checkpoints.content.search.words import (
    BREAK,
    GAP,
    LETTER,
    VOICING,
    WORD,
    fold,
    is_unspaced,
    plain_word,
)

MOST_TERMS = 12
LONGEST_TEXT = 2_000

_QUOTES = '"“”„«»「」＂'
_TERM = re.compile(rf"[{_QUOTES}](?P<quoted>[^{_QUOTES}]*+)[{_QUOTES}]?|[^\s{_QUOTES}]++")


@dataclass(frozen=True)
class Term:
    """Words that must follow each other in one text, and what was typed between them."""

    words: tuple[str, ...]
    gaps: tuple[str, ...]
    # In a reference or a label, the last word may be the beginning of a longer one.
    is_partial: bool = False

    def spans(self, folded: str, *, in_reference: bool = False) -> Iterator[tuple[int, int]]:
        if not all(word in folded for word in self.words):
            return iter(())
        pattern = self._beginning if in_reference and self.is_partial else self._whole
        return (found.span() for found in pattern.finditer(folded))

    def is_in(self, folded: str, *, in_reference: bool = False) -> bool:
        return any(self.spans(folded, in_reference=in_reference))

    @cached_property
    def _beginning(self) -> re.Pattern[str]:
        return re.compile(self._pattern)

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        follower = f"[{VOICING}]" if is_unspaced(self.words[-1]) else LETTER
        return re.compile(f"{self._pattern}(?!{follower})")

    @property
    def _pattern(self) -> str:
        parts = ["" if is_unspaced(self.words[0]) else f"(?<!{LETTER})", _word(self.words[0])]
        for gap, (before, after) in zip(self.gaps, pairwise(self.words), strict=True):
            if not gap:
                parts.append(r"\s*+")
            elif any(map(str.isspace, gap)):
                parts.append(GAP + ("*+" if is_unspaced(before) or is_unspaced(after) else "++"))
            else:
                parts.append(re.escape(gap))
            parts.append(_word(after))
        return "".join(parts)


def _word(word: str) -> str:
    if word == "0":
        return "0++"
    return f"0*+{word}" if word.isdigit() else re.escape(word)


def phrase(text: str, *, is_partial: bool = False) -> Term | None:
    """The whole text as one term, or None if it has no word."""
    folded = fold(text).replace(BREAK, " ")
    if not (found := list(WORD.finditer(folded))):
        return None
    gaps = tuple(folded[before.end() : after.start()] for before, after in pairwise(found))
    return Term(tuple(plain_word(each[0]) for each in found), gaps, is_partial)


def parse_query(text: str, *, partial: bool = False) -> list[Term]:
    """Each quoted phrase, and each piece between spaces. Raises `ValueError` with the reason."""
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"This is over the limit of {LONGEST_TEXT:,} characters.")
    terms = (
        phrase(found[0], is_partial=partial and found["quoted"] is None)
        for found in _TERM.finditer(text)
    )
    distinct = [*dict.fromkeys(filter(None, terms))]
    if not distinct:
        raise ValueError("Type a word or a number to search for.")
    if len(distinct) > MOST_TERMS:
        raise ValueError(
            f"Search for {MOST_TERMS} words at most. Put a longer phrase in quotes, "
            "or look this up as a list."
        )
    return distinct
