"""Which words of a text changed."""

import re

from rapidfuzz.distance import Postfix, Prefix

from checkpoints.content.diffs.alignment import matches

# A number keeps its decimals and a mask its dots, so that a highlight is a whole value.
_TOKEN = re.compile(r"[\w•]+(?:[.,'’][\w•]+)*|\s+|.", re.DOTALL)
_MOST_CHARACTERS = 100_000
_LONGEST_WORD = 40

TextPair = tuple[str, str]
"""Text before and after. They are equal where nothing changed."""


def diff_words(before: str, after: str) -> list[TextPair]:
    """Split both texts into pairs of equal or changed parts, which join up to the originals."""
    head = Prefix.similarity(before, after)
    head -= _into_word(before[max(head - _LONGEST_WORD, 0) : head][::-1])
    tail = Postfix.similarity(before[head:], after[head:])
    tail -= _into_word(before[len(before) - tail :][:_LONGEST_WORD])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    middle = [(old, new)] if len(old) + len(new) > _MOST_CHARACTERS else _by_word(old, new)
    found: list[TextPair] = []
    for stretch in [(before[:head],) * 2, *middle, (before[len(before) - tail :],) * 2]:
        if found and stretch[0] == stretch[1] and found[-1][0] == found[-1][1]:
            stretch = (found.pop()[0] + stretch[0],) * 2
        if any(stretch):
            found.append(stretch)
    return found


def _into_word(text: str) -> int:
    return next((at for at, char in enumerate(text) if char.isspace()), len(text))


def _by_word(before: str, after: str) -> list[TextPair]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    # Spaces would match each other all over two unrelated sentences.
    old_at = [at for at, token in enumerate(old) if not token.isspace()]
    new_at = [at for at, token in enumerate(new) if not token.isspace()]
    same = matches([old[at] for at in old_at], [new[at] for at in new_at])
    found: list[TextPair] = []
    i = j = 0
    for next_i, next_j in [*((old_at[a], new_at[b]) for a, b in same), (len(old), len(new))]:
        found += _without_shared_spaces(old[i:next_i], new[j:next_j])
        found.append(("".join(old[next_i : next_i + 1]),) * 2)
        i, j = next_i + 1, next_j + 1
    return found


def _without_shared_spaces(old: list[str], new: list[str]) -> list[TextPair]:
    lead = trail = ""
    if old and new and old[0] == new[0]:
        lead, old, new = old[0], old[1:], new[1:]
    if old and new and old[-1] == new[-1]:
        trail, old, new = old[-1], old[:-1], new[:-1]
    return [(lead, lead), ("".join(old), "".join(new)), (trail, trail)]
