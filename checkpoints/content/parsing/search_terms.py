"""Whole references, in one form for all their spellings."""

import unicodedata

# Stored terms begin with this.
_WHOLE = b" "
# PostgreSQL cannot index much longer values.
_LONGEST = 1024


def fold(text: str) -> str:
    """The same for any case, spacing and width, and without the invisible marks of a paste."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = "".join(char for char in text if unicodedata.category(char) not in ("Cf", "Cs"))
    return " ".join(text.casefold().split())


def whole(reference: str) -> bytes:
    return _WHOLE + fold(reference).encode()[:_LONGEST]
