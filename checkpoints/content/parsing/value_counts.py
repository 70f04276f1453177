"""How much a JSON text holds, found without building it.

A value can take two bytes to write and a hundred to hold, so bytes alone do not bound memory.
"""

import re

_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NO_SPACE = str.maketrans("", "", " \t\r\n")


def has_more_values(text: str, limit: int) -> bool:
    """Each item of a list or an object counts, at any depth."""
    # Each takes a character of its own, and a comma or a bracket.
    if len(text) <= 2 * limit or separators(text) <= limit:
        return False
    # A value has up to two texts, its name and itself.
    outline, texts = _TEXT.subn("0", text, count=2 * limit + 1)
    if texts > 2 * limit:
        return True
    outline = outline.translate(_NO_SPACE)
    return separators(outline) - outline.count("[]") - outline.count("{}") > limit


def separators(text: str) -> int:
    """No fewer than the values that the text holds."""
    return text.count(",") + text.count("[") + text.count("{")
