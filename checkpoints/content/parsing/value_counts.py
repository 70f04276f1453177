"""How much a JSON text holds, found without building it.

A value can take two bytes to write and a hundred to hold, so bytes alone do not bound memory.
"""

import re

_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NO_SPACE = str.maketrans("", "", " \t\r\n")


def has_more_values(text: str, limit: int) -> bool:
    """Whether the JSON holds over `limit` values, counting every item at any depth."""
    # A value takes at least two characters: one of its own, and a comma or a bracket.
    if len(text) <= 2 * limit or separators(text) <= limit:
        return False
    # A value accounts for up to two strings: its key and itself.
    outline, texts = _TEXT.subn("0", text, count=2 * limit + 1)
    if texts > 2 * limit:
        return True
    outline = outline.translate(_NO_SPACE)
    return separators(outline) - outline.count("[]") - outline.count("{}") > limit


def separators(text: str) -> int:
    """An upper bound on the number of values in the JSON text."""
    return text.count(",") + text.count("[") + text.count("{")
